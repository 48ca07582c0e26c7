package detectors

import "github.com/egret-stream/egret/healthmgr"

// commitAge fires when a commit, or the publishing that follows it, is long overdue.
func commitAge() healthmgr.Detector {
	return overall(CommitAge, func(v *healthmgr.View) float64 { return v.Observation.Overdue.Seconds() })
}
