// Package resolvers has the autopilot's built-in resolvers, which turn a diagnosis into an action and a prediction.
package resolvers

import "github.com/egret-stream/egret/healthmgr"

// All gives the built-in resolvers.
func All() []healthmgr.Resolver {
	return []healthmgr.Resolver{scale(), repack(), reschedule(), rebalance(), undo(), restart()}
}

// mend expects a component to reach the throughput that its diagnosis gives.
func mend(v *healthmgr.View, d healthmgr.Diagnosis) []healthmgr.Expectation {
	return []healthmgr.Expectation{{
		Measure: healthmgr.MeasureThroughput, Component: d.Component, Before: v.Component(d.Component).Throughput, Predicted: d.Throughput,
	}}
}
