package autopilot

import (
	"cmp"
	"math"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

// forBurst gives the rate at which a component takes a burst within half of max_lag.
func forBurst(v *healthmgr.View, c *healthmgr.ComponentView) float64 {
	return c.Burst / (v.Terms.Objectives.MaxLag.Seconds() / 2)
}

// instancesFor gives the fewest instances with a capacity. A shard cannot be divided, so a key group that fills an
// instance gets one, two that each fill half cannot share, and a spout's splits must fit in whole numbers.
func instancesFor(c *healthmgr.ComponentView, capacity float64) int {
	n := float64(len(c.Instances))
	one, own, large := c.Capacity/n, 0, 0
	rest := capacity
	for _, share := range c.Shards {
		if load := share * capacity; load > one {
			own, large, rest = own+1, large+1, rest-load
		} else if load > one/2 {
			large++
		}
	}
	const rounding = 0.02 // of an instance
	if splits := float64(c.MaxParallelism); c.IsSpout() && splits > 0 && capacity > 0 {
		large = int(math.Ceil(splits / max(math.Floor(min(one/capacity, 1)*splits+rounding), 1)))
	}
	shared := math.Ceil(n*math.Pow(max(rest, 0)/c.Capacity, 1/c.Exponent) - rounding)
	return max(own+int(min(shared, healthmgr.Unlimited)), large, 1)
}

// size fills in every component's Sizing.
func (m *Memory) size(v *healthmgr.View) {
	objectives, short := v.Terms.Objectives, false
	for i := range v.Components {
		c, n := &v.Components[i], len(v.Components[i].Instances)
		c.Sizing = healthmgr.Sizing{Exponent: cmp.Or(m.Curves[c.Name].Exponent, 1)}
		c.Demand = max(c.Offered/objectives.Utilization, c.Flow(objectives.CatchUp), forBurst(v, c))
		c.Need = instancesFor(c, c.Demand)
		if math.IsInf(c.Capacity, 1) && c.Busiest > 0.5 {
			c.Need = n // it has yet to finish a tuple
		}
		c.Least, c.Most = m.bounds(v, c, nil)
		c.Size = max(n, c.Least)
		short = short || c.Need > n || c.Least > n

		// An instance that is flat out now and then is needed, whatever the mean says.
		need := c.Need
		if c.Busiest > 0.95 {
			need = max(need, n)
		} else if v.Measuring > 2*v.HoldPeriod {
			// A size that has stood for long is not given up for a dip in the noise.
			need = instancesFor(c, 1.05*c.Demand)
		}
		c.Peak, c.Surplus = m.window.components[i].peak.take(v, max(need, c.Least), n)
	}
	if short || v.Behind() {
		m.grow(v)
	}
}

// bounds gives a component's least and most instances. If explain is given, it is told what sets the most.
func (m *Memory) bounds(v *healthmgr.View, c *healthmgr.ComponentView, explain func(format string, args ...any)) (least, most int) {
	limits, n := v.Terms.Limits.Components[c.Name], len(c.Instances)
	if until := m.Pinned[c.Name]; v.Now.Before(until) {
		if explain != nil {
			explain("it is pinned for another %v", until.Sub(v.Now).Round(time.Second))
		}
		return n, n
	}
	usable := cmp.Or(c.MaxParallelism, healthmgr.Unlimited)
	allowed, paced := cmp.Or(limits.Max, healthmgr.Unlimited), healthmgr.Unlimited
	if limits.MaxRate > 0 && !math.IsInf(c.Capacity, 1) {
		const noise = 1.02
		paced = max(int(min(float64(n)*math.Pow(noise*limits.MaxRate/c.Capacity, 1/c.Exponent), healthmgr.Unlimited)), 1)
	}
	least = min(max(limits.Min, 1), usable)
	most = max(min(usable, allowed, paced), least)
	switch {
	case explain == nil:
	case most == usable:
		explain("%s", c.MaxCause)
	case most == allowed:
		explain("the policy allows %d", allowed)
	default:
		explain("the policy's max_rate is %s/s", healthmgr.Number(limits.MaxRate))
	}
	return least, most
}
