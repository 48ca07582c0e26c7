package plan

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func everyKind() *Logical {
	return &Logical{Components: []Component{
		{Name: "files", Kind: Spout, State: "int64"},
		{Name: "queue", Kind: AckedSpout},
		{Name: "parse", Kind: Bolt},
		{Name: "count", Kind: Bolt, KeyGroups: 32, State: "map[string]int64"},
	}}
}

func drawPacking(t *rapid.T, l *Logical) Packing {
	containers := make([]Container, 4)
	for _, c := range l.Components {
		for index, at := range rapid.SliceOfN(rapid.IntRange(0, 3), 1, 5).Draw(t, c.Name) {
			containers[at].ID = at + 1
			containers[at].Instances = append(containers[at].Instances, Instance{c.Name, index})
		}
	}
	return Packing{slices.DeleteFunc(containers, func(c Container) bool { return c.ID == 0 })}
}

func drawSplits(t *rapid.T) map[string][]string {
	return map[string][]string{"files": rapid.SliceOf(rapid.StringMatching("[a-h]")).Draw(t, "splits")}
}

// drawChange gives a running plan, and one that is to follow it.
func drawChange(t *rapid.T) (l *Logical, current, target *Physical) {
	l = everyKind()
	current = Place(l, drawPacking(t, l), Layout{Splits: drawSplits(t)})
	target = Place(l, drawPacking(t, l), Layout{
		Previous: current, LastTask: current.LastTask(), Splits: drawSplits(t),
		Loads: map[string][]float64{"count": drawLoads(t, 32)},
	})
	return l, current, target
}

func checkPlan(t *rapid.T, l *Logical, p *Physical) {
	seen := map[TaskID]bool{}
	for i, c := range p.Components {
		for j, task := range c.Tasks {
			container, ok := p.Container(task.Container)
			if !ok || seen[task.ID] {
				t.Fatalf("%+v has no container, or an id that is taken", task)
			}
			if seen[task.ID] = true; !task.Leaving &&
				(task.Index != j || !slices.Contains(container.Instances, Instance{c.Name, j})) {
				t.Fatalf("%+v is not where the packing has it", task)
			}
		}
		if len(c.Owners) != l.Components[i].KeyGroups+len(c.Splits) {
			t.Fatalf("%s has %d owners", c.Name, len(c.Owners))
		}
		for shard, owner := range c.Owners {
			if _, ok := c.Task(owner); !ok {
				t.Fatalf("shard %d of %s belongs to task %d, which is not in the plan", shard, c.Name, owner)
			}
		}
	}
}

func TestPlacingKeepsTheTasksThatStayAndTheNumbersOfSplits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, current, target := drawChange(t)
		checkPlan(t, l, current)
		checkPlan(t, l, target)
		for i, to := range target.Components {
			from := current.Components[i]
			for j, task := range to.Tasks {
				stays := j < len(from.Tasks) && from.Tasks[j].Container == task.Container
				if stays && task.ID != from.Tasks[j].ID || !stays && task.ID <= current.LastTask() {
					t.Fatalf("%+v follows %+v", task, from.Tasks)
				}
			}
			if !slices.Equal(to.Splits[:len(from.Splits)], from.Splits) || len(Union(nil, to.Splits)) != len(to.Splits) {
				t.Fatalf("the splits %q have become %q", from.Splits, to.Splits)
			}
		}
	})
}

func TestShardsAreDealtAgainOnlyWhenAsked(t *testing.T) {
	l := &Logical{Components: []Component{{Name: "count", KeyGroups: 4}}}
	packing := Packing{[]Container{{ID: 1, Instances: []Instance{{"count", 0}, {"count", 1}}}}}
	first := Place(l, packing, Layout{})
	layout := Layout{Previous: first, LastTask: 2, Loads: map[string][]float64{"count": {100, 1, 1, 1}}}
	if next := Place(l, packing, layout); !reflect.DeepEqual(next, first) {
		t.Errorf("%v has become %v", first, next)
	}
	layout.Redeal = map[string]bool{"count": true}
	if got, want := Place(l, packing, layout).Components[0].Owners, []TaskID{1, 2, 2, 2}; !slices.Equal(got, want) {
		t.Errorf("the owners are %v; want %v", got, want)
	}
}

func TestStepsReachTheTargetALittleAtATime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, current, target := drawChange(t)
		size := rapid.SampledFrom([]int64{0, 100, StepBytes / 3, StepBytes, 5 * StepBytes})
		sizes := map[string][]int64{"count": rapid.SliceOfN(size, 32, 32).Draw(t, "sizes")}
		for steps, last := 0, false; !last; steps++ {
			if steps > 32 {
				t.Fatal("there are more steps than shards")
			}
			before := fmt.Sprint(current, target)
			var next *Physical
			if next, last = Step(l, current, target, sizes); fmt.Sprint(current, target) != before {
				t.Fatal("Step has changed its arguments")
			}
			checkPlan(t, l, next)
			checkMoves(t, current.Components[3], next.Components[3], target.Components[3], sizes["count"])
			for _, task := range current.Components[1].Staying() {
				if _, ok := next.Components[1].Task(task.ID); !ok {
					t.Fatalf("the acked spout's %+v is dropped with no time to settle", task)
				}
			}
			current = next
		}
		if !reflect.DeepEqual(current, target) {
			t.Fatalf("the steps end at\n%v, and the target is\n%v", current, target)
		}
	})
}

func checkMoves(t *rapid.T, from, to, target Placement, sizes []int64) {
	bytes, shards := map[TaskID]int64{}, map[TaskID]int{}
	for shard, giver := range from.Owners {
		taker := to.Owners[shard]
		if taker != giver && taker != target.Owners[shard] {
			t.Fatalf("shard %d makes a detour", shard)
		}
		if taker == giver || sizes[shard] == 0 {
			continue
		}
		for _, task := range []TaskID{giver, taker} {
			bytes[task] += sizes[shard]
			if shards[task]++; shards[task] > 1 && bytes[task] > StepBytes {
				t.Fatalf("task %d moves %d bytes in %d shards", task, bytes[task], shards[task])
			}
		}
	}
}
