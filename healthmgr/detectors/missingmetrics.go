package detectors

import "github.com/egret-stream/egret/healthmgr"

// missingMetrics fires when some of a running topology's metrics have been missing, stale or NaN for a while.
func missingMetrics() healthmgr.Detector {
	return overall(MissingMetrics, func(v *healthmgr.View) float64 { return v.Missing.Seconds() })
}
