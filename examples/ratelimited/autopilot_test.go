package main

import (
	"slices"
	"testing"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/healthtest"
)

// Stages are pure, so a test can feed them observations and needs no topology.
func TestCallShrinksUntilItIsNoLongerRefused(t *testing.T) {
	pilot, err := healthtest.New(backOff("call"), "")
	if err != nil {
		t.Fatal(err)
	}
	size := 6
	for range 300 {
		call := healthmgr.Instance{Rate: 260 / float64(size), Busy: 0.9, Errors: 20 * float64(size-3)}
		o := &healthmgr.Observation{
			State: healthmgr.Running, Generation: size, Change: healthmgr.Change{Done: true}, Containers: []healthmgr.Container{{ID: 1}},
			Components: []healthmgr.Component{
				{Name: "requests", Instances: []healthmgr.Instance{{Rate: 260}}},
				{Name: "call", Inputs: []healthmgr.Input{{Rate: 260}}, Instances: slices.Repeat([]healthmgr.Instance{call}, size)},
			},
		}
		if action := pilot.Step(o); action != nil {
			size = action.Parallelism["call"]
		}
	}
	if journal := pilot.Journal(); size != 3 || len(journal) != 3 {
		t.Errorf("call has %d instances after %+v; want 3, in three steps", size, journal)
	}
}
