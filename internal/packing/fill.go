package packing

import (
	"cmp"
	"slices"

	"github.com/egret-stream/egret/internal/plan"
)

// packAsNeeded places the loose instances, opening as few containers as they fit into.
func (p *packer) packAsNeeded() {
	p.sortLoose()
	// First fit tells how many containers are needed. Round robin then tries to spread over that many.
	trial := p.clone()
	trial.fill(plan.FirstFitDecreasing)
	if p.Algorithm != plan.FirstFitDecreasing {
		for len(p.bins) < len(trial.bins) {
			p.open()
		}
		p.fill(plan.RoundRobin)
	}
	if len(p.loose) > 0 || len(p.bins) > len(trial.bins) {
		*p = *trial
	}
	p.dropEmpty()
	least := min(max(p.MinContainers, 1), p.total)
	for p.Consolidate && len(p.bins) > least && p.freeOne() {
	}
	if len(p.bins) < least {
		p.packInto(least)
	}
}

// packInto ends with exactly n containers, evenly filled if their number changes. It overfills them only if the
// request has fixed their number.
func (p *packer) packInto(n int) {
	resized := len(p.bins) != n
	p.bins = slices.DeleteFunc(p.bins, func(b *bin) bool { return b.closed && len(b.Instances) == 0 })
	for len(p.bins) > n {
		b := p.emptiestFirst()[0]
		p.loose = append(p.loose, b.Instances...)
		p.remove(b)
	}
	for len(p.bins) < n {
		p.open()
	}
	p.sortLoose()
	for _, in := range p.loose {
		b := p.choose(plan.RoundRobin, in)
		if b == nil {
			if b = p.emptiestOpen(); b == nil {
				b = p.emptiestFirst()[0]
				b.renew()
			}
		}
		p.put(b, in)
	}
	p.loose = nil
	for {
		to, from := p.emptiestOpen(), p.emptiestFirst()[n-1]
		if to == nil || len(to.Instances) > 0 && (!resized || len(from.Instances)-len(to.Instances) < 2) {
			return
		}
		// Move an instance of the component that is most unevenly shared between the two.
		surplus := map[string]int{}
		for _, in := range from.Instances {
			surplus[in.Component]++
		}
		for _, in := range to.Instances {
			surplus[in.Component]--
		}
		in := slices.MaxFunc(from.Instances, func(a, b plan.Instance) int {
			return cmp.Or(cmp.Compare(surplus[a.Component], surplus[b.Component]), cmp.Compare(a.Index, b.Index))
		})
		if p.Containers == 0 && !p.fits(to, in) {
			to.closed = true
			continue
		}
		p.put(to, p.take(from, slices.Index(from.Instances, in)))
	}
}

// fill places the loose instances in order, and opens a container whenever one fits nowhere.
func (p *packer) fill(algorithm string) {
	for _, in := range p.loose {
		b := p.choose(algorithm, in)
		if b == nil {
			b = p.open()
		}
		p.put(b, in)
	}
	p.loose = nil
}

// choose picks a container with room for an instance, or nil. Round robin picks the one with the fewest of its
// component, so that a component has peers on other nodes to be compared with.
func (p *packer) choose(algorithm string, in plan.Instance) *bin {
	var best *bin
	for _, b := range p.bins {
		switch {
		case !p.fits(b, in):
		case algorithm == plan.FirstFitDecreasing:
			return b
		case best == nil, cmp.Or(
			cmp.Compare(b.count(in.Component), best.count(in.Component)),
			cmp.Compare(len(b.Instances), len(best.Instances))) < 0:
			best = b
		}
	}
	return best
}

// fits reports whether b has room for in. A new container grows to hold its first instance, however large.
func (p *packer) fits(b *bin, in plan.Instance) bool {
	if b.closed || len(b.Instances) >= p.Size.Instances {
		return false
	}
	return b.ID == 0 && len(b.Instances) == 0 || b.used.Plus(p.Demand[in.Component]).Within(b.Resources)
}

// freeOne empties one container into the others, if any can be.
func (p *packer) freeOne() bool {
	for _, b := range p.emptiestFirst() {
		trial := p.clone()
		trial.remove(trial.bins[slices.Index(p.bins, b)])
		trial.loose = slices.Clone(b.Instances)
		trial.sortLoose()
		if trial.fill(p.Algorithm); len(trial.bins) < len(p.bins) {
			*p = *trial
			return true
		}
	}
	return false
}

// sortLoose puts the largest instances first.
func (p *packer) sortLoose() {
	slices.SortStableFunc(p.loose, func(a, b plan.Instance) int { return p.bySize(b, a) })
}

// bySize compares instances by their greater share of a container.
func (p *packer) bySize(a, b plan.Instance) int {
	share := func(in plan.Instance) float64 {
		d := p.Demand[in.Component]
		return max(d.CPU/p.Size.CPU, float64(d.Memory)/float64(p.Size.Memory))
	}
	return cmp.Compare(share(a), share(b))
}

// emptiestFirst orders the containers by their instances, and the newest first among equals.
func (p *packer) emptiestFirst() []*bin {
	order := slices.Clone(p.bins)
	slices.Reverse(order)
	slices.SortStableFunc(order, func(a, b *bin) int { return cmp.Compare(len(a.Instances), len(b.Instances)) })
	return order
}

// emptiestOpen gives the emptiest container that takes instances, or nil.
func (p *packer) emptiestOpen() *bin {
	for _, b := range p.emptiestFirst() {
		if !b.closed {
			return b
		}
	}
	return nil
}

func (p *packer) open() *bin {
	b := &bin{Container: plan.Container{Resources: p.Size.Resources}}
	p.bins = append(p.bins, b)
	return b
}

func (p *packer) remove(b *bin) {
	p.bins = slices.DeleteFunc(p.bins, func(other *bin) bool { return other == b })
}

func (p *packer) dropEmpty() {
	p.bins = slices.DeleteFunc(p.bins, func(b *bin) bool { return len(b.Instances) == 0 })
}

func (p *packer) put(b *bin, in plan.Instance) {
	b.Instances = append(b.Instances, in)
	b.used = b.used.Plus(p.Demand[in.Component])
}

func (p *packer) take(b *bin, i int) plan.Instance {
	in := b.Instances[i]
	b.Instances = slices.Delete(b.Instances, i, i+1)
	d := p.Demand[in.Component]
	b.used = plan.Resources{CPU: b.used.CPU - d.CPU, Memory: b.used.Memory - d.Memory}
	return in
}

func (p *packer) clone() *packer {
	q := *p
	q.bins = make([]*bin, len(p.bins))
	for i, b := range p.bins {
		copied := *b
		copied.Instances = slices.Clone(b.Instances)
		q.bins[i] = &copied
	}
	return &q
}

func (b *bin) count(component string) int {
	n := 0
	for _, in := range b.Instances {
		if in.Component == component {
			n++
		}
	}
	return n
}
