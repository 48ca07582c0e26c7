package detectors

import "github.com/egret-stream/egret/healthmgr"

// shortfall marks the components that cannot take their input and work off the backlog in time. It allows a quarter
// more than catch_up, or else a topology that was sized for just that would be found wanting at once.
func shortfall() healthmgr.Detector {
	d := perComponent(Shortfall, func(v *healthmgr.View, c *healthmgr.ComponentView) float64 {
		return (c.Offered + c.Backlog/(1.25*v.Terms.Objectives.CatchUp.Seconds())) / c.Throughput
	})
	d.Above = 1
	return d
}

// overload marks the components whose input outruns them by so much that no noise could explain it.
func overload() healthmgr.Detector {
	d := perComponent(Overload, func(_ *healthmgr.View, c *healthmgr.ComponentView) float64 { return c.Offered / c.Throughput })
	d.Above = 1.5
	return d
}
