package detectors

import "github.com/egret-stream/egret/healthmgr"

// lag marks the spouts whose oldest unread input has used up a share of max_lag.
func lag() healthmgr.Detector {
	return perComponent(Lag, func(v *healthmgr.View, c *healthmgr.ComponentView) float64 {
		if c.Component.Backlog == nil {
			return 0
		}
		return c.Component.Backlog.Lag / v.Terms.Objectives.MaxLag.Seconds()
	})
}
