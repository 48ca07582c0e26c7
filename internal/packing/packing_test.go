package packing

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/egret-stream/egret/internal/plan"
)

// A cluster is a random topology as it was first packed, with each container on the node that it prefers.
type cluster struct {
	logical *plan.Logical
	packing plan.Packing
	request Request // asks for no change
}

func drawCluster(t *rapid.T) cluster {
	c := cluster{logical: &plan.Logical{Name: "random"}}
	for i := range rapid.IntRange(1, 4).Draw(t, "components") {
		c.logical.Components = append(c.logical.Components, plan.Component{
			Name: fmt.Sprint("part", i), Parallelism: rapid.IntRange(1, 9).Draw(t, "parallelism"), Resources: drawDemand(t),
		})
	}
	c.request = Request{
		Size:      Size{Instances: rapid.IntRange(0, 6).Draw(t, "instances")}.OrDefault(),
		Algorithm: rapid.SampledFrom([]string{plan.RoundRobin, plan.FirstFitDecreasing}).Draw(t, "algorithm"),
		Nodes:     []string{"n1", "n2", "n3"},
		Hosts:     map[int]string{},
	}
	c.packing = c.repack(t, c.request)
	for _, k := range c.packing.Containers {
		c.request.Hosts[k.ID] = k.Prefer
	}
	return c
}

func drawDemand(t *rapid.T) plan.Resources {
	return plan.Resources{
		CPU:    rapid.SampledFrom([]float64{0.1, 0.1, 0.25, 0.6, 1, 2.5}).Draw(t, "cores"),
		Memory: rapid.SampledFrom([]int64{32, 32, 100, 300, 900}).Draw(t, "MiB") << 20,
	}
}

func (c cluster) drawResize(t *rapid.T) Request {
	r := c.request
	r.Parallelism = rapid.MapOf(rapid.SampledFrom(c.logical.Names()), rapid.IntRange(1, 12)).Draw(t, "sizes")
	return r
}

func (c cluster) drawContainers(t *rapid.T) []int {
	return rapid.SliceOfNDistinct(rapid.SampledFrom(c.packing.IDs()), 1, -1, rapid.ID).Draw(t, "containers")
}

func (c cluster) wanted(r Request) (sizes map[string]int, total int) {
	sizes = map[string]int{}
	for _, component := range c.logical.Components {
		sizes[component.Name] = component.Parallelism
	}
	maps.Copy(sizes, c.packing.Parallelism())
	maps.Copy(sizes, r.Parallelism)
	for _, n := range sizes {
		total += n
	}
	return sizes, total
}

func (c cluster) used(r Request, instances ...plan.Instance) (sum plan.Resources) {
	for _, in := range instances {
		demand, measured := r.Demand[in.Component]
		if !measured {
			demand = c.logical.Components[c.logical.Index(in.Component)].Resources
		}
		sum = sum.Plus(demand)
	}
	return sum
}

// repack checks what must hold of every packing.
func (c cluster) repack(t *rapid.T, r Request) plan.Packing {
	before := fmt.Sprint(c.packing)
	p, err := Repack(c.logical, c.packing, r)
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("from %v\nto   %v", c.packing, p)
	if again, _ := Repack(c.logical, c.packing, r); !reflect.DeepEqual(p, again) || fmt.Sprint(c.packing) != before {
		t.Fatal("Repack is not pure")
	}
	sizes, total := c.wanted(r)
	placed, last := 0, 0
	for _, k := range p.Containers {
		placed += len(k.Instances)
		old, kept := c.packing.Container(k.ID)
		switch {
		case k.ID <= last || len(k.Instances) == 0:
			t.Fatalf("container %d is out of order, or empty", k.ID)
		case kept && (old.Resources != k.Resources || old.Prefer != k.Prefer):
			t.Fatalf("container %d has changed its size or its place", k.ID)
		case !kept && k.ID <= slices.Max(append(c.packing.IDs(), r.LastContainer)):
			t.Fatalf("the id %d is used again", k.ID)
		case !kept && !c.used(r, k.Instances...).Within(k.Resources):
			t.Fatalf("the new container %d is too small", k.ID)
		case r.Containers == 0 && gains(old, k) &&
			(len(k.Instances) > r.Size.Instances || !c.used(r, k.Instances...).Within(k.Resources)):
			t.Fatalf("container %d has been given more than it has room for", k.ID)
		}
		last = k.ID
	}
	if placed != total || len(homes(p)) != total || !maps.Equal(p.Parallelism(), sizes) {
		t.Fatalf("not every instance of %v is there exactly once", sizes)
	}
	return p
}

func gains(old, now plan.Container) bool {
	return slices.ContainsFunc(now.Instances, func(in plan.Instance) bool { return !slices.Contains(old.Instances, in) })
}

func homes(p plan.Packing) map[plan.Instance]int {
	at := map[plan.Instance]int{}
	for _, k := range p.Containers {
		for _, in := range k.Instances {
			at[in] = k.ID
		}
	}
	return at
}

func (c cluster) checkMovesOnlyFrom(t *rapid.T, p plan.Packing, containers ...int) {
	now := homes(p)
	for in, was := range homes(c.packing) {
		if is, stays := now[in]; stays && is != was && !slices.Contains(containers, was) {
			t.Fatalf("%v has moved from container %d to %d for no reason", in, was, is)
		}
	}
}

func TestRepackingWithNoRequestChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		if !reflect.DeepEqual(c.repack(t, c.request), c.packing) {
			t.Fatal("the packing has changed")
		}
	})
}

func TestResizingMovesNoInstance(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		for range 3 {
			r := c.drawResize(t)
			r.LastContainer = rapid.IntRange(0, 50).Draw(t, "last")
			p := c.repack(t, r)
			c.checkMovesOnlyFrom(t, p)
			c.packing = p
		}
	})
}

func TestAnyPackingCanBeRepackedOneInstanceUpOrDown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		first := c.request
		_, total := c.wanted(first)
		first.Containers = rapid.IntRange(0, total).Draw(t, "containers") // which may well overfill them
		c.packing = plan.Packing{}
		c.packing = c.repack(t, first)
		for _, component := range c.logical.Components {
			for _, n := range []int{max(component.Parallelism-1, 1), component.Parallelism + 1} {
				r := c.request
				r.Parallelism = map[string]int{component.Name: n}
				p := c.repack(t, r)
				if c.checkMovesOnlyFrom(t, p); len(p.Containers) > len(c.packing.Containers)+1 {
					t.Fatal("one instance has opened several containers")
				}
			}
		}
	})
}

func TestReplacedContainersMoveWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		r := c.request
		r.Replace = c.drawContainers(t)
		p := c.repack(t, r)
		c.checkMovesOnlyFrom(t, p, r.Replace...)
		for _, id := range r.Replace {
			old, _ := c.packing.Container(id)
			heir, _ := p.Container(homes(p)[old.Instances[0]])
			if heir.ID == id || !slices.Equal(heir.Instances, old.Instances) {
				t.Fatalf("container %d has become %v", id, heir)
			}
		}
	})
}

func TestDroppedContainersAreGone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		r := c.request
		r.Drop = c.drawContainers(t)
		survivors := len(c.packing.Containers) - len(r.Drop)
		if rapid.Bool().Draw(t, "to the survivors") {
			r.Containers = survivors
		}
		p := c.repack(t, r)
		c.checkMovesOnlyFrom(t, p, r.Drop...)
		for _, id := range p.IDs() {
			if _, old := c.packing.Container(id); slices.Contains(r.Drop, id) || r.Containers > 0 && !old {
				t.Fatalf("there is a container %d", id)
			}
		}
	})
}

func TestRelievedContainersShedOnlyWhatDoesNotFit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		r := c.request
		r.Relieve = []int{rapid.SampledFrom(c.packing.IDs()).Draw(t, "container")}
		r.Demand = rapid.MapOf(rapid.SampledFrom(c.logical.Names()), rapid.Custom(drawDemand)).Draw(t, "measured")
		p := c.repack(t, r)
		c.checkMovesOnlyFrom(t, p, r.Relieve...)
		old, _ := c.packing.Container(r.Relieve[0])
		now, _ := p.Container(old.ID)
		used := c.used(r, now.Instances...)
		if !used.Within(old.Resources) {
			t.Fatalf("container %d is still too full", old.ID)
		}
		for _, in := range old.Instances {
			if !slices.Contains(now.Instances, in) && used.Plus(c.used(r, in)).Within(old.Resources) {
				t.Fatalf("%v has left container %d, which has room for it", in, old.ID)
			}
		}
	})
}

func TestConsolidatingMovesOnlyOutOfContainersThatItFrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		c.packing = c.repack(t, c.drawResize(t))
		r := c.request
		r.Consolidate, r.MinContainers = true, rapid.IntRange(0, len(c.packing.Containers)).Draw(t, "least")
		p := c.repack(t, r)
		freed := slices.DeleteFunc(c.packing.IDs(), func(id int) bool { return slices.Contains(p.IDs(), id) })
		c.checkMovesOnlyFrom(t, p, freed...)
		if n := len(p.Containers); n != len(c.packing.Containers)-len(freed) || n < r.MinContainers {
			t.Fatalf("freeing %v has left %d containers", freed, n)
		}
		if c.packing = p; !reflect.DeepEqual(c.repack(t, r), p) {
			t.Fatal("a second pass frees more")
		}
	})
}

func TestAvoidedNodesGetNothingNew(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		r := c.drawResize(t)
		_, total := c.wanted(r)
		r.Avoid, r.Consolidate = []string{"n1"}, rapid.Bool().Draw(t, "consolidate")
		r.Containers = rapid.OneOf(rapid.Just(0), rapid.IntRange(1, total)).Draw(t, "containers")
		r.MinContainers = rapid.IntRange(0, 8).Draw(t, "least")
		for _, k := range c.repack(t, r).Containers {
			old, kept := c.packing.Container(k.ID)
			if kept && r.Hosts[k.ID] == "n1" && gains(old, k) || !kept && (k.Prefer == "n1" || !slices.Equal(k.Avoid, r.Avoid)) {
				t.Fatalf("container %d brings work to the avoided node", k.ID)
			}
		}
	})
}

func TestAFixedNumberOfContainersIsFilledEvenly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		r := c.drawResize(t)
		_, total := c.wanted(r)
		r.Containers = rapid.IntRange(1, total).Draw(t, "containers")
		var counts []int
		for _, k := range c.repack(t, r).Containers {
			counts = append(counts, len(k.Instances))
		}
		if len(counts) != r.Containers || len(counts) != len(c.packing.Containers) && slices.Max(counts)-slices.Min(counts) > 1 {
			t.Fatalf("%d containers were asked for, and they hold %v instances", r.Containers, counts)
		}
	})
}

func TestLimitsOnContainersHold(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := drawCluster(t)
		r := c.drawResize(t)
		_, total := c.wanted(r)
		r.MinContainers = rapid.IntRange(0, 12).Draw(t, "least")
		needed := len(c.repack(t, r).Containers)
		if needed < min(r.MinContainers, total) {
			t.Fatalf("there are only %d containers", needed)
		}
		r.MaxContainers = rapid.IntRange(1, 12).Draw(t, "most")
		_, err := Repack(c.logical, c.packing, r)
		if errors.Is(err, ErrFull) != (needed > max(r.MaxContainers, len(c.packing.Containers))) {
			t.Fatalf("%d containers are needed, and the error is %v", needed, err)
		}
	})
}

func twoParts(a, b int) *plan.Logical {
	small := plan.Resources{CPU: 0.1, Memory: 32 << 20}
	return &plan.Logical{Name: "demo", Components: []plan.Component{
		{Name: "split", Parallelism: a, Resources: small}, {Name: "count", Parallelism: b, Resources: small, KeyGroups: 4096},
	}}
}

func describe(p plan.Packing) string {
	var parts []string
	for _, k := range p.Containers {
		parts = append(parts, fmt.Sprint(k.Prefer, k.Instances))
	}
	return strings.Join(parts, " ")
}

func TestRoundRobinSpreadsAndFirstFitFills(t *testing.T) {
	for algorithm, want := range map[string]string{
		plan.RoundRobin:         "[count-0 count-2 split-0] [count-1 count-3 split-1]",
		plan.FirstFitDecreasing: "[count-0 count-1 split-0 split-1] [count-2 count-3]",
	} {
		p, err := Pack(twoParts(2, 4), Request{Size: Size{Instances: 4}, Algorithm: algorithm})
		if got := describe(p); err != nil || got != want {
			t.Errorf("%s gives %s, %v; want %s", algorithm, got, err, want)
		}
	}
}

func TestNewContainersPreferTheEmptiestNode(t *testing.T) {
	p, err := Pack(twoParts(2, 2), Request{Containers: 4, Nodes: []string{"x", "y", "z"}})
	if got, want := describe(p), "x[split-0] y[split-1] z[count-0] x[count-1]"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestConsolidatingFreesWhatAScaleDownHasThinned(t *testing.T) {
	l := twoParts(8, 16)
	p, err := Pack(l, Request{})
	if err != nil || len(p.Containers) != 3 {
		t.Fatalf("got %s, %v; want 3 containers", describe(p), err)
	}
	p, err = Repack(l, p, Request{Parallelism: map[string]int{"split": 3, "count": 5}, Consolidate: true})
	if err != nil || len(p.Containers) != 1 {
		t.Errorf("got %s, %v; want 1 container", describe(p), err)
	}
}

func TestImpossibleRequestsAreRefusedByName(t *testing.T) {
	for want, r := range map[string]Request{
		`no component "cuont"; did you mean "count"`:          {Parallelism: map[string]int{"cuont": 2}},
		"count cannot have 0 instances":                       {Parallelism: map[string]int{"count": 0}},
		"split cannot have 4097 instances; the limit is 4096": {Parallelism: map[string]int{"split": 4097}},
		"2 instances cannot fill 3 containers":                {Containers: 3},
		"the instances need 2, and 1 are allowed":             {Size: Size{Instances: 1}, MaxContainers: 1},
		"the instances need 2049 containers, and the limit is 2048;": {
			Size: Size{Instances: 1}, Parallelism: map[string]int{"count": 2048}, Algorithm: plan.FirstFitDecreasing,
		},
	} {
		if _, err := Pack(twoParts(1, 1), r); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}
