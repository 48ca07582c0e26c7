package diagnosers

import (
	"cmp"
	"fmt"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// commitStalled holds while nothing is being published, and names the cause.
func commitStalled() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.CommitStalled, Always: true, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		if o := v.Observation; v.Has(detectors.CommitAge, "") && !v.Has(detectors.Crashes, "") {
			conclude(healthmgr.Diagnosis{Hold: true, Reason: fmt.Sprintf(
				"publishing is %v overdue: %s", o.Overdue.Round(time.Second), cmp.Or(o.OverdueCause, "the cause is unknown"))})
		}
	}}
}
