package e2e

import (
	"maps"
	"path"
	"slices"
	"testing"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
)

// An instance of tally can do 400 records a second at this cost, so that overload needs five.
const (
	tallyCost = "2500us"
	overload  = 1500
)

// awaitHelped waits until the autopilot has answered a diagnosis with an action that helped.
func (top *topology) awaitHelped(diagnosis, action string) {
	top.t.Helper()
	eventually(top.t, diagnosis+" to be helped by "+action, func() error {
		journal := top.journal()
		return unless(slices.ContainsFunc(journal, func(r healthmgr.Record) bool {
			return r.Diagnosis == diagnosis && r.Action == action && r.Outcome == healthmgr.Helped
		}), "the journal is %+v", journal)
	})
}

// awaitAllocations waits until Nomad runs the topology's containers and no others.
func (top *topology) awaitAllocations() (s control.Status, allocations map[string]string) {
	top.t.Helper()
	s = top.await("an allocation for each container", func(s control.Status) bool {
		allocations = top.allocations()
		return s.State == control.Running && s.Waiting == "" && len(allocations) == len(s.Containers)
	})
	return s, allocations
}

// checkKept checks that the containers of the smaller of two moments had the same allocations and processes in both.
func checkKept(t *testing.T, few, many control.Status, fewAllocations, manyAllocations map[string]string) {
	t.Helper()
	if len(few.Containers) >= len(many.Containers) {
		t.Errorf("%+v are not fewer than %+v", few.Containers, many.Containers)
	}
	for group, id := range fewAllocations {
		if manyAllocations[group] != id {
			t.Errorf("%s did not keep its allocation: %v, and %v", group, fewAllocations, manyAllocations)
		}
	}
	for _, c := range few.Containers {
		if !slices.ContainsFunc(many.Containers, func(d control.Container) bool { return d.PID == c.PID }) {
			t.Errorf("container %d did not keep its process: %+v, and %+v", c.ID, few.Containers, many.Containers)
		}
	}
}

func TestAutopilotAddsAndFreesContainersWhileTheOthersKeepTheirAllocations(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedServers(t))
	s.configure("container: {instances: 3}")
	policy := s.policy("objectives: {catch_up: 30s}\nscale_down: {for: 8s}")
	l := startLedger(s, effectivelyOnce(), []string{"--policy", policy}, "--cost", tallyCost)
	small, smallAllocations := l.awaitAllocations()

	l.rate.Store(overload)
	l.awaitHelped(healthmgr.UnderProvisioned, healthmgr.Scale)
	large, largeAllocations := l.awaitAllocations()
	checkKept(t, small, large, smallAllocations, largeAllocations)

	l.rate.Store(calmRate)
	l.await("containers to be freed", func(s control.Status) bool { return len(s.Containers) < len(large.Containers) })
	shrunk, shrunkAllocations := l.awaitAllocations()
	checkKept(t, shrunk, large, shrunkAllocations, largeAllocations)
	l.awaitHelped(healthmgr.OverProvisioned, healthmgr.Scale)

	if end := l.finish(); end.Restores != 0 {
		t.Errorf("there were %d restores, the last for: %v", end.Restores, end.Failure)
	}
	t.Logf("%d, %d and then %d containers", len(workers(small)), len(workers(large)), len(workers(shrunk)))
}

func TestAutopilotLeavesASlowedNode(t *testing.T) {
	t.Parallel()
	l := startLedger(newSite(t, sharedServers(t)), effectivelyOnce(),
		[]string{"--component-parallelism", "tally:6", "--container-number", "3"}, "--cost", tallyCost)
	l.rate.Store(overload)
	before, allocations := l.awaitAllocations()
	l.awaitFlow(workers(before), 5*overload)

	slowed := hostOf(t, before, "tally-0")
	l.set(path.Join(steer.SlowHosts, slowed.Node), "4")
	l.awaitHelped(healthmgr.SlowHost, healthmgr.Reschedule)

	after, moved := l.awaitAllocations()
	for _, c := range workers(after) {
		if c.Node == slowed.Node {
			t.Errorf("container %d is on the slow node %s", c.ID, c.Node)
		}
	}
	if n := after.Components["tally"].Parallelism; n != 6 {
		t.Errorf("tally has %d instances, though 6 are enough", n)
	}
	maps.DeleteFunc(allocations, func(group, id string) bool { return moved[group] == id })
	if len(allocations) != 1 {
		t.Errorf("these allocations have gone, and only that of container %d should have: %v", slowed.ID, allocations)
	}
	if end := l.finish(); end.Restores != 0 {
		t.Errorf("there were %d restores, the last for: %v", end.Restores, end.Failure)
	}
}
