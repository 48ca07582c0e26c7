package diagnosers

import (
	"fmt"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// noData holds while metrics are missing. Unknown is never zero.
func noData() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.NoData, Always: true, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		if !v.Has(detectors.MissingMetrics, "") {
			return
		}
		missing, all, what := 0, 0, "a source's backlog"
		for _, c := range v.Observation.Components {
			for _, in := range c.Instances {
				if all++; in.Missing {
					missing++
				}
			}
		}
		if missing > 0 {
			what = fmt.Sprintf("%d of %s", missing, instances(all))
		}
		conclude(healthmgr.Diagnosis{Hold: true, Reason: fmt.Sprintf("there have been no usable metrics of %s for %v", what, v.Missing.Round(time.Second))})
	}}
}
