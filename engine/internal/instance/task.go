package instance

import (
	"context"
	"errors"
	"log/slog"
	"runtime/pprof"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/secret"
	"github.com/egret-stream/egret/internal/storage"
)

// flushAfter is how long a busy task lets its output wait.
const flushAfter = time.Millisecond

// Config sets up a Task.
type Config struct {
	Program   *Program
	Component int
	Self      plan.Task
	// Plan is the first that has the task. If it is not yet the one that runs, the task waits for the switch to
	// it. Otherwise the task loads its shards from Restore, which gives nil if there is no checkpoint.
	Plan    *plan.Physical
	Restore func(context.Context) (*checkpoint.Checkpoint, error)

	Submission string
	Attempt    int
	Folder     record.Folder
	Storage    storage.Storage
	Streams    *stmgr.Manager
	Logger     *slog.Logger
	Secrets    secret.Filter
	Metrics    prometheus.Registerer

	// Orders gives the container's present orders. Changed is called when the task's Status has changed.
	Orders  func() *Orders
	Changed func()
	// Stopped is called when the task's work is over. Run may go on, to store its part of a checkpoint.
	Stopped func()
}

// Orders are what a container wants of its tasks. They are replaced whole, and never edited.
type Orders struct {
	Revision       int
	Plan, Previous *plan.Physical // after Marker and, if that is a switch, before it
	Marker         record.Marker
	Committed      uint64
	Paused         bool
	Activated      time.Time
	Config         plan.Config
}

// Status is how far a task has come.
type Status struct {
	Revision int // of the orders that it follows
	Ready    bool
	Joining  bool   // it waits for the switch that makes it part of the plan, or for its shards
	Retired  bool   // it has passed the switch that drops it
	Passed   uint64 // the last marker that it has acted on, and received all shards for
	Captured uint64 // the last checkpoint that it has taken part in
	Stored   uint64 // the last for which Part is durable
	Part     checkpoint.Part
	Reading  bool // it is a spout with input left
	InFlight bool // it is a leaving spout with tuples to settle

	StorageError, PublishError string
	Failure                    *record.Failure
}

// A Task is one instance, for as long as it stays in one container and one attempt.
type Task struct {
	Config
	component  plan.Component
	definition *Definition
	inbox      *stmgr.Inbox
	meter      *meter
	background sync.WaitGroup

	// These belong to the goroutine in Run.
	ctx      context.Context
	env      *Env
	out      *outputs
	operator Operator
	driver   driver
	orders   *Orders
	plan     *plan.Physical
	mail     stmgr.Mail
	spare    [1]*Hold
	marker   uint64               // the last that it acted on
	awaited  map[plan.TaskID]bool // those whose handoff has yet to come
	heldFrom time.Time            // when it first held something back for the present marker
	joining  bool
	retired  bool
	nextTick time.Time // zero if none is coming
	alarm    *time.Timer
	armed    bool

	mu     sync.Mutex
	status Status
}

// A driver feeds one kind of operator, and keeps its shards.
type driver interface {
	// start is called once the task is part of the running plan, with the checkpoint to load, if any.
	start(from *checkpoint.Checkpoint) error
	// work does a little, and reports whether there was anything to do. If not, it may name a time to try again.
	work() (busy bool, retry time.Time, err error)
	// drain finishes what has been begun, before a marker. If that is the last, time ends too.
	drain(last bool) error
	// watermark gives what the task can promise of event time, unless it cannot say at present.
	watermark() (w stmgr.Watermark, ok bool, err error)
	// capture marks the shards that have changed since a marker, and gives the transactions to be published.
	capture(since uint64) ([]*capture, []checkpoint.Transaction, error)
	// release gives up a shard, and returns its state, or nil if it has none.
	release(shard int) []byte
	// switched is called when the task has changed its plan, and may add to the handoffs that it will send.
	switched(previous *plan.Physical, handoff func(to plan.TaskID) *stmgr.Handoff) error
	// adopt takes over what another task has handed off.
	adopt(h stmgr.Handoff, shards []int) error
	stop()
}

// New makes a task that can be sent to, and does nothing until Run.
func New(config Config) *Task {
	t := &Task{
		Config:     config,
		component:  config.Program.Logical.Components[config.Component],
		definition: config.Program.Components[config.Component],
		inbox:      config.Streams.Register(config.Self.ID),
		orders:     config.Orders(),
		plan:       config.Plan,
	}
	t.marker, t.joining = t.orders.Marker.ID, t.plan != t.orders.Plan
	t.status = Status{Joining: t.joining, Passed: t.marker, Reading: t.component.IsSpout()}
	t.Logger = t.Logger.With("instance", t.Name())
	t.meter = newMeter(t)
	return t
}

// Name is the instance's name, such as "count-3".
func (t *Task) Name() string {
	return plan.Instance{Component: t.component.Name, Index: t.Self.Index}.String()
}

// Poke makes the task look at its orders.
func (t *Task) Poke() { t.inbox.Wake.Raise() }

// Status may be called from any goroutine.
func (t *Task) Status() Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.status
}

func (t *Task) report(change func(*Status)) {
	t.mu.Lock()
	change(&t.status)
	t.status.StorageError, t.status.PublishError = t.Secrets.Hide(t.status.StorageError), t.Secrets.Hide(t.status.PublishError)
	t.mu.Unlock()
	t.Changed()
}

// Run works until ctx ends, the task fails, or a switch retires it and its last checkpoint is stored.
func (t *Task) Run(ctx context.Context) {
	defer func() {
		// Tuples for a task that is gone would break their connection, and the master might hear of that first.
		if t.Status().Failure == nil {
			t.Streams.Release(t.Self.ID)
		}
	}()
	defer t.meter.enter(idle)
	running, stop := context.WithCancel(WithActivation(ctx, func() time.Time { return t.Orders().Activated }))
	defer t.background.Wait()
	defer stop()
	pprof.Do(running, pprof.Labels("instance", t.Name()), func(ctx context.Context) {
		t.ctx = ctx
		t.env = &Env{Context: ctx, Logger: t.Logger, Metrics: t.Metrics, Index: t.Self.Index, Watermark: stmgr.Unknown, task: t}
		t.env.aimAt(0)
		t.alarm = time.AfterFunc(flushAfter, func() { t.env.due.Store(true) })
		defer t.alarm.Stop()
		defer context.AfterFunc(ctx, func() { t.env.due.Store(true) })()
		if err := Guard(t.run); err != nil && ctx.Err() == nil {
			if e, ok := t.operator.(Explainer); ok {
				err = e.Explain(err)
			}
			t.fail(err)
		}
		t.Stopped()
		t.close()
		for s := t.Status(); t.retired && s.Stored < s.Captured && ctx.Err() == nil; s = t.Status() {
			t.wait(idle, time.Time{})
		}
	})
}

func (t *Task) run() error {
	if err := t.open(); err != nil {
		return err
	}
	t.report(func(s *Status) { s.Ready = true })
	for !t.retired {
		if !t.armed {
			t.rearm()
		}
		busy, retry, err := t.step()
		if err != nil {
			return err
		}
		if busy && !t.env.due.Load() {
			continue
		}
		t.alarm.Stop()
		t.armed = false
		t.env.due.Store(false)
		if err := errors.Join(t.ctx.Err(), t.tick(false)); err != nil {
			return err
		}
		tellAt, err := t.tellTime(false)
		if err != nil {
			return err
		}
		t.out.flush()
		t.meter.account(0, nil)
		if !busy {
			t.wait(t.waitingState(), earlier(earlier(retry, tellAt), t.nextTick))
		}
	}
	return nil
}

// rearm gives the task's output another millisecond.
func (t *Task) rearm() {
	t.armed = true
	t.env.due.Store(t.ctx.Err() != nil)
	t.alarm.Reset(flushAfter)
}

func (t *Task) open() (err error) {
	t.out = newOutputs(t)
	t.env.Outputs = t.out.streams
	if t.operator, err = t.definition.Open(t.env); err != nil {
		return err
	}
	switch t.component.Kind {
	case plan.Spout:
		t.driver = newSpoutDriver(t)
	case plan.AckedSpout:
		t.driver = newAckedDriver(t)
	default:
		t.driver = newBoltDriver(t)
	}
	if t.joining {
		return nil
	}
	var from *checkpoint.Checkpoint
	if err := t.persist(func() (err error) { from, err = t.Restore(t.ctx); return err }); err != nil {
		return err
	}
	t.out.route(t.plan)
	return t.start(from)
}

func (t *Task) start(from *checkpoint.Checkpoint) error {
	if t.definition.Tick > 0 {
		t.nextTick = time.Now().Add(t.definition.Tick)
	}
	return t.driver.start(from)
}

// step takes in what has arrived and does one piece of work.
func (t *Task) step() (busy bool, retry time.Time, err error) {
	t.inbox.Take(&t.mail)
	if t.orders = t.Orders(); t.orders.Revision != t.Status().Revision {
		t.report(func(s *Status) { s.Revision = t.orders.Revision })
	}
	// A task without input, which a joining one still is, takes its markers from its orders.
	m := t.orders.Marker
	if m.ID > t.marker && (t.joining && m.Kind == record.SwitchMarker && m.Epoch == t.plan.Epoch || !t.joining && t.component.IsSpout()) {
		return true, time.Time{}, t.act()
	}
	if t.joining {
		return false, time.Time{}, nil
	}
	if err := t.receiveHandoffs(); err != nil {
		return false, time.Time{}, err
	}
	if attendant, ok := t.operator.(Attendant); ok {
		if err := attendant.Attend(); err != nil {
			return false, time.Time{}, err
		}
	}
	return t.driver.work()
}

// tick calls the operator's Tick if it is due, or for the last time.
func (t *Task) tick(last bool) error {
	if t.nextTick.IsZero() || t.retired { // nothing may follow a task's last marker
		return nil
	}
	now := time.Now()
	if last {
		t.nextTick = time.Time{}
	} else if now.Before(t.nextTick) {
		return nil
	} else if t.nextTick = t.nextTick.Add(t.definition.Tick); t.nextTick.Before(now) {
		t.nextTick = now.Add(t.definition.Tick)
	}
	t.env.aimAt(0)
	return t.operator.Tick()
}

func (t *Task) waitingState() state {
	if t.heldFrom.IsZero() {
		return idle
	}
	return aligning
}

// wait sleeps until the task is poked, mail arrives, or a time that may be zero for never.
func (t *Task) wait(s state, until time.Time) {
	t.meter.enter(s)
	defer t.meter.enter(busy)
	var timeout <-chan time.Time
	if !until.IsZero() {
		timer := time.NewTimer(time.Until(until))
		defer timer.Stop()
		timeout = timer.C
	}
	select {
	case <-t.inbox.Wake:
	case <-timeout:
	case <-t.ctx.Done():
	}
}

// block waits, inside an emit, until some channel has gained credit. If the task must stop, it unwinds the user's
// code, so that nothing can follow the tuple that was not sent.
func (t *Task) block() {
	t.out.flush()
	t.meter.enter(blocked)
	defer t.meter.enter(busy)
	select {
	case <-t.inbox.Credited:
	case <-t.ctx.Done():
		panic(refusal{t.ctx.Err()})
	}
}

func (t *Task) close() {
	err := Guard(func() error {
		if t.driver != nil {
			t.driver.stop()
		}
		return nil
	})
	if t.operator != nil {
		err = errors.Join(err, Guard(t.operator.Close))
	}
	if err != nil {
		t.Logger.Warn("closing failed", "error", err)
	}
}

func (t *Task) placement() plan.Placement { return t.plan.Components[t.Component] }

// earlier gives the earlier of two times, either of which may be zero for never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
