package engine

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/metricsmgr"
)

// launchPiloted runs a topology whose master has an autopilot.
func launchPiloted(t *testing.T, top *Topology) *rig {
	t.Helper()
	return launchWith(t, top, embedded.Options{Stages: top.stages, Intercept: func(p *embedded.Process) {
		p.Metrics = metricsmgr.New(map[string]string{"container": p.Name})
	}})
}

// decision waits for a record of the autopilot's that has its outcome.
func (r *rig) decision(diagnosis string) healthmgr.Record {
	r.t.Helper()
	var memory *healthmgr.Memory
	for data := range r.State.Watch(r.ctx, r.Topology.AutopilotNode()) {
		var err error
		if memory, err = record.Decode[healthmgr.Memory]("the journal", data); err != nil {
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
		Handle(call, AddSpout(top, "read", input).Shuffle(), func(*Context, int) error { return errors.New("the service is down") })
		r := launchPiloted(t, top)
		input.add(1)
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
		numbers := AddSpout(top, "read", script[int](func(_ *Context, n int) (int, error) { return n, nil }))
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
