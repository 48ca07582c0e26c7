package autopilot

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/egret-stream/egret/healthmgr"
)

// compareNodes sets each instance's Slowdown. Only instances that are busy for a good part of the time count, as
// the cost of the others is mostly that of waking up.
func (w *componentWindow) compareNodes(c *healthmgr.ComponentView, containers []healthmgr.Container) {
	const (
		telling   = 0.15 // busy
		alike     = 1.1  // costs within this ratio need no closer look
		usualPace = 1.0 / 600
	)
	counts := func(in *healthmgr.InstanceView) bool { return in.Cost > 0 && in.Busy >= telling }
	cheapest, dearest, node, oneNode := 0.0, 0.0, "", true
	for i := range c.Instances {
		in := &c.Instances[i]
		if in.Cost == 0 {
			continue
		}
		if dearest == 0 {
			cheapest, node = in.Cost, containers[in.Container].Node
		}
		cheapest, dearest = min(cheapest, in.Cost), max(dearest, in.Cost)
		oneNode = oneNode && containers[in.Container].Node == node
	}
	if dearest == 0 {
		return
	}
	if c.Busiest >= telling {
		if w.usual == 0 {
			w.usual = w.cost
		}
		w.usual = blend(w.usual, w.cost, usualPace)
	}
	slowdown := func(string) float64 { return 1 }
	if oneNode && w.usual > 0 {
		slowdown = func(string) float64 { return max(w.cost/w.usual, 1) }
	} else if dearest > alike*cheapest {
		slowdown = againstPeers(c, containers)
	}
	for i := range c.Instances {
		if in := &c.Instances[i]; counts(in) {
			in.Slowdown = slowdown(containers[in.Container].Node)
		}
	}
}

// againstPeers compares each node's cost with the median of the other nodes', which a second slow node does not sway.
func againstPeers(c *healthmgr.ComponentView, containers []healthmgr.Container) func(node string) float64 {
	byNode := map[string][]float64{}
	for _, in := range c.Instances {
		if node := containers[in.Container].Node; in.Cost > 0 {
			byNode[node] = append(byNode[node], in.Cost)
		}
	}
	costs, sorted := map[string]float64{}, make([]float64, 0, len(byNode))
	for node, own := range byNode {
		// A node's cheapest instance speaks for it: one that is dear alone has dear keys, not a slow host.
		costs[node] = slices.Min(own)
		sorted = append(sorted, costs[node])
	}
	slices.Sort(sorted)
	return func(node string) float64 {
		i := slices.Index(sorted, costs[node])
		others := slices.Delete(slices.Clone(sorted), i, i+1)
		if len(others) == 0 {
			return 1
		}
		return costs[node] / stat.Quantile(0.5, stat.Empirical, others, nil)
	}
}
