package detectors

import "github.com/egret-stream/egret/healthmgr"

// crashes fires when restore follows restore with no commit between them.
func crashes() healthmgr.Detector {
	return overall(Crashes, func(v *healthmgr.View) float64 { return float64(v.Observation.Crashes) })
}
