package diagnosers

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// stalled finds an instance that is busy and finishes nothing. From the first suspicion on, it explains the
// component's shortfall: more instances would wait behind the same one.
func stalled() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.Stalled, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		for i := range v.Components {
			c := &v.Components[i]
			worst := slices.MaxFunc(c.Instances, func(a, b healthmgr.InstanceView) int { return cmp.Compare(a.Stuck, b.Stuck) })
			if !c.Suspect(worst) {
				continue
			}
			d := healthmgr.Diagnosis{Component: c.Name, Container: v.Containers[worst.Container].ID, Explains: true}
			d.Reason = fmt.Sprintf("%s-%d has been busy for %v without finishing a tuple, and is not blocked on output",
				c.Name, slices.Index(c.Instances, worst), worst.Stuck.Round(time.Second))
			if d.Hold = worst.Retrying; d.Hold { // a restart would only begin its retries anew
				d.Reason = fmt.Sprintf("%s-%d has been retrying one tuple for %v, under its error policy",
					c.Name, slices.Index(c.Instances, worst), worst.Stuck.Round(time.Second))
			}
			if !v.Has(detectors.NoProgress, c.Name) {
				d.Wait = max(time.Duration(v.Terms.Thresholds[detectors.NoProgress]*float64(time.Second))-worst.Stuck, time.Second)
			}
			conclude(d)
		}
	}}
}
