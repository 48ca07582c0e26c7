package detectors

import "github.com/egret-stream/egret/healthmgr"

// backpressure marks the components that wait for room downstream. They are victims: the culprit is the one that is
// busy while those upstream of it are blocked.
func backpressure() healthmgr.Detector {
	return perComponent(Backpressure, func(_ *healthmgr.View, c *healthmgr.ComponentView) float64 { return c.Blocked })
}
