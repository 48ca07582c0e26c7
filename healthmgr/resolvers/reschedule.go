package resolvers

import (
	"fmt"
	"slices"

	"github.com/egret-stream/egret/healthmgr"
)

// reschedule moves the topology's containers off a slow node, which is then avoided for half an hour.
func reschedule() healthmgr.Resolver {
	return healthmgr.Resolver{
		Action: healthmgr.Reschedule, Diagnoses: []string{healthmgr.SlowHost},
		Resolve: func(v *healthmgr.View, d healthmgr.Diagnosis) (healthmgr.Action, bool) {
			node := v.Containers[slices.IndexFunc(v.Containers, func(c healthmgr.Container) bool { return c.ID == d.Container })].Node
			return healthmgr.Action{
				Leave: node, Expect: mend(v, d),
				Prediction: fmt.Sprintf("away from %s, %s can do %s/s", node, d.Component, healthmgr.Number(d.Throughput)),
			}, true
		},
	}
}
