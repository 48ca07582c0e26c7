package diagnosers

import (
	"fmt"
	"math"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// overProvisioned finds components that have had instances to spare for the whole hold period, and sizes them for
// that period's peak. Nothing shrinks while the topology is behind, or while quick failures may pass for spare time.
func overProvisioned() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.OverProvisioned, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		if v.Behind() || v.Has(detectors.Lag, "") || v.Has(detectors.Errors, "") || v.Has(detectors.Shortfall, "") || v.Has(detectors.Crashes, "") {
			return
		}
		hold := max(v.HoldPeriod(), brief)
		var (
			first *healthmgr.ComponentView
			sizes map[string]int
		)
		for i := range v.Components {
			c := &v.Components[i]
			if c.Surplus == 0 {
				continue
			}
			if first == nil || c.Surplus > first.Surplus {
				first = c
			}
			if n := len(c.Instances); c.Surplus >= hold {
				if sizes == nil {
					sizes = map[string]int{}
				}
				sizes[c.Name] = max(c.Peak, n-max(int(math.Floor(v.Terms.ScaleDown.MaxStep*float64(n))), 1))
			}
		}
		if first == nil {
			return
		}
		need := first.Peak
		if sizes == nil {
			need = first.Need
		}
		conclude(healthmgr.Diagnosis{
			Component: first.Name, Parallelism: sizes, Wait: hold - first.Surplus,
			Reason: fmt.Sprintf("%s; it has had instances to spare for %v, and needs %d", load(first), min(first.Surplus, hold).Round(time.Second), need),
		})
	}}
}
