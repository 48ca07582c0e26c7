package diagnosers

import (
	"fmt"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// atLimit says what keeps a component that falls short from growing: a limit, a full cluster, or a scale-up that
// was of no use. It speaks once all the growth that was possible has been taken.
func atLimit() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.AtLimit, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		for i := range v.Components {
			c := &v.Components[i]
			s, short := v.Symptom(detectors.Shortfall, c.Name)
			if !short || c.Limit == "" || c.Size > len(c.Instances) || v.Explained(c.Name) || !pressed(v, c) {
				continue
			}
			conclude(healthmgr.Diagnosis{
				Name: c.Limit, Component: c.Name, Hold: true, Wait: v.Terms.ScaleUp.For - s.For,
				Reason: fmt.Sprintf("%s; it needs %d, but %s", load(c), c.Need, c.Cause),
			})
		}
	}}
}
