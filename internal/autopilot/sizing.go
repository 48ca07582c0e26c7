package autopilot

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/egret-stream/egret/healthmgr"
)

// worthShedding is the least share of a component that a scale-down removes.
const worthShedding = 0.2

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

// A Resizing is a change of size, and the change of capacity that it brought, both as ratios.
type Resizing struct {
	Size     float64 `json:"size"`
	Capacity float64 `json:"capacity"`
}

// fitExponent fits the capacity curve to a component's past resizings. Each compares two measurements seconds
// apart, so a change in the work itself, between one and the next, does not bend the curve.
func fitExponent(history []Resizing) float64 {
	if len(history) == 0 {
		return 1
	}
	// The first point is a mild belief in linear scaling, which keeps small and noisy steps from deciding.
	x, y, weights := []float64{0.15}, []float64{0.15}, []float64{1}
	for i, r := range history {
		x, y = append(x, math.Log(r.Size)), append(y, math.Log(r.Capacity))
		weights = append(weights, math.Pow(0.5, float64(len(history)-1-i)))
	}
	_, exponent := stat.LinearRegression(x, y, weights, true)
	return min(max(exponent, 0.3), 1)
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

// grow sets the sizes to grow to.
func (m *Memory) grow(v *healthmgr.View) {
	for i := range v.Components {
		c := &v.Components[i]
		n := len(c.Instances)
		limit := func(size int, diagnosis, format string, args ...any) {
			c.Size, c.Limit, c.Cause = max(size, n, c.Least), diagnosis, fmt.Sprintf(format, args...)
		}
		if c.Size = max(c.Need, n, c.Least); c.Need > max(c.Most, n) {
			m.bounds(v, c, func(format string, args ...any) { limit(c.Most, healthmgr.AtLimit, format, args...) })
		}
		switch retry := m.retry(healthmgr.Scale, c.Name); {
		case c.Size == max(n, c.Least):
		case outOfCPU(v, c):
			limit(n, healthmgr.ClusterFull, "it computes, and its machine has no idle CPU")
		case v.Now.Before(retry):
			limit(n, healthmgr.ExternalBottleneck, "more instances did not help, and are tried again in %v", retry.Sub(v.Now).Round(time.Second))
		case v.Now.Sub(retry) < time.Hour:
			c.Size = max(min(c.Size, 2*n), c.Least) // enough to find out whether the ceiling is still there
		}
	}
	m.throttle(v)
	left := m.fit(v)
	if left == 0 {
		m.throttle(v)
	}
	for i := range v.Components {
		if c := &v.Components[i]; !outOfCPU(v, c) && !v.Now.Before(m.retry(healthmgr.Scale, c.Name)) {
			c.Spare = max(min(c.Most-c.Size, left), 0)
		}
	}
}

// outOfCPU reports whether a component computes, where nothing is reserved and no core is idle.
func outOfCPU(v *healthmgr.View, c *healthmgr.ComponentView) bool {
	const computing, spare = 0.2, 0.2
	return c.CPU > computing && !slices.ContainsFunc(v.Containers, func(k healthmgr.Container) bool {
		return k.Reserved.CPU > 0 || k.Cores == 0 || k.IdleCores > min(spare*k.Cores, 0.5)
	})
}

// throttle keeps components from growing for input that cannot get through another.
func (m *Memory) throttle(v *healthmgr.View) {
	objectives := v.Terms.Objectives
	flow := func(c *healthmgr.ComponentView) float64 { return c.Flow(objectives.CatchUp) }
	passes := slices.Repeat([]float64{1}, len(v.Components)) // the share of each spout's flow
	for i := range v.Components {
		c := &v.Components[i]
		for s, weight := range m.window.components[i].weights {
			if weight > 0 && flow(c) > 0 {
				passes[s] = min(passes[s], c.Reach(c.Size)/flow(c))
			}
		}
	}
	for i := range v.Components {
		c, through := &v.Components[i], 0.0
		for s, weight := range m.window.components[i].weights {
			through += weight * passes[s] * flow(&v.Components[s])
		}
		c.Size = min(c.Size, max(instancesFor(c, max(through/objectives.Utilization, forBurst(v, c))), len(c.Instances), c.Least))
	}
}

// A peak holds the needs that may yet be the greatest of the hold period: each is greater than all after it.
type peak []need

type need struct {
	instances int
	at        time.Time
}

// take adds the present need of a component with n instances. It returns the greatest within the hold period, and
// the time since there was one too great for a scale-down.
func (p *peak) take(v *healthmgr.View, instances, n int) (greatest int, surplus time.Duration) {
	needs, hold := *p, v.HoldPeriod
	for len(needs) > 0 && needs[len(needs)-1].instances <= instances {
		needs = needs[:len(needs)-1]
	}
	needs = append(needs, need{instances, v.Now})
	expired := 0
	for expired < len(needs)-1 && v.Now.Sub(needs[expired].at) >= hold {
		expired++
	}
	*p = slices.Delete(needs, 0, expired)
	surplus = v.Measuring
	for _, past := range *p {
		if float64(n-past.instances) < worthShedding*float64(n)-1e-9 {
			surplus = v.Now.Sub(past.at)
		}
	}
	return (*p)[0].instances, surplus
}
