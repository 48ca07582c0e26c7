package diagnosers

import (
	"fmt"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// crashLoop holds while each restore ends in a failure. No change of size would mend that.
func crashLoop() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.CrashLoop, Always: true, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		if o := v.Observation; v.Has(detectors.Crashes, "") {
			conclude(healthmgr.Diagnosis{Hold: true, Reason: fmt.Sprintf(
				"the topology has been restored %d times with no commit between; the last failure was %s", o.Crashes, o.Failure)})
		}
	}}
}
