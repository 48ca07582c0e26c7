package container

import (
	"cmp"
	"context"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// stopTime is how long tasks get to stop. Go cannot kill a goroutine, so after that the process must go.
const stopTime = 2 * time.Second

// An attempt is the container's part in one run of the topology from one checkpoint. A restore replaces it whole,
// connections included.
type attempt struct {
	container *container
	number    int
	ctx       context.Context
	cancel    context.CancelFunc
	streams   *stmgr.Manager
	orders    atomic.Pointer[instance.Orders]

	restoring sync.Mutex
	from      record.Checkpoint
	opened    *checkpoint.Checkpoint

	mu         sync.Mutex
	tasks      []*task
	next       *plan.Physical // being prepared for
	checkpoint uint64         // the last that it has heard of
}

type task struct {
	*instance.Task
	cancel context.CancelFunc
	done   chan struct{}
}

func (t *task) running() bool {
	select {
	case <-t.done:
		return false
	default:
		return true
	}
}

func startAttempt(ctx context.Context, c *container, d wire.Directive, current, next *plan.Physical) *attempt {
	a := &attempt{container: c, number: d.Attempt, from: d.Committed}
	a.ctx, a.cancel = context.WithCancel(ctx)
	a.streams = stmgr.New(stmgr.Config{
		Greeting: c.greeting(d.Attempt), Dial: c.Dial, Timeout: d.Config.Settings("").HeartbeatTimeout, Changed: c.changed.Raise,
		Heard: func(m record.Marker) {
			a.mu.Lock()
			defer a.mu.Unlock()
			a.hear(m)
		},
	})
	// A container that joins while a marker is in flight has no part in it.
	a.orders.Store(&instance.Orders{Plan: current, Marker: d.Marker})
	a.direct(d, next)
	a.mu.Lock()
	defer a.mu.Unlock()
	a.startTasks(current)
	return a
}

func (a *attempt) direct(d wire.Directive, next *plan.Physical) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.streams.Connect(d.Peers)
	orders := *a.orders.Load()
	orders.Revision, orders.Committed, orders.Paused = d.Revision, d.Committed.ID, d.Paused
	orders.Activated, orders.Config = d.Activated, d.Config
	a.publish(&orders)
	a.hear(d.Marker)

	// Peers can bring news of a switch before a directive that still prepares for it.
	current := a.orders.Load().Plan
	if next != nil && next.Epoch <= current.Epoch {
		next = nil
	}
	if next == nil || a.next == nil || a.next.Epoch != next.Epoch {
		for _, t := range a.tasks {
			if t.Plan == a.next { // its change has been dropped
				t.cancel()
			}
		}
		if a.next = next; next != nil {
			a.startTasks(next)
		}
	}
	a.tasks = slices.DeleteFunc(a.tasks, func(t *task) bool {
		s := t.Status()
		dropped := s.Joining && t.Plan != current && t.Plan != a.next
		return !t.running() && (s.Failure == nil || dropped) && s.Captured <= d.Committed.ID
	})
}

// hear passes a marker on to peers and tasks, the first time that the master or a peer tells of it. Peers hear
// before any task can send them the marker itself.
func (a *attempt) hear(m record.Marker) {
	orders := *a.orders.Load()
	if m.ID <= orders.Marker.ID {
		return
	}
	if m.Kind == record.SwitchMarker {
		// The master sends a switch only after every container has reported that it is prepared.
		if a.next == nil || a.next.Epoch != m.Epoch {
			a.container.exit(errReplaced)
			return
		}
		orders.Previous, orders.Plan, a.next = orders.Plan, a.next, nil
	} else {
		a.checkpoint = m.ID
	}
	orders.Marker = m
	a.streams.Announce(m)
	a.publish(&orders)
	a.container.changed.Raise()
}

func (a *attempt) publish(orders *instance.Orders) {
	a.orders.Store(orders)
	for _, t := range a.tasks {
		t.Poke()
	}
}

// startTasks starts those of a plan's tasks that belong here and are new. All are made before any runs, so that
// each finds the others' inboxes.
func (a *attempt) startTasks(p *plan.Physical) {
	c, running := a.container, a.orders.Load().Plan
	if self, ok := p.Container(c.ID); ok && c.Reserved != nil {
		c.Reserved(self.Resources)
	}
	var starts []func()
	for i, placement := range p.Components {
		for _, self := range placement.Tasks {
			if _, old := running.Components[i].Task(self.ID); self.Container != c.ID || old && p != running {
				continue
			}
			metrics := c.registererFor(plan.Instance{Component: placement.Name, Index: self.Index})
			ctx, cancel := context.WithCancel(a.ctx)
			t := &task{cancel: cancel, done: make(chan struct{}), Task: instance.New(instance.Config{
				Program: c.Program, Component: i, Self: self, Plan: p, Restore: a.restore,
				Submission: c.Submission, Attempt: a.number, Folder: c.Topology.Folder(c.Submission),
				Storage: c.Storage, Streams: a.streams, Logger: c.Logger, Secrets: c.Secrets, Metrics: metrics,
				Orders: a.orders.Load, Changed: c.changed.Raise, Stopped: metrics.unregisterAll,
			})}
			a.tasks = append(a.tasks, t)
			starts = append(starts, func() {
				defer c.changed.Raise()
				defer close(t.done)
				defer cancel()
				t.Run(ctx)
			})
		}
	}
	for _, start := range starts {
		go start() // stop waits for each task's done
	}
}

// restore opens the attempt's checkpoint, once for all its tasks.
func (a *attempt) restore(ctx context.Context) (_ *checkpoint.Checkpoint, err error) {
	a.restoring.Lock()
	opened := a.opened
	a.restoring.Unlock()
	if opened != nil || a.from.ID == 0 {
		return opened, nil
	}
	opened, err = checkpoint.Open(ctx, a.container.Storage, a.from.Folder)
	a.restoring.Lock()
	defer a.restoring.Unlock()
	a.opened = cmp.Or(a.opened, opened)
	return opened, err
}

func (a *attempt) snapshot() []*task {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.tasks)
}

func (a *attempt) stop() error {
	a.cancel()
	defer a.streams.Close()
	deadline := time.NewTimer(stopTime)
	defer deadline.Stop()
	for _, t := range a.snapshot() {
		select {
		case <-t.done:
		case <-deadline.C:
			a.container.Logger.Error("an instance does not stop", "instance", t.Name(), "stack", stacks(t.Name()))
			return errStuck
		}
	}
	return nil
}

// stacks gives the stacks of an instance's goroutines.
func stacks(instance string) string {
	var profile strings.Builder
	if err := pprof.Lookup("goroutine").WriteTo(&profile, 1); err != nil {
		return "no stack dump: " + err.Error()
	}
	groups := slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(group string) bool {
		return !strings.Contains(group, `"instance":"`+instance+`"`)
	})
	return strings.Join(groups, "\n\n")
}

func (a *attempt) report(r *wire.Report) {
	a.mu.Lock()
	defer a.mu.Unlock()
	orders := a.orders.Load()
	r.Ready = a.streams.Connected(orders.Plan.IDs())
	r.Passed, r.Ended, r.Settled, r.Broken = orders.Marker.ID, true, true, a.streams.Broken()
	prepared, durable := a.next != nil && a.streams.Connected(a.next.IDs()), true
	for _, t := range a.tasks {
		s := t.Status()
		if s.Joining && t.Plan != orders.Plan {
			if prepared = prepared && (s.Ready || t.Plan != a.next); s.Failure != nil && t.Plan == a.next {
				r.Unprepared, r.Cause = a.next.Epoch, s.Failure
			}
			continue
		}
		r.Failure = cmp.Or(r.Failure, s.Failure)
		r.Storage, r.Publish = cmp.Or(r.Storage, s.StorageError), cmp.Or(r.Publish, s.PublishError)
		if durable = durable && s.Stored == s.Captured; s.Stored == a.checkpoint && a.checkpoint > orders.Committed {
			r.Parts = append(r.Parts, s.Part)
		}
		if _, stays := orders.Plan.Components[t.Component].Task(t.Self.ID); stays {
			r.Ready, r.Revision = r.Ready && s.Ready, min(r.Revision, s.Revision)
			r.Ended, r.Settled = r.Ended && !s.Reading, r.Settled && !s.InFlight
		} else if s.Retired {
			continue
		}
		if s.Passed < orders.Marker.ID {
			r.Passed = min(r.Passed, s.Passed)
			r.Progress += t.Progress()
		}
	}
	if prepared {
		r.Prepared = a.next.Epoch
	}
	if durable && r.Passed >= a.checkpoint {
		r.Durable = a.checkpoint
	} else {
		r.Parts = nil
	}
}
