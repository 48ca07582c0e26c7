package resolvers

import (
	"fmt"

	"github.com/egret-stream/egret/healthmgr"
)

// rebalance deals a component's key groups again by their measured load.
func rebalance() healthmgr.Resolver {
	return healthmgr.Resolver{
		Action: healthmgr.Rebalance, Diagnoses: []string{healthmgr.Skew, healthmgr.HotKey},
		Resolve: func(v *healthmgr.View, d healthmgr.Diagnosis) (healthmgr.Action, bool) {
			return healthmgr.Action{
				Rebalance: []string{d.Component}, Expect: mend(v, d),
				Prediction: fmt.Sprintf("%s can do %s/s with the instances that it has", d.Component, healthmgr.Number(d.Throughput)),
			}, true
		},
	}
}
