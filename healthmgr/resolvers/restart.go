package resolvers

import (
	"cmp"
	"slices"

	"github.com/egret-stream/egret/healthmgr"
)

// restart saves a hung instance's stack and restores the last checkpoint. No marker could get past the instance, so
// this is the one remedy that is not live.
func restart() healthmgr.Resolver {
	return healthmgr.Resolver{
		Action: healthmgr.Restart, Diagnoses: []string{healthmgr.Stalled},
		Resolve: func(v *healthmgr.View, d healthmgr.Diagnosis) (healthmgr.Action, bool) {
			instances := v.Component(d.Component).Instances
			worst := slices.MaxFunc(instances, func(a, b healthmgr.InstanceView) int { return cmp.Compare(a.Stuck, b.Stuck) })
			return healthmgr.Action{
				Restart:    &healthmgr.InstanceName{Component: d.Component, Index: slices.Index(instances, worst)},
				Prediction: d.Component + " finishes tuples again",
				Expect:     []healthmgr.Expectation{{Measure: healthmgr.MeasureProgress, Component: d.Component, Predicted: 1}},
			}, true
		},
	}
}
