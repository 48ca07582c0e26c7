package engine

import (
	"errors"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/plan"
)

// An AckedSpout is a spout in Heron's style, for a source such as a message queue that has no positions to return
// to. It emits each tuple with an id, and is told when the tuple and all that derives from it have been processed.
//
// The settings "egret.max_spout_pending" (10,000) and "egret.message_timeout" (30s) bound the tuples that one
// instance has in flight, and their time.
type AckedSpout[T, ID any] interface {
	// Next gives the next tuple. Its errors are those of [Reader.Next]. A spout that replays failed tuples from
	// its own memory must give those first: one that is about to be retired is asked once for each failure, for
	// two message time-outs.
	Next(c *Context) (T, ID, error)

	// Ack says that a tuple's tree is complete and, if it reaches keyed state or a sink, checkpointed.
	Ack(c *Context, id ID)

	// Fail says that a bolt has failed a tuple of the tree, that it has timed out, or that a restore undoes it.
	// After a restore the instance is opened anew, so only the source itself can deliver the tuple again.
	Fail(c *Context, id ID)

	Close() error
}

// AddAckedSpout adds a spout whose instances come from open, and returns the stream of its tuples, which is named
// "default".
func AddAckedSpout[T, ID any](t *Topology, name string, open func(*Context) (AckedSpout[T, ID], error), options ...Option) *Stream[T] {
	var stream *Stream[T]
	c := t.add(name, plan.AckedSpout, options, func(base operator) (instance.Operator, error) {
		spout, err := open(base.c)
		return &ackedOperator[T, ID]{base, spout, stream}, err
	})
	stream = AddStream[T](c, "default")
	return stream
}

type ackedOperator[T, ID any] struct {
	operator
	spout  AckedSpout[T, ID]
	stream *Stream[T]
}

func (o *ackedOperator[T, ID]) Next(took func(id any)) error {
	tuple, id, err := o.spout.Next(o.c)
	if err != nil {
		return err
	}
	took(id)
	return o.stream.emitRead(o.c, tuple)
}

func (o *ackedOperator[T, ID]) Ack(id any) {
	typed, _ := id.(ID) // a nil interface is the zero ID
	o.spout.Ack(o.c, typed)
}

func (o *ackedOperator[T, ID]) Fail(id any) {
	typed, _ := id.(ID)
	o.spout.Fail(o.c, typed)
}

func (o *ackedOperator[T, ID]) Close() error {
	return errors.Join(instance.Guard(o.spout.Close), o.operator.Close())
}

// An Anchor is an input tuple that its bolt has yet to ack or fail. Its methods do nothing for a tuple that does
// not derive from an [AckedSpout].
type Anchor struct{ hold *instance.Hold }

// Hold takes charge of the tuple being handled, which would otherwise be acked when its handler returns. The
// instance must ack or fail it before the message time-out.
func (c *Context) Hold() Anchor { return Anchor{c.env.Hold()} }

// Ack says that the bolt is done with the tuple.
func (a Anchor) Ack() { a.hold.Settle(false) }

// Fail fails the trees that the tuple is in, so that their spouts can replay them.
func (a Anchor) Fail() { a.hold.Settle(true) }

// EmitAnchored is [Stream.Emit] for a tuple that derives from the given ones, in place of the one being handled.
// With no anchors, the tuple is in no tree.
func (s *Stream[T]) EmitAnchored(c *Context, tuple T, anchors ...Anchor) {
	holds := make([]*instance.Hold, len(anchors))
	for i, a := range anchors {
		holds[i] = a.hold
	}
	defer c.env.Anchor(c.env.Anchor(holds))
	s.Emit(c, tuple)
}
