package instance

import (
	"fmt"
	"slices"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// An Output is one stream that a task emits on.
type Output struct {
	Routes  []*Route // one for each input that subscribes to it
	Emitted uint64
}

// A Route leads from a stream to one input of one bolt. Its methods give a lane that has room for a tuple, and
// wait for credit if need be.
type Route struct {
	Component string // the bolt
	Input     int

	to       int // the bolt's position in the plan
	grouping plan.Grouping
	pool     *stmgr.Pool
	lanes    []*Lane // by the bolt's tasks: its instances in order, and then the leaving ones
	staying  int
	byGroup  []*Lane
	shuffled []*Lane // those that Any chooses from
	turn     int
	out      *outputs
}

// A Lane gathers one route's tuples for one task. It opens a batch only when its channel has credit, so sending
// the batch never has to wait, and nor does a marker that must follow it.
type Lane struct {
	Batch *stmgr.Batch // nil between batches

	room, space int  // tuples and bytes at which the batch leaves
	listed      bool // in outputs.open
	channel     *stmgr.Channel
	route       *Route
	env         *Env
}

// ByKey gives the lane to the owner of a key.
func (r *Route) ByKey(hash uint64) *Lane {
	l := r.byGroup[plan.KeyGroup(hash, len(r.byGroup))]
	if l.Batch == nil {
		l.await()
	}
	l.Batch.Hashes = append(l.Batch.Hashes, hash)
	return l
}

// Any gives the next lane in turn, passing over those without credit, so that a slow instance gets less.
func (r *Route) Any() *Lane {
	for {
		for range r.shuffled {
			if r.turn++; r.turn >= len(r.shuffled) {
				r.turn = 0
			}
			if l := r.shuffled[r.turn]; l.Batch != nil || l.open() {
				return l
			}
		}
		r.out.task.block()
	}
}

// To gives the lane to the i-th of Tasks.
func (r *Route) To(i int) *Lane {
	l := r.lanes[i]
	if l.Batch == nil {
		l.await()
	}
	return l
}

// Instances counts the bolt's instances.
func (r *Route) Instances() int { return r.staying }

// Tasks counts the receivers of a broadcast, which are the instances and any leaving tasks.
func (r *Route) Tasks() int { return len(r.lanes) }

// Add completes a tuple whose value has just been appended to the lane's batch.
func (l *Lane) Add(size int) {
	b, e := l.Batch, l.env
	if len(e.anchors) > 0 {
		e.anchor(b)
	}
	b.Origins = append(b.Origins, e.origins[e.At])
	if b.Size += size; len(b.Origins) >= l.room || b.Size >= l.space {
		l.send()
	}
}

func (l *Lane) await() {
	for !l.open() {
		l.route.out.task.block()
	}
}

func (l *Lane) open() bool {
	if l.room, l.space = l.channel.Room(); l.room == 0 {
		return false
	}
	l.Batch = l.route.pool.Get()
	l.Batch.Input = l.route.Input
	if out := l.route.out; !l.listed {
		l.listed, out.open = true, append(out.open, l)
	}
	return true
}

func (l *Lane) send() {
	out := l.route.out
	out.sent[l.route.to] += uint64(l.Batch.Len())
	out.scratch, l.Batch = l.channel.Send(l.Batch, out.scratch), nil
}

// outputs is all that leaves a task.
type outputs struct {
	task     *Task
	streams  []*Output
	channels map[plan.TaskID]*stmgr.Channel
	open     []*Lane // those that may hold a batch
	acks     map[plan.TaskID][]stmgr.Ack
	spouts   map[plan.TaskID]plan.Task // those that acks may go to
	sent     []uint64                  // by component
	scratch  []byte
}

func newOutputs(t *Task) *outputs {
	logical := t.Program.Logical
	out := &outputs{task: t, acks: map[plan.TaskID][]stmgr.Ack{}, sent: make([]uint64, len(logical.Components))}
	for s, stream := range t.component.Outputs {
		output := new(Output)
		for to, bolt := range logical.Components {
			for i, in := range bolt.Inputs {
				if in.From == t.component.Name && in.Stream == stream.Name {
					output.Routes = append(output.Routes,
						&Route{Component: bolt.Name, Input: i, to: to, grouping: in.Grouping, pool: t.definition.Streams[s], out: out})
				}
			}
		}
		out.streams = append(out.streams, output)
	}
	return out
}

// route points every route at the tasks of a plan. No lane may hold a batch.
func (out *outputs) route(p *plan.Physical) {
	t, old := out.task, out.channels
	out.channels, out.spouts = map[plan.TaskID]*stmgr.Channel{}, map[plan.TaskID]plan.Task{}
	for _, to := range t.Program.Logical.Downstream(t.Component) {
		for _, task := range p.Components[to].Tasks {
			if out.channels[task.ID] = old[task.ID]; old[task.ID] == nil {
				out.channels[task.ID] = t.Streams.Open(t.inbox, task)
			}
			delete(old, task.ID)
		}
	}
	for _, c := range old {
		t.Streams.Drop(c)
	}
	for _, output := range out.streams {
		for _, r := range output.Routes {
			r.point(p.Components[r.to])
		}
	}
	for i, c := range t.Program.Logical.Components {
		if c.Kind == plan.AckedSpout {
			for _, task := range p.Components[i].Tasks {
				out.spouts[task.ID] = task
			}
		}
	}
}

func (r *Route) point(bolt plan.Placement) {
	t := r.out.task
	r.lanes, r.byGroup, r.shuffled, r.staying = nil, nil, nil, len(bolt.Staying())
	byTask := map[plan.TaskID]*Lane{}
	for _, task := range bolt.Tasks {
		l := &Lane{channel: r.out.channels[task.ID], route: r, env: t.env}
		r.lanes, byTask[task.ID] = append(r.lanes, l), l
		if r.grouping == plan.LocalOrShuffle && !task.Leaving && task.Container == t.Self.Container {
			r.shuffled = append(r.shuffled, l)
		}
	}
	if r.shuffled == nil {
		r.shuffled = slices.Clip(r.lanes[:r.staying])
	}
	r.turn = t.Self.Index % len(r.shuffled) // so that senders do not all start with the same receiver
	if r.grouping == plan.Fields {
		for _, owner := range bolt.Owners {
			r.byGroup = append(r.byGroup, byTask[owner])
		}
	}
}

// flush sends all that has been emitted. It never waits.
func (out *outputs) flush() {
	for _, l := range out.open {
		if l.listed = false; l.Batch != nil {
			l.send()
		}
	}
	out.open = out.open[:0]
	for id, acks := range out.acks {
		if spout, ok := out.spouts[id]; !ok {
			delete(out.acks, id)
		} else if len(acks) > 0 {
			out.task.Streams.SendAcks(spout, acks)
			out.acks[id] = acks[:0]
		}
	}
}

// mark sends a marker on every channel, behind all that has been emitted.
func (out *outputs) mark(id uint64) {
	out.flush()
	for _, c := range out.channels {
		c.Mark(id)
	}
}

// Refuse fails the call at hand, as if it had returned the error. It is for misuses of Emit, which returns none.
func Refuse(format string, args ...any) { panic(refusal{fmt.Errorf(format, args...)}) }

type refusal struct{ error }
