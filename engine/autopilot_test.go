package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/internal/record"
)

// launchPiloted runs a topology whose master has an autopilot.
func launchPiloted(t *testing.T, top *Topology) *rig {
	t.Helper()
	return launchWith(t, top, embedded.Options{Stages: top.stages, Intercept: func(p *embedded.Process) {
		p.Metrics = metrics.New(map[string]string{"container": p.Name})
	}})
}

// decision waits for a record of the autopilot's that has its outcome.
func (r *rig) decision(diagnosis string) healthmgr.Record {
	r.t.Helper()
	var memory *autopilot.Memory
	for data := range r.State.Watch(r.ctx, r.Topology.AutopilotNode()) {
		var err error
		if memory, err = record.Decode[autopilot.Memory]("the journal", data); err != nil {
			continue // there is none yet
		}
		if i := slices.IndexFunc(memory.Journal, func(d healthmgr.Record) bool {
			return d.Diagnosis == diagnosis && d.Outcome != healthmgr.Pending
		}); i >= 0 {
			return memory.Journal[i]
		}
	}
	r.t.Fatalf("there is no %s in %+v", diagnosis, memory)
	return healthmgr.Record{}
}

func TestAnInstanceThatIsRetryingIsNotRestarted(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, input, letters := New("patient"), new(feed[int]), newMemorySink[DeadLetter]()
		top.DeadLetters(letters)
		call := AddBolt(top, "call", OnError(ErrorPolicy{Retries: 10, DeadLetter: true}))
		Handle(call, AddSpout(top, "read", input).Shuffle(), func(_ *Context, n int) error {
			if time.Sleep(100 * time.Millisecond); n == 9 {
				return errors.New("the service is down")
			}
			return nil
		})
		r := launchPiloted(t, top)
		for n := range 10 {
			input.add(n)
			time.Sleep(time.Second)
		}
		wantMention(t, r.decision(healthmgr.Stalled), "hold", "has been retrying one tuple")
		input.end()
		if r.finish(0); len(letters.output()) != 1 {
			t.Errorf("the dead letters are %v", letters.output())
		}
	})
}

func hangUntilStopped(c *Context) { <-c.Done() }

func TestAHungInstanceIsRestartedAndItsStackIsSaved(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var hung atomic.Bool
		top := New("hung")
		start := time.Now()
		// One instance keeps up. A scale-up could meet the hang, and only its marker's time-out would end that.
		numbers := AddSpout(top, "read", script[int](func(_ *Context, n int) (int, error) {
			if due := start.Add(time.Duration(n) * 200 * time.Millisecond); time.Now().Before(due) {
				return 0, IdleUntil(due)
			}
			return n, nil
		}))
		Handle(AddBolt(top, "hanger"), numbers.Shuffle(), func(c *Context, n int) error {
			if time.Sleep(100 * time.Millisecond); n == 40 && !hung.Swap(true) {
				hangUntilStopped(c)
			}
			return nil
		})
		r := launchPiloted(t, top)
		d := r.decision(healthmgr.Stalled)
		wantMention(t, d, "restart", "helped", "its stack is in")
		_, name, _ := strings.Cut(d.Measured, "memory:///")
		stack, err := r.Storage.Get(r.ctx, name)
		r.must(err)
		wantMention(t, string(stack), "hangUntilStopped")
	})
}

func TestAHotKeyIsNamed(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("hot")
		keys := AddSpout(top, "read", script[int](func(_ *Context, n int) (int, error) { return max(n%2*n, 7), nil }))
		HandleKeyed(AddKeyedBolt[int, int](top, "count", Parallelism(4)), Fields(keys, itself), func(*Context, *int, int) error {
			time.Sleep(5 * time.Millisecond)
			return nil
		})
		wantMention(t, launchPiloted(t, top).decision(healthmgr.HotKey).Reason, "the key 7 brings")
	})
}

func TestATopologysOwnStagesRunInItsMaster(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("own")
		Handle(AddBolt(top, "work"), AddSpout(top, "read", new(feed[int])).Shuffle(), ignore)
		top.ExtendAutopilot(healthmgr.Stages{
			Diagnosers: []healthmgr.Diagnoser{{Name: "lonely", Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
				if len(v.Component("work").Instances) == 1 {
					conclude(healthmgr.Diagnosis{Component: "work", Reason: "it is alone"})
				}
			}}},
			Resolvers: []healthmgr.Resolver{{Action: "befriend", Diagnoses: []string{"lonely"},
				Resolve: func(*healthmgr.View, healthmgr.Diagnosis) (healthmgr.Action, bool) {
					return healthmgr.Action{Parallelism: map[string]int{"work": 2}}, true
				}}},
		})
		r := launchPiloted(t, top)
		if wantMention(t, r.decision("lonely"), "befriend", "helped"); len(r.placement("work").Tasks) != 2 {
			t.Errorf("work is %+v", r.placement("work"))
		}
	})
}

func TestASplitThatHoldsEventTimeBackIsNamed(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("stuck")
		for name, step := range map[string]time.Duration{"moving": time.Second, "frozen": 0} {
			next := time.Time{}
			AddSpout(top, name, script[time.Time](func(_ *Context, n int) (time.Time, error) {
				if time.Now().Before(next) {
					return next, IdleUntil(next)
				}
				next = time.Now().Add(time.Second)
				return time.Unix(0, 0).Add(time.Duration(n) * step), nil
			})).SetEventTime(itself, Watermarks{})
		}
		wantMention(t, launchPiloted(t, top).decision(healthmgr.WatermarkStuck).Reason,
			`event time has stood still for 2m1s: split "script" of frozen has stayed at 1970-01-01T00:00:00Z, while others have reached 1970-01-01T00:02:0`)
	})
}

func TestAnAsyncBoltIsSizedByTheSlotsThatItNeeds(t *testing.T) {
	simulate(t, func(t *testing.T) {
		// 400 calls a second of 100 ms each fill 40 slots, which is 80% of five instances of ten.
		top := New("async")
		AddAsyncBolt(top, "call", AddSpout(top, "read", steady(400)).Shuffle(), 10, func(_ context.Context, n int) (int, error) {
			time.Sleep(100 * time.Millisecond)
			return n, nil
		})
		if d := launchPiloted(t, top).decision(healthmgr.UnderProvisioned); d.Outcome != healthmgr.Helped || d.Parallelism["call"] < 5 || d.Parallelism["call"] > 6 {
			t.Errorf("the decision is %+v", d)
		}
	})
}

// A steady is a source of so many numbers a second.
type steady int

func (s steady) due(ctx context.Context) int {
	return int(time.Since(Activated(ctx)) * time.Duration(s) / time.Second)
}

func (s steady) Splits(context.Context) ([]string, bool, error) { return []string{"steady"}, true, nil }

func (s steady) Open(c *Context, _ string, position *int) (Reader[int, int], error) {
	return script[int](func(c *Context, n int) (int, error) {
		if n >= s.due(c) {
			return 0, ErrIdle
		}
		return n, nil
	}).Open(c, "", position)
}

func (s steady) Backlog(ctx context.Context, _ string, position *int) (Backlog, error) {
	n := s.due(ctx) - *cmp.Or(position, new(0))
	return Backlog{int64(n), time.Duration(n) * time.Second / time.Duration(s)}, nil
}
