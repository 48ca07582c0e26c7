package diagnosers

import (
	"fmt"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// watermarkStuck holds while one split keeps windows from closing, and names it.
func watermarkStuck() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.WatermarkStuck, Always: true, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		if o := v.Observation; v.Has(detectors.WatermarkAge, "") {
			conclude(healthmgr.Diagnosis{Hold: true, Reason: fmt.Sprintf(
				"event time has stood still for %v: %s", o.TimeHeld.Round(time.Second), o.TimeHeldCause)})
		}
	}}
}
