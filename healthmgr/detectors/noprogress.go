package detectors

import (
	"math"

	"github.com/egret-stream/egret/healthmgr"
)

// noProgress marks the components with an instance that has been busy with one tuple for very long: many times
// what its tuples take, if that is known, and in any case longer than the threshold.
func noProgress() healthmgr.Detector {
	return perComponent(NoProgress, func(_ *healthmgr.View, c *healthmgr.ComponentView) float64 {
		longest := 0.0
		for i := range c.Instances {
			longest = max(longest, c.Instances[i].Stuck.Seconds())
		}
		if math.IsInf(c.Capacity, 1) && !c.Measured {
			return longest / 4 // it may be a first tuple that is slow by nature
		}
		if longest < 10*float64(len(c.Instances))/c.Capacity {
			return 0
		}
		return longest
	})
}
