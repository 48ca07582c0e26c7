package resolvers

import "github.com/egret-stream/egret/healthmgr"

// undo takes back a scale-up that brought little of its predicted gain.
func undo() healthmgr.Resolver {
	return healthmgr.Resolver{
		Action: healthmgr.Undo, Diagnoses: []string{healthmgr.ExternalBottleneck, healthmgr.ClusterFull},
		Resolve: func(_ *healthmgr.View, d healthmgr.Diagnosis) (healthmgr.Action, bool) {
			return healthmgr.Action{
				Parallelism: d.Parallelism, Consolidate: true, Prediction: d.Component + " does as much with fewer instances",
			}, len(d.Parallelism) > 0
		},
	}
}
