package engine

import (
	"slices"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// A Stream is a named output of a component, whose tuples are of type T.
//
// T may be made of booleans, numbers, strings, times, slices, arrays, maps, pointers, structs whose fields are
// exported, and types that marshal themselves to binary. A tuple may take up to 64 MiB. It must not be changed once
// it is emitted, by its sender or by a receiver, and a receiver may keep it.
type Stream[T any] struct {
	owner       *component
	index       int
	codec       *schema.Codec[T]
	subscribers []subscriber[T]
	direct      bool
}

type subscriber[T any] struct {
	bolt  string
	input int
	grouping[T]
}

// AddStream gives a component an output stream.
func AddStream[T any](owner Component, name string) *Stream[T] {
	c := owner.base()
	s := &Stream[T]{owner: c, index: len(c.streams)}
	described := plan.Stream{Name: name}
	var err error
	if s.codec, err = schema.For[T](); err != nil {
		c.topology.failf("stream %q of %s: %w", name, c.Name(), err)
	} else {
		described.Schema = s.codec.Type().String()
	}
	c.plan.Outputs = append(c.plan.Outputs, described)
	c.streams = append(c.streams, s.newEmitter)
	c.definition.Streams = append(c.definition.Streams,
		stmgr.NewPool(func() stmgr.Values { return &values[T]{codec: s.codec} }))
	return s
}

// Component gives the spout or bolt that emits the stream.
func (s *Stream[T]) Component() Component { return s.owner }

// Emit sends a tuple to the stream's subscribers. It waits while they are behind. Under an acked spout, the tuple
// is anchored to the one being handled.
func (s *Stream[T]) Emit(c *Context, tuple T) {
	if s.direct {
		instance.Refuse("stream %q has a direct grouping; emit with EmitTo", s.name())
	}
	s.emitter(c).emit(tuple, 0)
}

// EmitTo sends a tuple to one instance, from 0 to below [Stream.Instances], of the bolt that subscribes with
// [Stream.Direct].
func (s *Stream[T]) EmitTo(c *Context, index int, tuple T) {
	if n := s.Instances(c); index < 0 || index >= n {
		instance.Refuse("stream %q has no receiver %d; its bolt has %d instances", s.name(), index, n)
	}
	s.emitter(c).emit(tuple, index)
}

// Instances counts the instances of the bolt that subscribes with [Stream.Direct]. The number may change from one
// input tuple to the next.
func (s *Stream[T]) Instances(c *Context) int {
	if !s.direct {
		instance.Refuse("stream %q has no direct grouping; subscribe to it with Direct, or emit with Emit", s.name())
	}
	return s.emitter(c).routes[0].Instances()
}

func (s *Stream[T]) name() string { return s.owner.plan.Outputs[s.index].Name }

func (s *Stream[T]) emitter(c *Context) *emitter[T] {
	if c.emitting != s.owner {
		if c.component == s.owner {
			instance.Refuse("%s emits while it opens or closes; emit from a handler, OnTick or OnFlush", s.owner.Name())
		}
		instance.Refuse("%s emits on stream %q of %s; give it one of its own with AddStream", c.Component(), s.name(), s.owner.Name())
	}
	return c.emitters[s.index].(*emitter[T])
}

// An emitter is one instance's end of a stream.
type emitter[T any] struct {
	stream *Stream[T]
	env    *instance.Env
	output *instance.Output
	routes []route[T]
	tuple  T // the one being sent; here, its address can be taken without an allocation
	size   int
}

type route[T any] struct {
	*instance.Route
	grouping[T]
	sendTo func(index int) // for a custom grouping
}

func (s *Stream[T]) newEmitter(c *Context) any {
	e := &emitter[T]{stream: s, env: c.env, output: c.env.Outputs[s.index]}
	for _, r := range e.output.Routes {
		i := slices.IndexFunc(s.subscribers, func(sub subscriber[T]) bool { return sub.bolt == r.Component && sub.input == r.Input })
		typed := route[T]{Route: r, grouping: s.subscribers[i].grouping}
		typed.sendTo = func(index int) {
			typed.check(index)
			e.put(r.To(index))
		}
		e.routes = append(e.routes, typed)
	}
	return e
}

func (r route[T]) check(index int) {
	if index < 0 || index >= r.Instances() {
		instance.Refuse("the custom grouping of %s chose instance %d of %d", r.Component, index, r.Instances())
	}
}

func (e *emitter[T]) emit(tuple T, target int) {
	e.tuple = tuple
	if e.size = e.stream.codec.Size(&e.tuple); e.size > plan.MaxTupleSize {
		e.checkSize()
	}
	if e.env.Tentative {
		e.emitLater(tuple, target)
		return
	}
	e.output.Emitted++
	for i := range e.routes {
		switch r := &e.routes[i]; r.kind {
		case byFields:
			e.put(r.ByKey(r.hash(tuple)))
		case byShuffle, byLocalOrShuffle:
			e.put(r.Any())
		case toAll:
			for task := range r.Tasks() {
				e.put(r.To(task))
			}
		case toFirst, toChosen:
			e.put(r.To(target))
		case byCustom:
			r.choose(tuple, r.Instances(), r.sendTo)
		}
	}
}

func (e *emitter[T]) put(lane *instance.Lane) {
	column := lane.Batch.Values.(*values[T])
	column.tuples = append(column.tuples, e.tuple)
	lane.Add(e.size)
}

// checkSize replaces the estimate of a large tuple's size with the truth, and refuses the tuple if need be.
func (e *emitter[T]) checkSize() {
	if e.size = len(e.stream.codec.Append(nil, &e.tuple)); e.size > plan.MaxTupleSize {
		instance.Refuse("%s emits a tuple of %d bytes on stream %q, and the limit is %d (64 MiB); send a reference to the data",
			e.stream.owner.Name(), e.size, e.stream.name(), plan.MaxTupleSize)
	}
}

// emitLater emits a tuple if the call at hand succeeds. The user's groupings are tried on it now, while a failure of
// theirs can still be the call's.
func (e *emitter[T]) emitLater(tuple T, target int) {
	for _, r := range e.routes {
		if r.hash != nil {
			r.hash(tuple)
		} else if r.choose != nil {
			r.choose(tuple, r.Instances(), r.check)
		}
	}
	anchors := e.env.Anchor(nil)
	e.env.Anchor(anchors)
	e.env.Defer(func() {
		defer e.env.Anchor(e.env.Anchor(anchors))
		e.emit(tuple, target)
	}, nil)
}

// values is a batch's column of tuples.
type values[T any] struct {
	codec  *schema.Codec[T]
	tuples []T
}

func (v *values[T]) Encode(to []byte) []byte { return v.codec.AppendAll(to, v.tuples) }
func (v *values[T]) Reset()                  { v.tuples = v.tuples[:0] }

func (v *values[T]) Decode(from []byte, n int) error {
	v.tuples = slices.Grow(v.tuples[:0], n)[:n]
	_, err := v.codec.DecodeAll(from, v.tuples)
	return err
}

func (v *values[T]) Copy(from stmgr.Values, i int) {
	v.tuples = append(v.tuples, from.(*values[T]).tuples[i])
}
