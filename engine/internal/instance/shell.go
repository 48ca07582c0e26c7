package instance

import (
	"slices"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// This file has what only the operators of multilang shells need. They name other instances, and emit for tuples that
// are no longer at hand.

// An Address names an instance by its component's position in the plan, and its index.
type Address struct{ Component, Index int }

// Plans gives those that the task follows at present.
func (e *Env) Plans() (*plan.Logical, *plan.Physical) { return e.task.Program.Logical, e.task.plan }

// Paused reports whether the topology is deactivated.
func (e *Env) Paused() bool { return e.task.orders.Paused }

// Sender gives the instance that a batch is from.
func (e *Env) Sender(b *stmgr.Batch) Address {
	from := e.task.Program.Logical.Index(e.task.component.Inputs[b.Input].From)
	task, _ := e.task.plan.Components[from].Task(b.From)
	return Address{from, task.Index}
}

// Input gives the trees of the tuple at hand, without taking charge of it.
func (e *Env) Input() *Hold { return e.input }

// A Cause is what a tuple passes on to those that derive from it.
type Cause struct {
	origin stmgr.Origin
	time   int64
}

// Cause gives that of the tuple at hand.
func (e *Env) Cause() Cause { return Cause{e.origins[e.At], e.Time()} }

// NotBefore moves a cause's time forward, if need be.
func (c Cause) NotBefore(time int64) Cause { return Cause{c.origin, max(c.time, time)} }

// EmitFor calls emit with a cause and anchors in place of those at hand, and gives the instances that its tuples have
// gone to. In a tentative call they have yet to go anywhere.
func (e *Env) EmitFor(c Cause, anchors []*Hold, emit func()) (receivers []Address) {
	origins, single, times, at, present := e.origins, e.single, e.times, e.At, e.time
	before := e.Anchor(append(anchors, nil)) // with any anchor, each tuple passes through Lane.Complete
	defer func() {
		e.origins, e.single, e.times, e.At, e.time, e.anchors, e.receivers = origins, single, times, at, present, before, nil
	}()
	e.aimAt(c.origin)
	e.time, e.receivers = c.time, &receivers
	emit()
	return receivers
}

func (l *Lane) address() Address {
	r := l.route
	return Address{r.to, r.out.task.plan.Components[r.to].Tasks[slices.Index(r.lanes, l)].Index}
}

// SendOutput sends all that has been emitted, for an operator that is about to wait.
func (e *Env) SendOutput() { e.task.out.flush() }

// Idle calls f, and counts its time as idle.
func (e *Env) Idle(f func()) {
	e.task.meter.enter(idle)
	defer e.task.meter.enter(busy)
	f()
}
