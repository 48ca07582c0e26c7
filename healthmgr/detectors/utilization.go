package detectors

import "github.com/egret-stream/egret/healthmgr"

// utilization marks the components with an instance that is busy all the time.
func utilization() healthmgr.Detector {
	return perComponent(Utilization, func(_ *healthmgr.View, c *healthmgr.ComponentView) float64 { return c.Busiest })
}
