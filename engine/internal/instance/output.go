package instance

import (
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// An Output is one stream that a task emits on.
type Output struct {
	Routes  []*Route // one for each input that subscribes to it
	Emitted uint64
}

// A Route leads from a stream to one input of one bolt. The methods of routes and lanes that every
// tuple passes through are small enough to be inlined.
type Route struct {
	Component string // the bolt
	Input     int

	to       int // the bolt's position in the plan
	grouping plan.Grouping
	timed    bool
	pool     *stmgr.Pool
	lanes    []*Lane // by the bolt's tasks: its instances in order, and then the leaving ones
	staying  int
	byGroup  []*Lane
	shuffled []*Lane // those that Any chooses from
	turn     int
	current  *Lane // the one whose turn it is
	run      int   // how many more tuples it gets
	out      *outputs
}

// Owner gives the lane to the owner of a key, which may have to be awaited.
func (r *Route) Owner(hash uint64) *Lane { return r.byGroup[plan.KeyGroup(hash, len(r.byGroup))] }

// OpenOwner is Owner if that lane is open, with the hash set for its next tuple, and otherwise nil.
func (r *Route) OpenOwner(hash uint64) *Lane {
	l := r.Owner(hash)
	if l.Closed() {
		return nil
	}
	l.SetHash(hash)
	return l
}

// Same gives the lane that Any last gave, for as long as its turn lasts, and then nil.
func (r *Route) Same() *Lane {
	if r.run--; r.run < 0 || r.current.Closed() {
		return nil
	}
	return r.current
}

// Any gives the next lane in turn, passing over those without credit, so that a slow instance gets less. A turn is a
// small part of a batch, and so one tuple unless the instance is fast.
func (r *Route) Any() *Lane {
	for {
		for range r.shuffled {
			if r.turn++; r.turn >= len(r.shuffled) {
				r.turn = 0
			}
			if l := r.shuffled[r.turn]; !l.Closed() || l.open() {
				r.current, r.run = l, l.room/32
				return l
			}
		}
		r.out.task.block()
	}
}

// To gives the lane to the i-th of Tasks, once it has room.
func (r *Route) To(i int) *Lane {
	l := r.lanes[i]
	if l.Closed() {
		l.Await()
	}
	return l
}

// Instances counts the bolt's instances.
func (r *Route) Instances() int { return r.staying }

// Tasks counts the receivers of a broadcast, which are the instances and any leaving tasks.
func (r *Route) Tasks() int { return len(r.lanes) }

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

	timed  map[plan.TaskID]*stmgr.Channel // those that take watermarks
	told   stmgr.Watermark
	tellAt time.Time
}

func newOutputs(t *Task) *outputs {
	logical := t.Program.Logical
	out := &outputs{task: t, acks: map[plan.TaskID][]stmgr.Ack{}, sent: make([]uint64, len(logical.Components))}
	for s, stream := range t.component.Outputs {
		output := new(Output)
		for to, bolt := range logical.Components {
			for i, in := range bolt.Inputs {
				if in.From == t.component.Name && in.Stream == stream.Name {
					output.Routes = append(output.Routes, &Route{
						Component: bolt.Name, Input: i, to: to, grouping: in.Grouping, timed: stream.Timed && bolt.EventTime,
						pool: t.definition.Streams[s], out: out,
					})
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
	out.timed, out.told, out.tellAt = map[plan.TaskID]*stmgr.Channel{}, stmgr.Watermark{Time: stmgr.Unknown}, time.Time{}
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
	r.lanes, r.byGroup, r.shuffled, r.run, r.staying = nil, nil, nil, 0, len(bolt.Staying())
	byTask := map[plan.TaskID]*Lane{}
	for _, task := range bolt.Tasks {
		l := &Lane{channel: r.out.channels[task.ID], route: r, timed: r.timed}
		if r.timed {
			r.out.timed[task.ID] = l.channel
		}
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
		if l.listed = false; !l.Closed() {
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
