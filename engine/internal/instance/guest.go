package instance

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
)

// A Guest is the runtime of an operator that is isolated in a process. The real task stays in the container, and
// tells the guest what the operator may ask of its Env. Each stream has one route, which leads nowhere: the engine
// sends what is emitted to the container.
type Guest struct {
	*Env
	activated atomic.Pointer[time.Time]
}

// An Identity is all that a guest must know of its task.
type Identity struct {
	Submission string
	Attempt    int
	Self       plan.Task
}

// Identity gives the task's.
func (e *Env) Identity() Identity { return Identity{e.task.Submission, e.task.Attempt, e.task.Self} }

// NewGuest makes the guest of one of a program's components.
func NewGuest(ctx context.Context, p *Program, component int, id Identity, metrics prometheus.Registerer) *Guest {
	t := &Task{
		Config:    Config{Program: p, Component: component, Self: id.Self, Submission: id.Submission, Attempt: id.Attempt},
		component: p.Logical.Components[component], definition: p.Components[component],
		inbox: &stmgr.Inbox{Wake: wire.NewSignal()}, out: &outputs{acks: map[plan.TaskID][]stmgr.Ack{}},
		plan: &plan.Physical{Components: make([]plan.Placement, len(p.Components))},
	}
	t.meter = newMeter(t)
	g, groups := new(Guest), t.component.KeyGroups
	g.Env = &Env{
		Context: WithActivation(ctx, func() time.Time { return *g.activated.Load() }),
		Logger:  slog.Default(), Metrics: metrics, Index: id.Self.Index, Watermark: stmgr.Unknown, task: t,
		sealed: make([]bool, groups), groups: everyGroup(groups),
	}
	for range t.component.Outputs {
		g.Outputs = append(g.Outputs, &Output{Routes: []*Route{{}}})
	}
	t.env = g.Env
	g.aimAt(0)
	return g
}

func everyGroup(n int) *groups { return &groups{here: slices.Repeat([]bool{true}, n)} }

// A Setting is what an operator can ask of its Env that changes as the topology runs.
type Setting struct {
	Config      plan.Config // as the component sees it
	Parallelism int
	Paused      bool
	Activated   time.Time
	Instances   []int // of each stream's first subscriber
}

// Setting gives the task's, unless it is the same as at the last call.
func (e *Env) Setting() (s Setting, changed bool) {
	t := e.task
	if e.toldOrders == t.orders && e.toldPlan == t.plan {
		return s, false
	}
	e.toldOrders, e.toldPlan = t.orders, t.plan
	s = Setting{t.orders.Config.For(t.component.Name), e.Parallelism(), t.orders.Paused, t.orders.Activated, make([]int, len(e.Outputs))}
	for i, output := range e.Outputs {
		if len(output.Routes) > 0 {
			s.Instances[i] = len(t.plan.Components[output.Routes[0].to].Staying())
		}
	}
	return s, true
}

// Follow takes on the task's setting.
func (g *Guest) Follow(s Setting) {
	g.activated.Store(&s.Activated)
	g.task.orders = &Orders{Config: s.Config}
	g.task.plan.Components[g.task.Component].Tasks = make([]plan.Task, s.Parallelism)
	for i, n := range s.Instances {
		g.Outputs[i].Routes[0].staying = n
	}
}

// SetTime takes on the task's time.
func (g *Guest) SetTime(present, watermark int64) { g.time, g.Watermark = present, watermark }

// Try calls f. If the call is tentative, its effects are undone if it fails.
func (g *Guest) Try(tentative bool, f func() error) error {
	g.Tentative = tentative
	err := Guard(f)
	g.Tentative = false
	return errors.Join(err, Guard(func() error { g.conclude(err == nil); return nil }))
}

// Process has a bolt handle a batch, which is one tuple if that has an id or is tentative. After an error, at is
// the tuple's position.
func (g *Guest) Process(bolt Bolt, b *stmgr.Batch, id int64, tentative bool) (at int, err error) {
	input := g.task.begin()
	defer g.task.end()
	defer g.aimAt(0)
	if id != 0 {
		input.trees = append(input.trees, stmgr.Ack{Root: uint64(id)})
	}
	g.aim(b, 0, b.Len())
	err = g.Try(tentative, func() error {
		defer func() { at, g.At = g.At, 0 }() // deferred emits derive from the one tuple
		return bolt.Process(b)
	})
	if err == nil && !input.kept {
		input.Settle(false)
	}
	return at, err
}

// AppendAnchors appends the ids of the tuples that an emit is now anchored to.
func (g *Guest) AppendAnchors(ids []int64) []int64 {
	for _, h := range g.anchors {
		if h.Tracked() {
			ids = append(ids, int64(h.trees[0].Root))
		}
	}
	return ids
}

// Settled gives the tuples that have been acked or failed since the last call, with their ids as roots.
func (g *Guest) Settled() []stmgr.Ack {
	defer clear(g.task.out.acks)
	return g.task.out.acks[0]
}

// TakeLate counts the tuples that have been late since the last call.
func (g *Guest) TakeLate() (n uint64) {
	g.task.meter.count(func(s *wire.TaskStats) { n, s.Late = s.Late, 0 })
	return n
}
