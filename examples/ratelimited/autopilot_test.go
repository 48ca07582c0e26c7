package main

import (
	"slices"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/policy"
)

// Stages are pure, so a test can feed them observations and needs no topology.
func TestCallShrinksUntilItIsNoLongerRefused(t *testing.T) {
	var memory healthmgr.Memory
	size, now := 6, time.Now()
	for range 300 {
		call := healthmgr.Instance{Rate: 260 / float64(size), Busy: 0.9, Errors: 20 * float64(size-3)}
		o := &healthmgr.Observation{
			State: healthmgr.Running, Generation: size, Change: healthmgr.Change{Done: true}, Containers: []healthmgr.Container{{ID: 1}},
			Components: []healthmgr.Component{
				{Name: "requests", Instances: []healthmgr.Instance{{Rate: 260}}},
				{Name: "call", Inputs: []healthmgr.Input{{Rate: 260}}, Instances: slices.Repeat([]healthmgr.Instance{call}, size)},
			},
		}
		var d healthmgr.Decision
		now = now.Add(time.Second)
		if memory, d = backOff("call").Step(policy.Default().Terms, memory, o, now); d.Action != nil {
			size = d.Action.Parallelism["call"]
		}
	}
	if size != 3 || len(memory.Journal) != 3 {
		t.Errorf("call has %d instances after %+v; want 3, in three steps", size, memory.Journal)
	}
}
