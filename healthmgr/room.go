package healthmgr

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// fit trims the growth to the room that there is, and returns what is left of that. Each instance that fits goes to
// the component that is furthest from its demand.
func (m *Memory) fit(v *View) (left int) {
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
func (m *Memory) slots(v *View) (n int, diagnosis, cause string) {
	type contents struct {
		Resources
		instances int
	}
	var largest Resources
	held, measured := make([]contents, len(v.Containers)), v.Demand(nil)
	for _, c := range v.Components {
		need := c.Declared
		if use, ok := measured[c.Name]; ok {
			need = Resources{use.CPU, max(use.Memory, need.Memory)}
		}
		if c.Size > len(c.Instances) {
			if measured != nil { // with less room than it wants, it stays flat out
				need.CPU = c.CPU * v.Terms.Objectives.Utilization
			}
			largest = Resources{max(largest.CPU, need.CPU), max(largest.Memory, need.Memory)}
		}
		for _, in := range c.Instances {
			h := &held[in.Container]
			h.CPU, h.Memory, h.instances = h.CPU+need.CPU, h.Memory+need.Memory, h.instances+1
		}
	}
	cluster := v.Observation.Cluster
	places := func(size Resources, h contents) int {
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
		if !v.avoids(c.Node) {
			n += places(cmp.Or(c.Reserved, cluster.ContainerSize), held[i])
		}
	}
	per := max(places(cluster.ContainerSize, contents{}), 1) // a new container grows to hold its first instance
	most := cmp.Or(v.Terms.Limits.Containers.Max, Unlimited)
	switch allowed := max(most-len(v.Containers), 0); {
	case v.ContainersPinned():
		return n, AtLimit, "the number of containers is pinned, and they are full"
	case allowed <= v.Room():
		return n + allowed*per, AtLimit, fmt.Sprintf("the policy allows %d containers", most)
	}
	return n + v.Room()*per, ClusterFull, "the cluster has no room for more containers"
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
