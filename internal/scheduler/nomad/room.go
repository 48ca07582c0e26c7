package nomad

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/scheduler"
)

// coreMHz is what one core costs in Nomad's unit. It is one rate for all nodes, because a group is priced before it
// has a node and must stay the same if it moves. A node with faster cores thus offers more of them, as it can do
// more work. The rate is a server core's usual base clock, so a node is rarely counted far from its real size.
const coreMHz = 2000

const mebibyte = 1 << 20

// megahertz and mebibytes never go below the least that Nomad accepts.
func megahertz(cores float64) int { return int(min(max(math.Round(cores*coreMHz), 1), math.MaxInt32)) }
func mebibytes(bytes int64) int   { return int(min(max((bytes-1)/mebibyte+1, 10), math.MaxInt32)) }

// holders gives, by node id, what each live allocation has been promised.
func (s *Scheduler) holders(ctx context.Context) (map[string][]*api.AllocatedResources, error) {
	allocations, err := get(ctx, s, readJob, func(q *api.QueryOptions) ([]*api.AllocationListStub, *api.QueryMeta, error) {
		q.Namespace = api.AllNamespacesNamespace
		q.Params = map[string]string{"resources": "true", "task_states": "false"}
		return s.client.Allocations().List(q)
	})
	holders := make(map[string][]*api.AllocatedResources)
	for _, a := range allocations {
		if !ended(a) && a.AllocatedResources != nil {
			holders[a.NodeID] = append(holders[a.NodeID], a.AllocatedResources)
		}
	}
	return holders, err
}

func free(node *api.NodeListStub, holders []*api.AllocatedResources) *scheduler.Resources {
	mhz, mib := node.NodeResources.Cpu.CpuShares, node.NodeResources.Memory.MemoryMB
	if reserved := node.ReservedResources; reserved != nil {
		mhz -= int64(reserved.Cpu.CpuShares)
		mib -= int64(reserved.Memory.MemoryMB)
	}
	for _, holder := range holders {
		for _, task := range holder.Tasks {
			mhz -= task.Cpu.CpuShares
			mib -= task.Memory.MemoryMB
		}
	}
	return &scheduler.Resources{CPU: float64(max(mhz, 0)) / coreMHz, Memory: max(mib, 0) * mebibyte}
}

// noRoom returns a *scheduler.NoRoomError for the first of the groups that Nomad failed to place, or nil.
func noRoom(job *api.Job, groups []*api.TaskGroup, failures map[string]*api.AllocationMetric) error {
	for _, group := range groups {
		if failure := failures[*group.Name]; failure != nil {
			return &scheduler.NoRoomError{Container: *group.Name, Cause: cause(job, group.Tasks[0], failure)}
		}
	}
	return nil
}

// cause says why each node was passed over.
func cause(job *api.Job, task *api.Task, failure *api.AllocationMetric) string {
	if failure.NodesEvaluated == 0 {
		where := "the datacenters " + strings.Join(job.Datacenters, ", ")
		if job.NodePool != nil && *job.NodePool != "" {
			where += " and the node pool " + *job.NodePool
		}
		return "no node is ready and eligible in " + where
	}
	counts := make(map[string]int) // by what the nodes are
	for dimension, n := range failure.DimensionExhausted {
		switch dimension {
		case "cpu":
			counts[fmt.Sprintf("out of CPU (it needs %g cores)", float64(*task.Resources.CPU)/coreMHz)] += n
		case "memory":
			counts[fmt.Sprintf("out of memory (it needs %d MiB)", *task.Resources.MemoryMB)] += n
		default:
			counts["out of "+dimension] += n
		}
	}
	for constraint, n := range failure.ConstraintFiltered {
		switch {
		case strings.HasPrefix(constraint, nodeName+" != "):
			counts["to be avoided"] += n
		case strings.Contains(constraint, kernelAttribute), strings.Contains(constraint, archAttribute):
			counts[fmt.Sprintf("ruled out by %q (is the cluster's platform right?)", constraint)] += n
		case constraint == "missing drivers":
			counts["without a healthy "+task.Driver+" driver"] += n
		default:
			counts[fmt.Sprintf("ruled out by %q", constraint)] += n
		}
	}
	var reasons []string
	for _, what := range slices.Sorted(maps.Keys(counts)) {
		reasons = append(reasons, nodesAre(counts[what], failure.NodesEvaluated)+" "+what)
	}
	for _, quota := range failure.QuotaExhausted {
		reasons = append(reasons, "the namespace's quota is used up: "+quota)
	}
	return strings.Join(reasons, ", and ")
}

func nodesAre(n, total int) string {
	switch {
	case total == 1:
		return "the only node is"
	case n == total:
		return fmt.Sprintf("all %d nodes are", n)
	case n == 1:
		return "1 node is"
	default:
		return fmt.Sprintf("%d nodes are", n)
	}
}
