package detectors

import "github.com/egret-stream/egret/healthmgr"

// shortfall marks the components that cannot take their input and work off a backlog or a burst in time. It allows more
// time than sizing does, or else a topology that was sized for just that would be found wanting at once.
func shortfall() healthmgr.Detector {
	return perComponent(Shortfall, func(v *healthmgr.View, c *healthmgr.ComponentView) float64 {
		objectives := v.Terms.Objectives
		return max(c.Flow(objectives.CatchUp/4*5), c.Burst/(0.8*objectives.MaxLag.Seconds())) / c.Throughput
	})
}

// overload marks the components whose input outruns them by so much that no noise could explain it.
func overload() healthmgr.Detector {
	return perComponent(Overload, func(_ *healthmgr.View, c *healthmgr.ComponentView) float64 { return c.Offered / c.Throughput })
}
