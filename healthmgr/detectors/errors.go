package detectors

import "github.com/egret-stream/egret/healthmgr"

// errorRate marks the components in which a share of the calls fail. Failing can be quick, and look like spare capacity.
func errorRate() healthmgr.Detector {
	return perComponent(Errors, func(_ *healthmgr.View, c *healthmgr.ComponentView) float64 {
		const negligible = 0.01 // a second, to which a smoothed rate fades
		if c.Errors < negligible {
			return 0
		}
		return c.Errors / max(c.Rate, c.Errors)
	})
}
