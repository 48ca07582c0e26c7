package detectors

import "github.com/egret-stream/egret/healthmgr"

// watermarkAge fires when one split has long held event time back.
func watermarkAge() healthmgr.Detector {
	return overall(WatermarkAge, func(v *healthmgr.View) float64 { return v.Observation.TimeHeld.Seconds() })
}
