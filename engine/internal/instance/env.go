package instance

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// Env is the runtime as an operator sees it. Except for Wake, it belongs to the task's goroutine.
type Env struct {
	Context context.Context // ends when the task must stop
	Logger  *slog.Logger
	Metrics prometheus.Registerer
	Index   int
	Outputs []*Output // by stream

	// Relay is set in an isolated instance, and takes all that it emits, encoded. The target is an instance, or -1.
	Relay func(stream, target int, tuple []byte)

	// At is the position in its batch of the tuple at hand.
	At         int
	first, end int
	origins    []stmgr.Origin  // by position
	single     [1]stmgr.Origin // backs origins when no batch is at hand
	hashes     []uint64        // by position, if the batch has any
	times      []int64         // by position, if the batch has any
	time       int64           // of what has none
	newest     int64           // the latest that a spout has stamped
	// Watermark is the time that a bolt has reached, in Unix nanoseconds. It never goes back.
	Watermark int64
	// due is raised a millisecond after the task started on its present output, and when it must stop.
	due atomic.Bool

	// Tentative is set while a call may yet be retried or dead-lettered. Its effects must then go through Defer.
	Tentative bool
	effects   []effect

	input   *Hold   // the trees of the tuple at hand, if it has any
	anchors []*Hold // what emitted tuples are anchored to
	sealed  []bool  // by key group: not touched since the last checkpoint
	groups  *groups
	woken   atomic.Bool
	serial  int // of transactions
	task    *Task

	receivers *[]Address // gathers where tuples go, during EmitFor

	// Ended says that the input has, and that the present Flush is the last to follow any.
	Ended bool

	// What the last Setting was made from.
	toldOrders *Orders
	toldPlan   *plan.Physical
}

type effect struct{ commit, undo func() }

// Next moves At to the next tuple to process, if there is one and the task has nothing more urgent to do.
func (e *Env) Next() bool {
	e.At++
	return e.At < e.end && (e.At == e.first || !e.due.Load())
}

// Span gives the tuples of its batch that a bolt is to process. One that does not use Next leaves At after the last
// that it has processed, or at the one that has failed.
func (e *Env) Span() (from, to int) { return e.first, e.end }

// Derive sets At for what is emitted next, which derives from no tuple if i is negative.
func (e *Env) Derive(b *stmgr.Batch, i int) {
	if i < 0 {
		e.aimAt(0)
	} else {
		e.origins, e.times, e.At = b.Origins, b.Times, i
	}
}

// Fail ends the task's attempt. Any goroutine may call it.
func (e *Env) Fail(err error) {
	if e.Context.Err() == nil && e.task.Status().Failure == nil {
		e.task.fail(err)
	}
}

// Settings gives the engine's settings as this component sees them.
func (e *Env) Settings() plan.Settings { return e.task.orders.Config.Settings(e.task.component.Name) }

// LongestMessageTimeout gives the time after which a tuple's trees have timed out, whichever spouts they are from.
func (e *Env) LongestMessageTimeout() (longest time.Duration) {
	for _, name := range e.task.Program.Logical.Names() {
		longest = max(longest, e.task.orders.Config.Settings(name).MessageTimeout)
	}
	return longest
}

// Plan describes the component, and Topology names what it is part of.
func (e *Env) Plan() *plan.Component { return &e.task.component }
func (e *Env) Topology() string      { return e.task.Program.Logical.Name }

// aim makes Next go through tuples from..to of a batch.
func (e *Env) aim(b *stmgr.Batch, from, to int) {
	e.origins, e.hashes, e.times = b.Origins, b.Hashes, b.Times
	e.At, e.first, e.end = from-1, from, to
}

// Hash gives that of the key of the tuple at hand, which must have one.
func (e *Env) Hash() uint64 { return e.hashes[e.At] }

// aimAt sets the origin of what is emitted while no batch is at hand.
func (e *Env) aimAt(o stmgr.Origin) { e.single[0], e.origins, e.times, e.At = o, e.single[:], nil, 0 }

// Sealed reports whether a write to a key group's state must be preceded by Touch or Amend.
func (e *Env) Sealed(group int) bool { return e.sealed[group] }

// Amend makes it safe to write to one key of a sealed group. If a checkpoint has yet to encode the group, setApart is
// called while it cannot. Should that decline, Amend is Touch.
func (e *Env) Amend(group int, setApart func() bool) { e.groups.amend(group, setApart) }

// Touch makes it safe to write to all of a key group's state.
func (e *Env) Touch(group int) {
	if e.sealed[group] {
		e.groups.unseal(group)
	}
}

// Owns reports whether a key group's state is with this task.
func (e *Env) Owns(group int) bool { return e.groups.here[group] }

// Defer registers what to do once a tentative call has succeeded, and what to do if it fails. Either may be nil.
func (e *Env) Defer(commit, undo func()) { e.effects = append(e.effects, effect{commit, undo}) }

// Wake has a spout's idle splits read again at once. Any goroutine may call it.
func (e *Env) Wake() {
	e.woken.Store(true)
	e.task.Poke()
}

// Parallelism gives the number of the component's instances.
func (e *Env) Parallelism() int { return len(e.task.placement().Staying()) }

// Config looks a key up as this component sees it.
func (e *Env) Config(key string) (string, bool) {
	return e.task.orders.Config.Get(e.task.component.Name, key)
}

// NextTransaction gives the parts of a name that no other transaction has had, or will have.
func (e *Env) NextTransaction() (scope string, attempt int, serial string) {
	t := e.task
	e.serial++
	return Scope(t.Submission, t.component.Name), t.Attempt, fmt.Sprintf("t%d-%08d", t.Self.ID, e.serial)
}
