package engine

import (
	"slices"
	"time"
	"unsafe"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/prefetch"
	"github.com/egret-stream/egret/engine/internal/process"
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
	shape       *schema.Shape
	fields      []string
	subscribers []subscriber[T]
	direct      bool
	timeOf      func(T) time.Time
	fused       []func(*Context, T) error
}

// A stream is a Stream with the type of its tuples hidden.
type stream interface {
	newEmitter(*Context) unsafe.Pointer // gives an instance's *emitter
	output(*Context) process.Output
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
		s.shape = s.codec.Type().Shape()
		described.Schema, s.fields = s.shape.String(), s.shape.Fields()
	}
	c.plan.Outputs = append(c.plan.Outputs, described)
	c.streams = append(c.streams, s)
	c.definition.Streams = append(c.definition.Streams,
		stmgr.NewPool(func() stmgr.Values { return &values[T]{codec: s.codec} }))
	return s
}

// Fuse has the instance that emits a tuple also call handle for it, there and then. handle may emit on the same
// component's other streams, so this adds a step, such as parsing, without a bolt. If it fails, so does the call that
// emitted the tuple; in a spout, that makes a [BadRecord].
func Fuse[T any](s *Stream[T], handle func(c *Context, tuple T) error) {
	s.fused = append(s.fused, handle)
}

// Topology gives the topology that the stream is part of.
func (s *Stream[T]) Topology() *Topology { return s.owner.topology }

// Component gives the spout or bolt that emits the stream.
func (s *Stream[T]) Component() Component { return s.owner }

// Emit sends a tuple to the stream's subscribers. It waits while they are behind. Under an acked spout, the tuple
// is anchored to the one being handled.
func (s *Stream[T]) Emit(c *Context, tuple T) { s.emitSole(c, tuple) }

// EmitTo sends a tuple to one instance, from 0 to below [Stream.Instances], of the bolt that subscribes with
// [Stream.Direct].
func (s *Stream[T]) EmitTo(c *Context, index int, tuple T) {
	s.checkTarget(c, index)
	s.emit(c, tuple, index, false)
}

func (s *Stream[T]) checkTarget(c *Context, index int) {
	if n := s.Instances(c); index < 0 || index >= n {
		instance.Refuse("stream %q has no receiver %d; its bolt has %d instances", s.name(), index, n)
	}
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
	return (*emitter[T])(c.emitters[s.index])
}

// values is a batch's column of tuples.
type values[T any] struct {
	codec  *schema.Codec[T]
	tuples []T
}

func (v *values[T]) Encode(to []byte, from, end int) []byte {
	return v.codec.AppendAll(to, v.tuples[from:end])
}

func (v *values[T]) Resize(n int) { v.tuples = v.tuples[:n] }

func (v *values[T]) Reserve(n int) unsafe.Pointer {
	v.tuples = slices.Grow(v.tuples[:0], n)
	return unsafe.Pointer(unsafe.SliceData(v.tuples))
}

func (v *values[T]) Prefetch(n int) { prefetch.ForWriting(v.tuples[:n]) }

func (v *values[T]) Decode(from []byte, n int) error {
	v.tuples = slices.Grow(v.tuples[:0], n)[:n]
	_, err := v.codec.DecodeAll(from, v.tuples)
	return err
}

func (v *values[T]) Copy(from stmgr.Values, i, end int) {
	v.tuples = append(v.tuples, from.(*values[T]).tuples[i:end]...)
}

func (v *values[T]) Rows() []schema.Values {
	rows, ok := any(v).(*values[Row])
	if !ok {
		return nil
	}
	return unsafe.Slice((*schema.Values)(unsafe.Pointer(unsafe.SliceData(rows.tuples))), len(rows.tuples)) // a Row has nothing else
}
