package sim

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

func parse(t testing.TB, text string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return s
}

func run(t testing.TB, text string, opts Options) *scenario.Result {
	t.Helper()
	result, err := Run(t.Context(), parse(t, text), opts)
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return result
}

// A script is a controller that takes given actions, and keeps what it is shown.
type script struct {
	start    time.Time
	actions  map[int]*healthmgr.Action     // by the second at whose end they are taken
	seen     map[int]healthmgr.Observation // by second
	replaced int
}

func (s *script) step(o *healthmgr.Observation, now time.Time) ([]healthmgr.Record, *healthmgr.Action) {
	second, kept := seconds(now.Sub(s.start))-1, *o
	kept.Components = slices.Clone(o.Components)
	for i := range kept.Components {
		c := &kept.Components[i]
		if c.Instances, c.Inputs = slices.Clone(c.Instances), slices.Clone(c.Inputs); c.Backlog != nil {
			c.Backlog = new(*c.Backlog)
		}
	}
	s.seen[second] = kept
	return nil, s.actions[second]
}

func (s *script) replace() error {
	s.replaced++
	return nil
}

// watch runs a minute of a scenario without the autopilot.
func watch(t *testing.T, text string, actions map[int]*healthmgr.Action) *script {
	t.Helper()
	s := parse(t, "duration: 1m\n"+text)
	p, err := s.ParsePolicy(s.Policy)
	if err != nil {
		t.Fatal(err)
	}
	w, err := newWorld(s, 1, 1)
	if err != nil {
		t.Fatal(err)
	}
	c := &script{start: s.Start, actions: actions, seen: map[int]healthmgr.Observation{}}
	if err := w.run(t.Context(), c, scenario.NewRecorder(s, p, s.Start, false)); err != nil {
		t.Fatal(err)
	}
	return c
}

// near allows for the noise of measurements, and for whole tuples.
func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 0.015*want+0.011) {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func (s *script) instance(second, component, index int) healthmgr.Instance {
	return s.seen[second].Components[component].Instances[index]
}

func (s *script) rate(second, component int) (sum float64) {
	for _, in := range s.seen[second].Components[component].Instances {
		sum += in.Rate
	}
	return sum
}

func (s *script) backlog(second int) *healthmgr.Backlog { return s.seen[second].Components[0].Backlog }

func TestBottleneckBlocksOnlyWhatIsUpstreamOfIt(t *testing.T) {
	s := watch(t, `topology:
  events: {rate: 2000}
  parse: {from: [events], capacity: 4000, fanout: 2}
  store: {from: [parse], capacity: 1000, parallelism: 2}
  audit: {from: [events], capacity: 2000}
  other: {rate: 500, reports_lag: false}
  apart: {from: [other], capacity: 1000}`, nil)
	for i, want := range []struct{ rate, busy, blocked float64 }{
		{1000, 0, 1}, {1000, 0.25, 0.75}, {2000, 1, 0}, {1000, 0.5, 0}, {500, 0, 0}, {500, 0.5, 0},
	} {
		name := s.seen[39].Components[i].Name
		near(t, name+"'s rate", s.rate(39, i), want.rate)
		near(t, name+"'s busy time", s.instance(39, i, 0).Busy, want.busy)
		near(t, name+"'s blocked time", s.instance(39, i, 0).Blocked, want.blocked)
	}
	near(t, "store's queue", s.instance(39, 2, 0).Queue, 0.1)
	near(t, "the edge into store", s.seen[39].Components[2].Inputs[0].Rate, 2000)
	near(t, "the backlog", s.backlog(39).Tuples, 40000)
	near(t, "the lag", s.backlog(39).Lag, 20)
	if s.seen[39].Components[4].Backlog != nil {
		t.Error("a source that does not report its lag shows a backlog")
	}
}

func TestLagIsTheAgeOfTheOldestUnreadTuple(t *testing.T) {
	s := watch(t, `topology:
  events: {rate: 1000, backlog: 10s}
  work: {from: [events], capacity: 500}
events:
  - {at: 10s, set: {events: {rate: 0}}}`, nil)
	near(t, "the lag after 10 s", s.backlog(9).Lag, 15)
	near(t, "the lag after 30 s, when nothing has arrived for 20", s.backlog(29).Lag, 25)
	near(t, "the lag once all is read", s.backlog(40).Lag, 0)
}

func TestSourcesShareABottleneckFairly(t *testing.T) {
	s := watch(t, `topology:
  large: {rate: 5000, backlog: 1h}
  small: {rate: 200}
  work: {from: [large, small], capacity: 1000}`, nil)
	near(t, "large's rate", s.rate(9, 0), 800)
	near(t, "small's rate", s.rate(9, 1), 200)
}

func TestSourceInstancesReadOnlyTheirOwnSplits(t *testing.T) {
	s := watch(t, `topology: {events: {rate: 1800, capacity: 1000, splits: 3, parallelism: 2}}`, nil)
	near(t, "the rate", s.rate(59, 0), 1000+600)
	near(t, "the lag of the instance with two splits", s.backlog(59).Lag, 10)
}

func TestKeyedComponentGoesAtThePaceOfItsBusiestInstance(t *testing.T) {
	const scene = `cluster: {instances_per_container: 1}
events: [{at: 10s, for: 10s, slow: {host_of: work, speed: 0.25}}, {at: 30s, stall: work}]
topology:
  events: {rate: 3000}
  work: {from: [events], capacity: 1000, parallelism: 4, keyed: `
	keyed, shuffled := watch(t, scene+"true}", nil), watch(t, scene+"false}", nil)
	near(t, "the keyed rate on a slow host", keyed.rate(15, 1), 1000)
	near(t, "the shuffled rate on a slow host", shuffled.rate(15, 1), 3000)
	near(t, "the keyed rate once the host has recovered", keyed.rate(25, 1), 4000)
	near(t, "the keyed rate with a stall", keyed.rate(35, 1), 0)
	near(t, "the shuffled rate with a stall", shuffled.rate(35, 1), 3000)
	near(t, "the stalled instance's busy time", keyed.instance(35, 1, 0).Busy, 1)
}

func TestHotKeyShowsAsItsLoadIsMeasuredAndRebalancingIsolatesIt(t *testing.T) {
	s := watch(t, `topology:
  events: {rate: 2000}
  work: {from: [events], capacity: 1000, parallelism: 4, keyed: true}
events: [{at: 20s, set: {work: {hot: [0.5]}}}]`, map[int]*healthmgr.Action{50: {Rebalance: []string{"work"}}})
	share := func(second int) float64 { return s.seen[second].Components[1].Shards[0] }
	if share(19) > 0.001 || share(21) > 0.2 || share(50) < 0.48 || s.seen[50].Components[1].HotKey == "" {
		t.Errorf("the busiest shard has %g, %g and %g of the load, and the hot key is %q",
			share(19), share(21), share(50), s.seen[50].Components[1].HotKey)
	}
	near(t, "the rate while it shares an instance", s.rate(50, 1), 1000/(0.5+0.125))
	near(t, "the rate once it has its own", s.rate(59, 1), 2000)
}

func TestSlowRecordsFinishWholeAndOutOfPhase(t *testing.T) {
	s := watch(t, `topology:
  jobs: {rate: 10}
  render: {from: [jobs], capacity: 0.2, parallelism: 8}`, nil)
	finished := 0.0
	for second := 10; second < 60; second++ {
		in := s.instance(second, 1, 0)
		if finished += in.Rate; in.Rate != 0 && in.Rate != 1 || in.Busy < 0.98 || s.rate(second, 1) == 8 {
			t.Fatalf("in second %d one instance shows %+v, and all finish %g", second, in, s.rate(second, 1))
		}
	}
	near(t, "what one instance finishes in 50 s", finished, 10)
}

func TestWaitingForACeilingCountsAsBusy(t *testing.T) {
	s := watch(t, `topology:
  events: {rate: 3000}
  write: {from: [events], capacity: 1000, parallelism: 8, ceiling: 2000}`, nil)
	near(t, "the rate", s.rate(9, 1), 2000)
	near(t, "the busy time", s.instance(9, 1, 3).Busy, 1)
}

func TestBurstBlocksItsComponentUntilItIsTaken(t *testing.T) {
	s := watch(t, `topology:
  events: {rate: 1000}
  window: {from: [events], capacity: 2000, fanout: 0.1, burst: 30s}
  sink: {from: [window], capacity: 1000}`, nil)
	near(t, "sink's rate before the burst", s.rate(29, 2), 0)
	near(t, "sink's rate during it", s.rate(32, 2), 1000)
	near(t, "window's blocked time during it", s.instance(32, 1, 0).Blocked, 1)
	near(t, "the lag at its end", s.backlog(32).Lag, 3)
	near(t, "window's rate after it", s.rate(33, 1), 2000)
}

const plain = `topology:
  events: {rate: 1000}
  work: {from: [events], capacity: 1000, parallelism: 3}
`

func grow(n int) *healthmgr.Action { return &healthmgr.Action{Parallelism: map[string]int{"work": n}} }

func TestChangeTakesTheStartDelayAndASecondOfMetrics(t *testing.T) {
	s := watch(t, plain+"cluster: {start_delay: 5s}", map[int]*healthmgr.Action{9: grow(8)})
	before, after := s.seen[14], s.seen[15]
	if before.Change.Done || len(before.Components[1].Instances) != 3 {
		t.Errorf("too early: %+v", before)
	}
	if !after.Change.Done || after.Generation == before.Generation || !s.instance(15, 1, 7).Missing || s.instance(16, 1, 7).Missing {
		t.Errorf("when it is due: %+v", after)
	}
}

func TestChangeIsRefusedUnlessItsContainersFitBesideTheOldOnes(t *testing.T) {
	s := watch(t, plain+"cluster: {nodes: 2, containers_per_node: 1}", map[int]*healthmgr.Action{
		5:  grow(8),
		10: {Parallelism: map[string]int{"work": 7}, Avoid: []string{"node-2"}},
		15: grow(7),
		30: {Leave: "node-1", Avoid: []string{"node-1"}},
	})
	for second, refused := range map[int]bool{9: true, 14: true, 20: false, 35: true} {
		if change := s.seen[second].Change; change.NoRoom != refused || change.Done == refused {
			t.Errorf("in second %d the change is %+v", second, change)
		}
	}
	if before, during := s.seen[15].Cluster.Nodes[1].Room, s.seen[16].Cluster.Nodes[1].Room; before != 1 || during != 0 {
		t.Errorf("the second node's room is %d, and %d while a container starts on it", before, during)
	}
}

func TestOnlyARestartGetsPastAStall(t *testing.T) {
	const stalled = plain + "events: [{at: 10s, stall: work}]"
	if s := watch(t, stalled, map[int]*healthmgr.Action{20: grow(5)}); s.seen[59].Change.Done {
		t.Error("a change has completed although markers cannot pass")
	}
	s := watch(t, stalled, map[int]*healthmgr.Action{29: {Restart: &healthmgr.InstanceName{Component: "work"}}})
	if s.seen[31].State != healthmgr.Recovering || s.seen[32].State != healthmgr.Running || s.instance(40, 1, 0).Rate == 0 {
		t.Errorf("the states are %v and %v, and the instance shows %+v", s.seen[31].State, s.seen[32].State, s.instance(40, 1, 0))
	}
	// 5 s are replayed and 2 s are lost; then two seconds at 3,000/s each gain 2,000.
	near(t, "the backlog", s.backlog(33).Tuples, 5000+2000-2*2000)
}

func TestKilledMasterIsAwayFor10SecondsAndThenCompletesItsChange(t *testing.T) {
	s := watch(t, plain+"events: [{at: 20s, kill: master}]", map[int]*healthmgr.Action{19: grow(5)})
	if len(s.seen) != 50 || s.replaced != 1 || !s.seen[30].Change.Done || !s.instance(30, 0, 0).Missing {
		t.Errorf("it took %d steps and was replaced %d times; its successor first saw %+v", len(s.seen), s.replaced, s.seen[30])
	}
}

const busyDay = `duration: 1d
topology:
  events: {rate: 26000, noise: 0.2, splits: 16}
  parse: {from: [events], capacity: 1000, parallelism: 33}
  enrich: {from: [parse], capacity: 1000, parallelism: 33, keyed: true, hot: [0.01]}
  store: {from: [enrich], capacity: 1000, parallelism: 33, keyed: true}
`

func TestSameSeedGivesTheSameRun(t *testing.T) {
	text := strings.NewReplacer("1d", "10m", "parallelism: 33", "parallelism: 2").Replace(busyDay)
	outcome := func(seed uint64) string {
		result := run(t, text, Options{Seed: &seed})
		encoded, err := json.Marshal(result.Actions)
		if err != nil {
			t.Fatal(err)
		}
		return string(encoded)
	}
	if first, again, other := outcome(1), outcome(1), outcome(2); first != again || first == other {
		t.Errorf("seed 1 gave\n%s\nand\n%s\nand seed 2\n%s", first, again, other)
	}
}

func TestRunEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, parse(t, busyDay), Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestTopologyThatDoesNotFitIsRefused(t *testing.T) {
	_, err := Run(t.Context(), parse(t, busyDay+"cluster: {nodes: 1}"), Options{})
	if err == nil || !strings.Contains(err.Error(), "give the cluster more nodes") {
		t.Errorf("got %v", err)
	}
}

func TestModelsFollowTheirRules(t *testing.T) {
	const text = `duration: 3h
topology:
  events: {rate: 3000}
  work: {from: [events], capacity: 1000, parallelism: 2}
events: [{at: 1h, set: {events: {rate: 300}}}]`
	for name, want := range map[string]struct {
		at           float64 // of the first change
		first, least int
	}{
		"hpa":   {16, 3, 1},   // 2 × 100% ÷ 80%
		"heron": {61, 10, 10}, // always under backpressure, and never down
		"flink": {1200, 6, 4}, // (1,200,000 ÷ 30m + 3,000 ÷ 6 + 3,000 ÷ 0.7) ÷ 1,000; then its highest wish of an hour
	} {
		r := run(t, text, Options{Baseline: name, Downtime: 30 * time.Second, Timeline: true})
		first := r.Actions[0]
		if first.At != want.at || first.Parallelism["work"] != want.first || first.Outcome != scenario.Applied {
			t.Errorf("%s: the first change is %+v", name, first)
		}
		if least := slices.Min(r.Timeline.Components[1].Parallelism[3600:]); int(least) != want.least {
			t.Errorf("%s: once the load has fallen it goes down to %g instances", name, least)
		}
		if down := r.Timeline.Components[1].Capacity[int(first.At)+2:][:31]; slices.Max(down[:30]) != 0 || down[30] == 0 {
			t.Errorf("%s: after its change the capacity is %v", name, down)
		}
	}
	if r := run(t, text, Options{Baseline: "static"}); r.Changes != 0 || r.Parallelism["work"] != 3 || r.MaxLag != 0 {
		t.Errorf("static: %+v", r)
	}
}

func BenchmarkDayOf100Instances(b *testing.B) {
	for b.Loop() {
		run(b, busyDay, Options{})
	}
}
