package plan

import (
	"cmp"
	"slices"
)

// Physical is what containers run: a packing in which each instance is a task and each shard has an owner.
type Physical struct {
	Epoch int `json:"epoch"` // names this plan among the topology's; later plans have higher ones
	Packing
	Components []Placement `json:"components"` // in the logical plan's order
}

// A Placement is one component's part of a physical plan.
type Placement struct {
	Name   string   `json:"name"`
	Tasks  []Task   `json:"tasks"`            // by index, and then the leaving ones
	Owners []TaskID `json:"owners,omitempty"` // by key group, or by split
	Splits []string `json:"splits,omitempty"` // only ever appended to, so that a split's number lasts

	Complete bool `json:"complete,omitempty"` // Splits has all that there will be
	// Starts holds the positions, where the source has chosen any, of the splits that it had at first.
	Starts map[string][]byte `json:"starts,omitempty"`
}

// A TaskID is never reused within a topology.
type TaskID int32

// A Task is an instance in one container. An instance that moves keeps its index, and becomes a new task.
type Task struct {
	ID        TaskID `json:"id"`
	Index     int    `json:"index"`
	Container int    `json:"container"`
	// Leaving marks a task that a change has yet to empty. It receives the tuples of its shards and broadcasts,
	// and nothing else.
	Leaving bool `json:"leaving,omitempty"`
}

// Staying gives the tasks that are not leaving, by index.
func (p Placement) Staying() []Task {
	if n := slices.IndexFunc(p.Tasks, func(t Task) bool { return t.Leaving }); n >= 0 {
		return p.Tasks[:n]
	}
	return p.Tasks
}

// Task finds a task by its id.
func (p Placement) Task(id TaskID) (Task, bool) {
	i := slices.IndexFunc(p.Tasks, func(t Task) bool { return t.ID == id })
	if i < 0 {
		return Task{}, false
	}
	return p.Tasks[i], true
}

// LastTask gives the highest task id in the plan.
func (p *Physical) LastTask() TaskID {
	var last TaskID
	for _, c := range p.Components {
		for _, t := range c.Tasks {
			last = max(last, t.ID)
		}
	}
	return last
}

// A Layout is what Place needs to know besides the packing. Its maps are by component, and may be nil.
type Layout struct {
	Previous *Physical                    // nil for the first plan
	LastTask TaskID                       // new tasks are numbered from here
	Splits   map[string][]string          // splits that the spouts have, new or not
	Complete map[string]bool              // Splits has all that there will be
	Starts   map[string]map[string][]byte // by split; they count only for a spout that has had no splits
	Loads    map[string][]float64         // the recent tuples of each shard
	Redeal   map[string]bool              // even out these components' shards, although their size stays
}

// Place turns a packing into a physical plan, whose Epoch is left to the caller. Instances that stay in their
// container keep their tasks, and shards keep their owners unless their component is resized or dealt again.
func Place(l *Logical, packing Packing, layout Layout) *Physical {
	p := &Physical{Packing: packing, Components: make([]Placement, len(l.Components))}
	last := layout.LastTask
	for i, c := range l.Components {
		var old Placement
		if layout.Previous != nil {
			old = layout.Previous.Components[i]
		}
		next := Placement{Name: c.Name, Tasks: packing.tasks(c.Name), Splits: Union(old.Splits, layout.Splits[c.Name])}
		if next.Complete, next.Starts = old.Complete || layout.Complete[c.Name], old.Starts; len(old.Splits) == 0 {
			next.Starts = layout.Starts[c.Name]
		}
		staying := old.Staying()
		for j := range next.Tasks {
			if j < len(staying) && staying[j].Container == next.Tasks[j].Container {
				next.Tasks[j].ID = staying[j].ID
			} else {
				last++
				next.Tasks[j].ID = last
			}
		}
		shards := c.KeyGroups + len(next.Splits)
		owners := old.ownerIndexes(shards)
		if layout.Redeal[c.Name] || len(staying) != len(next.Tasks) || len(old.Owners) != shards ||
			slices.ContainsFunc(owners, func(index int) bool { return index >= len(next.Tasks) }) {
			owners = Deal(owners, layout.Loads[c.Name], len(next.Tasks))
		}
		for _, index := range owners {
			next.Owners = append(next.Owners, next.Tasks[index].ID)
		}
		p.Components[i] = next
	}
	return p
}

// tasks lists a component's instances by index, without ids.
func (p Packing) tasks(component string) []Task {
	var tasks []Task
	for _, c := range p.Containers {
		for _, in := range c.Instances {
			if in.Component == component {
				tasks = append(tasks, Task{Index: in.Index, Container: c.ID})
			}
		}
	}
	slices.SortFunc(tasks, func(a, b Task) int { return cmp.Compare(a.Index, b.Index) })
	return tasks
}

// ownerIndexes gives the index of the instance that owns each of n shards, or -1 for a new shard.
func (p Placement) ownerIndexes(n int) []int {
	index := make(map[TaskID]int, len(p.Tasks))
	for _, t := range p.Tasks {
		index[t.ID] = t.Index
	}
	owners := slices.Repeat([]int{-1}, n)
	for shard, id := range p.Owners {
		owners[shard] = index[id]
	}
	return owners
}

// Union appends to known those of found that it lacks.
func Union(known, found []string) []string {
	if len(found) == 0 {
		return known
	}
	has := make(map[string]bool, len(known))
	for _, s := range known {
		has[s] = true
	}
	all := slices.Clip(known)
	for _, s := range found {
		if !has[s] {
			has[s], all = true, append(all, s)
		}
	}
	return all
}
