package plan

import (
	"cmp"
	"slices"
)

// StepBytes is about how much state one task sends or receives in one step of a change. It bounds the pause.
const StepBytes = 256 << 10

// Step gives the next plan on the way from current to target, and whether it is the last. Its Epoch is left to the
// caller. The first step starts all of target's tasks. Each moves StepBytes for a task, or one shard, by the sizes
// given for each component, and drops the tasks that it empties.
//
// An acked spout's task is first marked as leaving, and dropped by a later step, which the caller holds back until
// the task's tuples are settled.
func Step(l *Logical, current, target *Physical, sizes map[string][]int64) (next *Physical, last bool) {
	next, last = &Physical{Components: make([]Placement, len(l.Components))}, true
	for i, c := range l.Components {
		from, to := current.Components[i], target.Components[i]
		step := to
		step.Owners = moveSome(from.Owners, to.Owners, sizes[c.Name])
		step.Tasks = slices.Clip(to.Tasks)
		for _, t := range from.Tasks {
			if _, stays := to.Task(t.ID); stays {
				continue
			}
			if slices.Contains(step.Owners, t.ID) || c.Kind == AckedSpout && !t.Leaving {
				t.Leaving = true
				step.Tasks = append(step.Tasks, t)
			}
		}
		last = last && len(step.Tasks) == len(to.Tasks) && slices.Equal(step.Owners, to.Owners)
		next.Components[i] = step
	}
	next.Packing = withLeaving(target.Packing, current.Packing, next.Components)
	return next, last
}

func moveSome(from, to []TaskID, sizes []int64) []TaskID {
	owners := slices.Clone(to)
	moved := map[TaskID]int64{}
	for shard, giver := range from {
		taker := to[shard]
		if giver == taker || shard >= len(sizes) || sizes[shard] == 0 {
			continue
		}
		size := sizes[shard]
		if busiest := max(moved[giver], moved[taker]); busiest > 0 && busiest+size > StepBytes {
			owners[shard] = giver
			continue
		}
		moved[giver] += size
		moved[taker] += size
	}
	return owners
}

// withLeaving adds to target those of current's containers that still hold leaving tasks. Such tasks are no longer
// instances of the packing.
func withLeaving(target, current Packing, components []Placement) Packing {
	p := Packing{Containers: slices.Clone(target.Containers)}
	for _, c := range components {
		for _, t := range c.Tasks[len(c.Staying()):] {
			if _, has := p.Container(t.Container); !has {
				container, _ := current.Container(t.Container)
				container.Instances = nil
				p.Containers = append(p.Containers, container)
			}
		}
	}
	slices.SortFunc(p.Containers, func(a, b Container) int { return cmp.Compare(a.ID, b.ID) })
	return p
}
