package drill

import (
	"context"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
	"github.com/egret-stream/egret/internal/sim/scenario"
	"github.com/egret-stream/egret/internal/storage"
)

func parse(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(text))
	must(t, err)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatOnlyTheSimulatorCanDoIsRefusedAllAtOnce(t *testing.T) {
	err := Check(parse(t, `
duration: 2d
topology: {events: {rate: 1}}
events: [{at: 1m, metrics: missing}, {at: 2m, cluster: {nodes: 2}}, {at: 3m, kill: master}]`))
	if err == nil || strings.Count(err.Error(), "egret policy test") != 3 {
		t.Fatalf("got %v, want three refusals", err)
	}
	for _, want := range []string{"test.yaml: it lasts 2d", "withhold metrics at 1m", "resize the cluster at 2m"} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
}

func TestBacklogIsExactThroughStepsAndSilence(t *testing.T) {
	table := newTimetable(parse(t, `
duration: 1m
topology: {events: {rate: 10, splits: 2, backlog: 20s}}
events: [{at: 10s, for: 10s, set: {events: {rate: 0}}}, {at: 20s, set: {events: {rate: 0.5}}}]`), 0)
	for _, c := range []struct {
		split        int
		read         int64
		at           float64
		tuples       int64
		secondsOfAge float64
	}{
		{0, 0, 0, 100, 19.9},
		{1, 0, 0, 100, 19.8},
		{0, 100, 0, 0, 0},
		{0, 100, 5.15, 26, 5.05},
		{1, 100, 5.15, 25, 4.95},
		{1, 149, 15, 1, 5}, // the last before the silence
		{0, 150, 21, 0, 0},
		{0, 150, 23, 1, 1}, // the first after it
		{0, 150, 99, 10, 77},
	} {
		got := table.backlog(c.split, c.read, time.Duration(c.at*float64(time.Second)))
		if got.Tuples != c.tuples || math.Abs(got.Age.Seconds()-c.secondsOfAge) > 1e-6 {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestHotKeysHaveTheirSharesAndGroupsToThemselves(t *testing.T) {
	s := parse(t, `
duration: 1m
topology:
  events: {rate: 1}
  work: {from: [events], keyed: true}
events: [{at: 10s, for: 10s, set: {work: {hot: [0.5, 0.08]}}}, {at: 30s, set: {work: {hot: [1]}}}]`)
	keys, err := newKeyring(s, 1)
	must(t, err)
	hash, err := schema.KeyFor[uint32]()
	must(t, err)
	const tuples, groups = 1 << 18, plan.DefaultKeyGroups
	for second, hot := range map[int][]float64{0: nil, 10: {0.5, 0.08}, 20: nil, 30: {1}} {
		w := worker{phase: uint32(scenario.NewWorkload(s, 1).At(second).Phase)}
		var counts [groups]float64
		for range tuples {
			counts[plan.KeyGroup(hash.Hash(keys.key(w.newTuple())), groups)]++
		}
		cold := 1.0
		for i, key := range keys.keys {
			share := cold / float64(groups-len(hot))
			if i < len(hot) {
				share, cold = hot[i], cold-hot[i]
			}
			if got := counts[plan.KeyGroup(hash.Hash(key), groups)]; math.Abs(got-share*tuples) > 8 {
				t.Fatalf("at %d s the group of key %d has %v tuples, want %.0f", second, i, got, share*tuples)
			}
		}
	}
}

// A lateContext makes each sleep run long, as a loaded machine does.
type lateContext struct {
	context.Context
	by time.Duration
}

func (c lateContext) Done() <-chan struct{} {
	time.Sleep(c.by)
	return c.Context.Done()
}

func TestAnInstanceHasItsCapacityHoweverLateItWakes(t *testing.T) {
	for _, cost := range []time.Duration{time.Microsecond, 60 * time.Microsecond, 5 * time.Second} {
		for _, late := range []time.Duration{0, time.Millisecond, 300 * time.Millisecond} {
			synctest.Test(t, func(t *testing.T) {
				const work = 10 * time.Second
				var p pacer
				var ctx context.Context = lateContext{t.Context(), late}
				began := time.Now()
				for range work / cost {
					if err := p.pay(ctx, float64(cost)); err != nil {
						t.Fatal(err)
					}
				}
				if took := time.Since(began); took < work || took > work+slice+late {
					t.Errorf("tuples of %v took %v in all, with sleeps %v late", cost, took, late)
				}
			})
		}
	}
}

func TestAnInstanceWithLittleToDoIsChargedOnlyForThat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cost = 100 * time.Microsecond
		var p pacer
		for range 10 {
			began := time.Now()
			must(t, p.pay(t.Context(), float64(cost)))
			if took := time.Since(began); took < cost/2 || took > 2*cost {
				t.Errorf("a tuple of %v took %v", cost, took)
			}
			time.Sleep(time.Second)
		}
	})
}

func TestPaceIsTheLeastOfCapacityAndCeiling(t *testing.T) {
	table := scenario.Capacity{Table: []scenario.Point{{Parallelism: 1, Total: 1000}, {Parallelism: 4, Total: 3400}}}
	for _, c := range []struct {
		settings    scenario.Settings
		speed, want float64
	}{
		{scenario.Settings{}, 0.25, math.Inf(1)},
		{scenario.Settings{Ceiling: 2000}, 0.25, 500},
		{scenario.Settings{Capacity: table}, 1, 850},
		{scenario.Settings{Capacity: table, Ceiling: 2000}, 1, 500},
		{scenario.Settings{Capacity: table, Ceiling: 2000}, 0.5, 425},
	} {
		if got := pace(c.settings, 4, c.speed); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestACueSlowsOneNodeForAsLongAsItsEventAndKeepsTheMasterAway(t *testing.T) {
	s := parse(t, `
duration: 1m
topology: {events: {rate: 1}}
events: [{at: 10s, for: 10s, slow: {host_of: events, speed: 0.25}}, {at: 30s, kill: master}]`)
	store, err := storage.Open("file://"+t.TempDir(), storage.Credentials{})
	must(t, err)
	b, now := board{store, "drill"}, time.Now()
	slowed, other := newStage(s, b, "n1"), newStage(s, b, "n2")
	if back := slowed.takeCues(t.Context()); !back.IsZero() || slowed.speed(15*time.Second) != 1 {
		t.Error("something has happened before any cue")
	}
	must(t, b.postCue(t.Context(), 0, cue{Time: now, Node: "n1"}))
	must(t, b.postCue(t.Context(), 1, cue{Time: now}))
	for _, st := range []*stage{slowed, other} {
		if back := st.takeCues(t.Context()); !back.Equal(now.Add(masterAway)) {
			t.Errorf("the master is back after %v", back.Sub(now))
		}
		if !st.takeCues(t.Context()).IsZero() {
			t.Error("one cue kills the master twice")
		}
	}
	got := [...]float64{slowed.speed(15 * time.Second), slowed.speed(20 * time.Second), other.speed(15 * time.Second)}
	if got != [...]float64{0.25, 1, 1} {
		t.Errorf("got the speeds %v", got)
	}
}

func TestABurstHoldsABoltsFanoutUntilItsPeriodEnds(t *testing.T) {
	s := parse(t, `
duration: 1m
topology:
  events: {rate: 100, splits: 3}
  window: {from: [events], fanout: 2.5, burst: 10s}
  sink: {from: [window]}`)
	synctest.Test(t, func(t *testing.T) {
		st, topology := newStage(s, board{}, ""), engine.New("burst")
		events, window := st.addSource(topology, 0), engine.AddBolt(topology, "window")
		workers, out := st.equip(window, 1)
		engine.Handle(window, events.Shuffle(), func(c *engine.Context, _ tuple) error { return workers.Get(c).handle(c, out) })
		got := map[int]int{} // by second
		engine.Handle(engine.AddBolt(topology, "sink"), out.Shuffle(), func(c *engine.Context, _ tuple) error {
			got[int(elapsed(c).Seconds())]++
			return nil
		})
		ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second)
		defer cancel()
		if err := engine.Run(ctx, topology); ctx.Err() == nil {
			t.Fatal(err)
		}
		if len(got) != 2 || math.Abs(float64(got[10]-2500)) > 50 || math.Abs(float64(got[20]-2500)) > 50 {
			t.Errorf("got %v tuples by second, want 2,500 at 10 and at 20", got)
		}
	})
}
