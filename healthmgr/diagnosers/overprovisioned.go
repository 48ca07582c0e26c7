package diagnosers

import (
	"fmt"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// overProvisioned finds components that have had instances to spare for the whole hold period, and sizes them for
// that period's peak. Nothing shrinks while its input is behind, or while quick failures may pass for spare time.
func overProvisioned() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.OverProvisioned, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		if v.Has(detectors.Errors, "") || v.Has(detectors.Crashes, "") {
			return
		}
		hold := max(v.HoldPeriod, brief)
		spare := func(c *healthmgr.ComponentView) bool {
			return c.Surplus > 0 && !c.Behind && !lagging(v, c) && !v.Has(detectors.Shortfall, c.Name)
		}
		var (
			chief *healthmgr.ComponentView // the one with the most to shed
			wait  = hold
			late  time.Duration
		)
		for i := range v.Components {
			c := &v.Components[i]
			if !spare(c) {
				continue
			}
			if chief == nil || min(c.Surplus, hold) > min(chief.Surplus, hold) ||
				c.Surplus >= hold && len(c.Instances)-c.Peak > len(chief.Instances)-chief.Peak {
				chief = c
			}
			// A change begins every hold period anew, so it waits for the components that are nearly there.
			if wait = min(wait, hold-c.Surplus); c.Surplus > hold/2 {
				late = max(late, hold-c.Surplus)
			}
		}
		if chief == nil {
			return
		}
		d, need := healthmgr.Diagnosis{Component: chief.Name, Wait: max(wait, late)}, chief.Need
		if d.Wait == 0 {
			d.Parallelism, need = map[string]int{}, chief.Peak
			for _, c := range v.Components {
				if n := len(c.Instances); c.Surplus >= hold && spare(&c) {
					d.Parallelism[c.Name] = max(c.Peak, n-max(int(v.Terms.ScaleDown.MaxStep*float64(n)), 1))
				}
			}
		}
		d.Reason = fmt.Sprintf("%s; it has had instances to spare for %v, and needs %d", load(chief), min(chief.Surplus, hold).Round(time.Second), need)
		conclude(d)
	}}
}
