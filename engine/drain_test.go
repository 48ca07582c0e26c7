package engine

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/scheduler"
)

// signals lets a test send SIGTERM to the latest process of a container.
type signals struct{ leave sync.Map }

func (s *signals) intercept(p *embedded.Process) {
	p.Leave = make(chan struct{})
	s.leave.Store(p.Name, p.Leave)
}

func (s *signals) terminate(containers ...string) {
	for _, name := range containers {
		if leave, ok := s.leave.LoadAndDelete(name); ok {
			close(leave.(chan struct{}))
		}
	}
}

// full is a scheduler that has no room for another container.
type full struct{ scheduler.Scheduler }

func (f full) Update(ctx context.Context, job string, version uint64, containers []scheduler.Container) error {
	present, _ := f.Inspect(ctx, job)
	for _, c := range containers {
		if !slices.ContainsFunc(present.Containers, func(p scheduler.ContainerStatus) bool { return p.Name == c.Name }) {
			return &scheduler.NoRoomError{Container: c.Name, Cause: "all nodes are out of memory"}
		}
	}
	return f.Scheduler.Update(ctx, job, version, containers)
}

func TestSignalledContainersHandOverTheirInstances(t *testing.T) {
	type drain struct {
		signalled []string
		noRoom    bool
		then      []int // the plan's containers
		restores  int
	}
	simulateEach(t, map[string]drain{
		"to a new container":                {signalled: []string{"c1"}, then: []int{2, 3}},
		"all at once":                       {signalled: []string{"c1", "c2"}, then: []int{3, 4}},
		"with the master":                   {signalled: []string{launch.Master, "c2"}, then: []int{1, 3}},
		"to the others if there is no room": {signalled: []string{"c1"}, noRoom: true, then: []int{2}},
		"or by a restore if nobody stays":   {signalled: []string{"c1", "c2"}, noRoom: true, restores: 1},
	}, func(t *testing.T, d drain) {
		top, input := New("drained"), new(feed[int])
		out := addCounter(top, AddSpout(top, "read", input), Parallelism(4))
		var s signals
		r := launchWith(t, top, embedded.Options{Containers: 2, Intercept: func(p *embedded.Process) {
			if s.intercept(p); d.noRoom {
				p.Scheduler = full{p.Scheduler}
			}
		}})
		input.add(upTo(100)...)
		r.checkpoint()
		input.add(upTo(100)...) // which no checkpoint covers
		settle()

		began := time.Now()
		s.terminate(d.signalled...)
		var ids []int
		r.await(func(rec *record.Record) bool {
			if len(rec.Outcomes) == 0 || rec.Change != nil || rec.Phase != record.Running || rec.Restores < d.restores {
				return false
			}
			p, err := r.Plan(r.ctx, rec)
			r.must(err)
			ids = p.IDs()
			// The master may hear of the signals one by one, and make a change for each.
			return d.restores > 0 || !slices.ContainsFunc(d.signalled, func(name string) bool { return slices.Contains(ids, launch.ContainerID(name)) })
		})
		if !slices.Equal(ids, d.then) && d.restores == 0 || time.Since(began) > 5*time.Second {
			t.Errorf("after %v the containers are %v; want %v", time.Since(began), ids, d.then)
		}
		time.Sleep(time.Minute) // for any that were holding on to give up
		input.add(upTo(100)...)
		input.end()
		r.finish(d.restores)
		wantInAnyOrder(t, "the output", out.output(), countsOf(upTo(100), upTo(100), upTo(100))...)
	})
}
