package plan

import (
	"slices"
	"strconv"
)

// Packing says which instances run in which container.
type Packing struct {
	Containers []Container `json:"containers"` // by id
}

// A Container is one worker process. Its size and place are fixed for life: to change them is to add another.
type Container struct {
	ID        int        `json:"id"` // from 1, and never reused; 0 stands for the master
	Resources Resources  `json:"resources"`
	Prefer    string     `json:"prefer,omitempty"` // a node
	Avoid     []string   `json:"avoid,omitempty"`  // nodes
	Instances []Instance `json:"instances"`
}

// Name is the container's name in the scheduler's job.
func (c Container) Name() string { return "c" + strconv.Itoa(c.ID) }

// An Instance is one of a component's n copies, which are numbered from 0 to n-1.
type Instance struct {
	Component string `json:"component"`
	Index     int    `json:"index"`
}

func (i Instance) String() string { return i.Component + "-" + strconv.Itoa(i.Index) }

// Parallelism counts each component's instances.
func (p Packing) Parallelism() map[string]int {
	counts := map[string]int{}
	for _, c := range p.Containers {
		for _, in := range c.Instances {
			counts[in.Component] = max(counts[in.Component], in.Index+1)
		}
	}
	return counts
}

// IDs lists the containers.
func (p Packing) IDs() []int {
	ids := make([]int, len(p.Containers))
	for i, c := range p.Containers {
		ids[i] = c.ID
	}
	return ids
}

// Container finds a container by its id.
func (p Packing) Container(id int) (Container, bool) {
	i := slices.IndexFunc(p.Containers, func(c Container) bool { return c.ID == id })
	if i < 0 {
		return Container{}, false
	}
	return p.Containers[i], true
}
