package detectors

import (
	"math"

	"github.com/egret-stream/egret/healthmgr"
)

// rateSkew marks the keyed components whose busiest instance gets more than its share of the tuples, by more than
// chance would give it.
func rateSkew() healthmgr.Detector {
	return perComponent(RateSkew, func(_ *healthmgr.View, c *healthmgr.ComponentView) float64 {
		if !c.Keyed || c.Rate == 0 {
			return 0
		}
		most := 0.0
		for i := range c.Instances {
			most = max(most, c.Instances[i].Rate)
		}
		return (most - math.Sqrt(most)) * float64(len(c.Instances)) / c.Rate
	})
}
