package healthmgr

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Sizing is how many instances a component should have. All components are sized together, from the load carried
// through the graph, as DS2 does.
type Sizing struct {
	// Demand is the capacity to aim for: the offered rate at the policy's utilization, or that rate and the
	// backlog within catch_up, or a burst within half of max_lag, whichever is most.
	Demand float64
	Need   int // the instances that meet it, whatever the limits

	Least, Most int // by the policy, a person's pin, and what the component can use
	// Size is the number to grow to: Need, within the limits and the room that there is, and no more than it takes
	// for what other components' limits let through. It is never less than the present number.
	Size int
	// Spare is how many more it could be given, should Size prove too few.
	Spare int
	// Limit is the diagnosis, if any, that keeps the component from Demand, and Cause says how.
	Limit, Cause string

	// Peak is the greatest Need over the hold period, or since the last change if that is shorter. Surplus is how
	// long Need has been low enough to be worth a scale-down.
	Peak    int
	Surplus time.Duration

	// Exponent is that of the capacity curve: 1 if capacity grows as the instances do, and less if it grows slower.
	Exponent float64
}

// CapacityAt predicts the capacity of n instances, evenly loaded. The curve is a power law through the present size.
func (c *ComponentView) CapacityAt(n int) float64 {
	return c.Capacity * math.Pow(float64(n)/float64(len(c.Instances)), c.Exponent)
}

// Reach predicts the throughput of n instances whose key groups are dealt as well as they can be.
func (c *ComponentView) Reach(n int) float64 {
	if len(c.Shards) == 0 || c.Shards[0] == 0 {
		return c.CapacityAt(n)
	}
	return min(c.CapacityAt(n), c.Capacity/float64(len(c.Instances))/c.Shards[0])
}

// Flow gives the rate at which a component must work in order to keep up, and to catch up within a time.
func (c *ComponentView) Flow(within time.Duration) float64 {
	return (c.Offered + c.Backlog/within.Seconds()) / (1 - c.Waiting)
}

// Demand gives what an instance of each component will use once some have been given new sizes. Its cores are those
// at the policy's utilization, or at its present one if that is less. A container's memory counts as its instances',
// in equal parts, and a component keeps its total. Demand is nil where nothing is reserved, as there is then nothing
// to pack by.
func (v *View) Demand(sizes map[string]int) map[string]Resources {
	if !slices.ContainsFunc(v.Containers, func(c Container) bool { return c.Reserved.CPU > 0 }) {
		return nil
	}
	held := make([]float64, len(v.Containers))
	for _, c := range v.Components {
		for _, in := range c.Instances {
			held[in.Container]++
		}
	}
	demand := map[string]Resources{}
	for _, c := range v.Components {
		memory, size := 0.0, cmp.Or(sizes[c.Name], len(c.Instances))
		for _, in := range c.Instances {
			memory += v.Containers[in.Container].Used.Memory / held[in.Container]
		}
		busy := min(c.Demand/c.CapacityAt(size), 1) * v.Terms.Objectives.Utilization
		demand[c.Name] = Resources{CPU: c.CPU * busy, Memory: memory / float64(size)}
	}
	return demand
}
