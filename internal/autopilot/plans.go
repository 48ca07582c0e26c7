package autopilot

import (
	"cmp"
	"slices"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
)

// LoadMemory is the time, in seconds, over which a shard's measured load fades to 1/e.
const LoadMemory = 5

// Request gives the repacking that an action asks for, and the components whose shards are to be dealt again.
// hosts has the node of each container. The caller adds the size of a container, the algorithm, the last
// container's id and the nodes.
func Request(l *plan.Logical, a healthmgr.Action, hosts map[int]string) (r packing.Request, redeal map[string]bool) {
	r = packing.Request{
		Parallelism: a.Parallelism, Demand: map[string]plan.Resources{},
		Containers: a.Containers, MinContainers: a.MinContainers, MaxContainers: a.MaxContainers,
		Relieve: a.Relieve, Consolidate: a.Consolidate, Hosts: hosts, Avoid: a.Avoid,
	}
	for _, c := range l.Components {
		if measured, ok := a.Demand[c.Name]; ok {
			const leastCPU = 0.01
			r.Demand[c.Name] = plan.Resources{CPU: max(measured.CPU, leastCPU), Memory: max(int64(measured.Memory), c.Resources.Memory)}
		}
	}
	for id, node := range hosts {
		if a.Leave != "" && node == a.Leave {
			r.Replace = append(r.Replace, id)
		}
	}
	redeal = map[string]bool{}
	for _, name := range a.Rebalance {
		redeal[name] = true
	}
	return r, redeal
}

// Shares gives the shares of the busiest shards, for healthmgr.Component.Shards, and which is the busiest. It gives
// an even spread until there are tuples enough to tell a busy shard from chance.
func Shares(loads []float64, shards int) (shares []float64, busiest int) {
	const kept, enough = 32, 100
	total := 0.0
	shares = make([]float64, 0, kept+1)
	for shard, load := range loads {
		if total += load; load > loads[busiest] {
			busiest = shard
		}
		if len(shares) < kept || load > shares[kept-1] {
			at, _ := slices.BinarySearchFunc(shares, load, func(a, b float64) int { return cmp.Compare(b, a) })
			shares = slices.Insert(shares, at, load)[:min(len(shares)+1, kept)]
		}
	}
	if total < enough {
		return []float64{1 / float64(shards)}, busiest
	}
	for i := range shares {
		shares[i] /= total
	}
	return shares, busiest
}
