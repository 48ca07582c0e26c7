package autopilot

import (
	"cmp"
	"fmt"
	"math"

	"github.com/egret-stream/egret/healthmgr"
)

// fit trims the growth to the room that there is, and returns what is left of that. Each instance that fits goes to
// the component that is furthest from its demand.
func (m *Memory) fit(v *healthmgr.View) (left int) {
	room, diagnosis, cause := m.slots(v)
	sizes, wanted := make([]int, len(v.Components)), 0
	for i, c := range v.Components {
		sizes[i], wanted = len(c.Instances), wanted+c.Size-len(c.Instances)
	}
	if wanted <= room {
		return room - wanted
	}
	for range room {
		neediest, lowest := 0, math.Inf(1)
		for i := range v.Components {
			c := &v.Components[i]
			served := c.CapacityAt(sizes[i]) / c.Demand
			if sizes[i] < c.Least {
				served = 0
			}
			if sizes[i] < c.Size && !(served >= lowest) {
				neediest, lowest = i, served
			}
		}
		sizes[neediest]++
	}
	for i := range v.Components {
		if c := &v.Components[i]; sizes[i] < c.Size {
			c.Size, c.Limit, c.Cause = sizes[i], diagnosis, cause
		}
	}
	return 0
}

// slots counts the instances that could be added, and says what bounds that. It takes each to be as large as the
// largest that is wanted, so that the packer will find room for them all.
func (m *Memory) slots(v *healthmgr.View) (n int, diagnosis, cause string) {
	type contents struct {
		healthmgr.Resources
		instances int
	}
	var largest healthmgr.Resources
	held, measured := make([]contents, len(v.Containers)), v.Demand(nil)
	for _, c := range v.Components {
		need := c.Declared
		if use, ok := measured[c.Name]; ok {
			need = healthmgr.Resources{CPU: use.CPU, Memory: max(use.Memory, need.Memory)}
		}
		if c.Size > len(c.Instances) {
			if measured != nil { // with less room than it wants, it stays flat out
				need.CPU = c.CPU * v.Terms.Objectives.Utilization
			}
			largest = healthmgr.Resources{CPU: max(largest.CPU, need.CPU), Memory: max(largest.Memory, need.Memory)}
		}
		for _, in := range c.Instances {
			h := &held[in.Container]
			h.CPU, h.Memory, h.instances = h.CPU+need.CPU, h.Memory+need.Memory, h.instances+1
		}
	}
	cluster := v.Observation.Cluster
	places := func(size healthmgr.Resources, h contents) int {
		n := float64(cluster.InstancesPerContainer - h.instances)
		if size.CPU > 0 && largest.CPU > 0 {
			n = min(n, (size.CPU-h.CPU)/largest.CPU)
		}
		if size.Memory > 0 && largest.Memory > 0 {
			n = min(n, (size.Memory-h.Memory)/largest.Memory)
		}
		return max(int(n+1e-9), 0)
	}
	for i, c := range v.Containers {
		if !m.avoids(v, c.Node) {
			n += places(cmp.Or(c.Reserved, cluster.ContainerSize), held[i])
		}
	}
	per := max(places(cluster.ContainerSize, contents{}), 1) // a new container grows to hold its first instance
	most := cmp.Or(v.Terms.Limits.Containers.Max, healthmgr.Unlimited)
	switch allowed := max(most-len(v.Containers), 0); {
	case v.ContainersPinned:
		return n, healthmgr.AtLimit, "the number of containers is pinned, and they are full"
	case allowed <= v.Room():
		return n + allowed*per, healthmgr.AtLimit, fmt.Sprintf("the policy allows %d containers", most)
	}
	return n + v.Room()*per, healthmgr.ClusterFull, "the cluster has no room for more containers"
}
