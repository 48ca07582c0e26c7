package engine

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/process"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// A Bolt is a component that processes tuples. It gets its inputs from [Handle] and its outputs from [AddStream].
type Bolt struct {
	*component
	openState func(*Context) instance.State
}

// A handler is a bolt's code for one input, with the type of its tuples hidden.
type handler struct {
	process.Input
	process func(*Context, *stmgr.Batch) error
	tuple   func(b *stmgr.Batch, i int) any
	key     func(b *stmgr.Batch, i int) string
}

// AddBolt adds a bolt without keyed state.
func AddBolt(t *Topology, name string, options ...Option) *Bolt {
	b := new(Bolt)
	b.component = t.add(name, plan.Bolt, options, func(base operator) (instance.Operator, error) { return b.open(base), nil })
	return b
}

// Handle subscribes a bolt to an input, and has it call handle for each tuple. If that returns an error or panics,
// the bolt's [ErrorPolicy] applies.
func Handle[T any](b *Bolt, input Input[T], handle func(c *Context, tuple T) error) {
	subscribe(b.component, input.input(), func(c *Context, batch *stmgr.Batch) error {
		env, tuples := c.env, batch.Values.(*values[T]).tuples
		for env.Next() {
			if err := handle(c, tuples[env.At]); err != nil {
				return err
			}
		}
		return nil
	})
}

func subscribe[T any](b *component, in grouped[T], handle func(*Context, *stmgr.Batch) error) {
	s := in.stream
	if s.owner.topology != b.topology {
		b.topology.failf("%s reads stream %q of another topology; use one of its own", b.Name(), s.name())
		return
	}
	if s.direct = s.direct || in.kind == toChosen; s.direct && len(s.subscribers) > 0 {
		b.topology.failf("stream %q of %s has a direct grouping and a second subscriber; add a stream for each", s.name(), s.owner.Name())
	}
	s.subscribers = append(s.subscribers, subscriber[T]{b.Name(), len(b.handlers), in.grouping})
	b.plan.Inputs = append(b.plan.Inputs, plan.Input{From: s.owner.Name(), Stream: s.name(), Grouping: in.kind.grouping()})
	b.handlers = append(b.handlers, handler{
		Input:   process.Input{Shape: s.shape, Fields: s.fields, Checked: s.owner.external != nil},
		process: handle,
		tuple:   func(batch *stmgr.Batch, i int) any { return batch.Values.(*values[T]).tuples[i] },
		key:     func(batch *stmgr.Batch, i int) string { return in.show(batch.Values.(*values[T]).tuples[i]) },
	})
}

// OnTick has each instance call tick at an interval, between tuples, and once more when the input has ended.
// An error from it causes a restore.
func (b *Bolt) OnTick(every time.Duration, tick func(*Context) error) {
	if every < time.Millisecond {
		b.topology.failf("%s ticks every %v; use a millisecond or more", b.Name(), every)
	}
	b.definition.Tick, b.tick = every, tick
}

// OnFlush has each instance call flush before every checkpoint and every change of plan. A bolt that gathers tuples
// outside keyed state must write or emit them here, or lose them in a restore or a move. An error from it causes a
// restore.
func (b *Bolt) OnFlush(flush func(*Context) error) { b.flush, b.definition.Flushes = flush, true }

type boltOperator struct {
	operator
	state instance.State
}

func (b *Bolt) open(base operator) *boltOperator {
	op := &boltOperator{operator: base}
	if b.openState != nil && b.describe().State != "" {
		op.state = b.openState(base.c)
		base.c.state = op.state
	}
	return op
}

func (o *boltOperator) Process(b *stmgr.Batch) error {
	return o.c.component.handlers[b.Input].process(o.c, b)
}
func (o *boltOperator) Key(b *stmgr.Batch, i int) string {
	return o.c.component.handlers[b.Input].key(b, i)
}
func (o *boltOperator) State() instance.State { return o.state }

func (o *boltOperator) Format(b *stmgr.Batch, i int) string {
	return format(o.c.component.handlers[b.Input].tuple(b, i))
}

// format shows a tuple in a dead letter.
func format(tuple any) string {
	if text, ok := tuple.(string); ok {
		return text
	}
	if text, err := json.Marshal(tuple); err == nil {
		return string(text)
	}
	return fmt.Sprintf("%+v", tuple)
}
