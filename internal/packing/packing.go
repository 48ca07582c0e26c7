// Package packing owns the placing of instances in containers, at submission and at every change. Its functions
// are pure.
package packing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/egret-stream/egret/internal/plan"
)

// A Size is what a new container offers.
type Size struct {
	plan.Resources
	Instances int `json:"instances"`
}

// OrDefault fills in the fields that are zero.
func (s Size) OrDefault() Size {
	return Size{plan.Resources{CPU: cmp.Or(s.CPU, 1), Memory: cmp.Or(s.Memory, 512<<20)}, cmp.Or(s.Instances, 8)}
}

// A Request describes the packing that is wanted. Its maps are by component, and may be nil.
type Request struct {
	Size      Size
	Algorithm string // plan.RoundRobin, the default, or plan.FirstFitDecreasing

	Parallelism map[string]int            // by default as it is
	Demand      map[string]plan.Resources // of one instance, as measured; by default as declared

	// Containers, if not 0, is how many there will be, however full that makes them. Otherwise there are as
	// many as the instances need, and at least MinContainers where there are instances enough.
	Containers    int
	MinContainers int
	MaxContainers int // 0 for no limit

	Replace     []int // containers whose instances move together to a new one
	Drop        []int // containers whose instances go wherever there is room
	Relieve     []int // containers that shed the instances that exceed their resources
	Consolidate bool  // free the containers whose instances fit into the others

	LastContainer int            // new containers are numbered from here
	Nodes         []string       // the nodes to spread new containers over
	Hosts         map[int]string // the node of each present container
	Avoid         []string       // nodes that get no new container or instance
}

// ErrFull says that the instances need more containers than MaxContainers.
var ErrFull = errors.New("the limit on containers is reached")

// Pack makes a topology's first packing.
func Pack(l *plan.Logical, r Request) (plan.Packing, error) { return Repack(l, plan.Packing{}, r) }

// Repack changes a packing as little as the request allows. A component shrinks by its highest indexes, and other
// instances stay where they are unless their container is replaced, dropped, relieved or freed.
func Repack(l *plan.Logical, old plan.Packing, r Request) (plan.Packing, error) {
	p, err := newPacker(l, old, r)
	if err != nil {
		return plan.Packing{}, err
	}
	p.replace()
	p.relieve()
	if r.Containers > 0 {
		p.packInto(r.Containers)
	} else {
		p.packAsNeeded()
	}
	if n := len(p.bins); n > plan.MaxContainers {
		return plan.Packing{}, fmt.Errorf("the instances need %d containers, and the limit is %d; use larger ones", n, plan.MaxContainers)
	} else if r.MaxContainers > 0 && n > max(r.MaxContainers, len(old.Containers)) {
		return plan.Packing{}, fmt.Errorf("%w: the instances need %d, and %d are allowed", ErrFull, n, r.MaxContainers)
	}
	return p.result(), nil
}

type packer struct {
	Request
	logical *plan.Logical
	bins    []*bin
	loose   []plan.Instance // without a container
	total   int
}

// A bin is a container being filled. A new one has no id yet.
type bin struct {
	plan.Container
	used   plan.Resources
	closed bool // takes no more instances
}

// renew makes the bin a new container with the same instances.
func (b *bin) renew() { b.ID, b.closed = 0, false }

func newPacker(l *plan.Logical, old plan.Packing, r Request) (*packer, error) {
	r.Size = r.Size.OrDefault()
	p := &packer{Request: r, logical: l}
	for name := range r.Parallelism {
		if l.Index(name) < 0 {
			return nil, l.Unknown(name)
		}
	}
	had, want := old.Parallelism(), map[string]int{}
	demand := map[string]plan.Resources{}
	for _, c := range l.Components {
		n, given := r.Parallelism[c.Name]
		if !given {
			n = cmp.Or(had[c.Name], c.Parallelism)
		}
		if err := c.CheckParallelism(n); err != nil {
			return nil, err
		}
		want[c.Name], demand[c.Name] = n, cmp.Or(r.Demand[c.Name], c.Resources)
		p.total += n
		for i := had[c.Name]; i < n; i++ {
			p.loose = append(p.loose, plan.Instance{Component: c.Name, Index: i})
		}
	}
	p.Demand = demand
	if r.Containers < 0 || r.Containers > p.total {
		return nil, fmt.Errorf("%d instances cannot fill %d containers; ask for 1 to %[1]d containers, or for more instances",
			p.total, r.Containers)
	}
	for _, c := range old.Containers {
		b := &bin{Container: c, closed: slices.Contains(r.Avoid, r.Hosts[c.ID])}
		b.Instances = nil
		for _, in := range c.Instances {
			if in.Index < want[in.Component] {
				p.put(b, in)
			}
		}
		p.bins = append(p.bins, b)
		p.LastContainer = max(p.LastContainer, c.ID)
	}
	return p, nil
}

// replace turns the containers to be replaced into new ones with the same instances, and empties those to be dropped.
func (p *packer) replace() {
	for _, b := range slices.Clone(p.bins) {
		if slices.Contains(p.Drop, b.ID) {
			p.loose = append(p.loose, b.Instances...)
			p.remove(b)
		} else if slices.Contains(p.Replace, b.ID) {
			b.renew()
		}
	}
}

// relieve loosens what does not fit, keeping the smallest instances so that few move. One that is too large even
// alone gets a new container of its size.
func (p *packer) relieve() {
	for _, b := range p.bins {
		if !slices.Contains(p.Relieve, b.ID) {
			continue
		}
		instances := slices.SortedStableFunc(slices.Values(b.Instances), p.bySize)
		b.Instances, b.used = nil, plan.Resources{}
		for _, in := range instances {
			if b.used.Plus(p.Demand[in.Component]).Within(b.Resources) {
				p.put(b, in)
			} else {
				p.loose = append(p.loose, in)
			}
		}
	}
}

// result numbers the new containers, and sizes and places them.
func (p *packer) result() plan.Packing {
	onNode := map[string]int{}
	for _, b := range p.bins {
		if b.ID != 0 {
			onNode[cmp.Or(p.Hosts[b.ID], b.Prefer)]++
		}
	}
	nodes := slices.DeleteFunc(slices.Clone(p.Nodes), func(n string) bool { return slices.Contains(p.Avoid, n) })
	var packing plan.Packing
	for _, b := range p.bins {
		if b.ID == 0 {
			p.LastContainer++
			b.ID, b.Avoid, b.Prefer = p.LastContainer, p.Avoid, ""
			b.Resources = plan.Resources{CPU: max(p.Size.CPU, b.used.CPU), Memory: max(p.Size.Memory, b.used.Memory)}
			if len(nodes) > 0 {
				b.Prefer = slices.MinFunc(nodes, func(x, y string) int { return cmp.Compare(onNode[x], onNode[y]) })
				onNode[b.Prefer]++
			}
		}
		slices.SortFunc(b.Instances, func(x, y plan.Instance) int {
			return cmp.Or(cmp.Compare(x.Component, y.Component), cmp.Compare(x.Index, y.Index))
		})
		packing.Containers = append(packing.Containers, b.Container)
	}
	slices.SortFunc(packing.Containers, func(x, y plan.Container) int { return cmp.Compare(x.ID, y.ID) })
	return packing
}
