package autopilot

import (
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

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
