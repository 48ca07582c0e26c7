package nomad

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/scheduler"
)

// A Candidate is one of Nomad's nodes, with the first reason, if any, why it cannot take containers.
type Candidate struct {
	scheduler.Node
	Platform string // GOOS/GOARCH; empty if the node is out of scope or unavailable
	Version  string // of its Nomad
	Obstacle Obstacle
}

// An Obstacle completes the words "the node is".
type Obstacle string

// The obstacles, in the order in which they are looked for.
const (
	OutOfScope    Obstacle = "in another datacenter or node pool"
	Unavailable   Obstacle = "down, draining or ineligible"
	RuledOut      Obstacle = "ruled out by the constraints"
	WrongPlatform Obstacle = "of another platform"
	NoDriver      Obstacle = "without the driver"
)

// Nodes implements [scheduler.Scheduler]. A core is 2,000 of Nomad's MHz, here and in a container's resources.
// Free does not count the jobs of namespaces that the token cannot read.
func (s *Scheduler) Nodes(ctx context.Context) ([]scheduler.Node, error) {
	candidates, err := s.Candidates(ctx)
	var nodes []scheduler.Node
	for _, c := range candidates {
		if c.Obstacle == "" {
			nodes = append(nodes, c.Node)
		}
	}
	return nodes, err
}

// Candidates lists all of the region's nodes, by name.
func (s *Scheduler) Candidates(ctx context.Context) ([]Candidate, error) {
	stubs, err := s.nodeStubs(ctx)
	if err != nil {
		return nil, err
	}
	holders, err := s.holders(ctx)
	if err != nil {
		return nil, err
	}
	s.details.keepOnly(stubs)
	candidates := make([]Candidate, len(stubs))
	for i, stub := range stubs {
		if candidates[i], err = s.judge(ctx, stub); err != nil {
			return nil, err
		}
		if candidates[i].Obstacle == "" {
			candidates[i].Free = free(stub, holders[stub.ID])
		}
	}
	slices.SortFunc(candidates, func(a, b Candidate) int { return strings.Compare(a.Name, b.Name) })
	return candidates, nil
}

func (s *Scheduler) nodeStubs(ctx context.Context) ([]*api.NodeListStub, error) {
	return get(ctx, s, readNodes, func(q *api.QueryOptions) ([]*api.NodeListStub, *api.QueryMeta, error) {
		q.Params = map[string]string{"resources": "true"}
		return s.client.Nodes().List(q)
	})
}

func (s *Scheduler) judge(ctx context.Context, stub *api.NodeListStub) (Candidate, error) {
	c := Candidate{Node: scheduler.Node{Name: stub.Name}, Version: stub.Version}
	if !s.inScope(stub) {
		c.Obstacle = OutOfScope
		return c, nil
	}
	if stub.Status != api.NodeStatusReady || stub.SchedulingEligibility != api.NodeSchedulingEligible || stub.Drain ||
		stub.NodeResources == nil {
		c.Obstacle = Unavailable
		return c, nil
	}
	node, err := s.node(ctx, stub)
	if err != nil {
		return c, err
	}
	c.Platform = node.Attributes["kernel.name"] + "/" + node.Attributes["cpu.arch"]
	switch driver := stub.Drivers[s.config.Driver]; {
	case slices.ContainsFunc(s.config.Constraints, func(c Constraint) bool { return !c.holds(node) }):
		c.Obstacle = RuledOut
	case s.config.Platform != "" && c.Platform != s.config.Platform:
		c.Obstacle = WrongPlatform
	case driver == nil || !driver.Healthy:
		c.Obstacle = NoDriver
	}
	return c, nil
}

func (s *Scheduler) inScope(node *api.NodeListStub) bool {
	pool := cmp.Or(s.config.NodePool, api.NodePoolDefault)
	return (pool == api.NodePoolAll || pool == cmp.Or(node.NodePool, api.NodePoolDefault)) &&
		slices.ContainsFunc(s.config.Datacenters, func(pattern string) bool {
			matches, _ := path.Match(pattern, node.Datacenter)
			return matches
		})
}

// node gives a node with its attributes, which the list leaves out.
func (s *Scheduler) node(ctx context.Context, stub *api.NodeListStub) (*api.Node, error) {
	if node := s.details.get(stub.ID); node != nil && node.ModifyIndex >= stub.ModifyIndex {
		return node, nil
	}
	node, err := get(ctx, s, readNodes, func(q *api.QueryOptions) (*api.Node, *api.QueryMeta, error) {
		return s.client.Nodes().Info(stub.ID, q)
	})
	if err == nil {
		s.details.put(node)
	}
	return node, err
}

// A nodeCache spares a master, which lists the nodes every few seconds, a request for each of them.
type nodeCache struct {
	mu   sync.Mutex
	byID map[string]*api.Node
}

func (c *nodeCache) get(id string) *api.Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID[id]
}

func (c *nodeCache) put(node *api.Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.byID[node.ID] = node
}

func (c *nodeCache) keepOnly(stubs []*api.NodeListStub) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := make(map[string]*api.Node, len(stubs))
	for _, stub := range stubs {
		kept[stub.ID] = c.byID[stub.ID]
	}
	c.byID = kept
}
