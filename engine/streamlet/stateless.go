package streamlet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/internal/backstage"
)

type handler[T any] = func(*engine.Context, T) error

// step makes a step without state, whose handler emits on the stream that it is given.
func step[T, U any](in Input[T], name string, options []Option, handle func(out *engine.Stream[U]) handler[T]) Streamlet[U] {
	s, n, moved := in.streamlet(), new(node[U]), false
	settings := configure(s.t, name, options)
	n.movable = func() bool { return moved || n.stream == nil && len(options) == 0 && s.node.movable() }
	n.add = func(inSpout bool) *engine.Stream[U] {
		if moved = inSpout; !moved {
			input, bolt := s.input(), engine.AddBolt(s.t, name, settings.engine...)
			out := engine.AddStream[U](bolt, "default")
			engine.Handle(bolt, input, handle(out))
			return out
		}
		from := s.node.output(true)
		out := engine.AddStream[U](from.Component(), name)
		fused := handle(out)
		engine.Fuse(from, func(c *engine.Context, tuple T) error {
			if err := fused(c, tuple); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return nil
		})
		return out
	}
	backstage.BeforeBuild(s.t, func() { n.output(false) })
	return Streamlet[U]{s.t, n, (*engine.Stream[U]).Shuffle}
}

// Map turns each tuple into another.
func Map[T, U any](in Input[T], name string, f func(T) (U, error), options ...Option) Streamlet[U] {
	return step(in, name, options, func(out *engine.Stream[U]) handler[T] {
		return func(c *engine.Context, tuple T) error {
			result, err := f(tuple)
			if err != nil {
				return engine.Reject(err)
			}
			out.Emit(c, result)
			return nil
		}
	})
}

// FlatMap turns each tuple into any number of others, for each of which f calls emit before it returns. Without
// [Retry], what it has emitted stands even if it then fails.
func FlatMap[T, U any](in Input[T], name string, f func(tuple T, emit func(U)) error, options ...Option) Streamlet[U] {
	return step(in, name, options, func(out *engine.Stream[U]) handler[T] {
		emit := emitterOf(out)
		return func(c *engine.Context, tuple T) error { return engine.Reject(f(tuple, emit.Get(c))) }
	})
}

// emitterOf gives each instance a function that emits on a stream.
func emitterOf[U any](out *engine.Stream[U]) *engine.InstanceValue[func(U)] {
	return engine.PerInstance(out.Component(), func(c *engine.Context) (func(U), error) {
		return func(tuple U) { out.Emit(c, tuple) }, nil
	})
}

// Filter passes on the tuples for which keep is true.
func (s Streamlet[T]) Filter(name string, keep func(T) (bool, error), options ...Option) Streamlet[T] {
	return step(s, name, options, func(out *engine.Stream[T]) handler[T] {
		return func(c *engine.Context, tuple T) error {
			kept, err := keep(tuple)
			if kept && err == nil {
				out.Emit(c, tuple)
			}
			return engine.Reject(err)
		}
	})
}

// A Transformer is one instance's part of a [Transform]. If it is an [io.Closer], it is closed when the instance stops.
type Transformer[T, U any] interface {
	Transform(c *engine.Context, tuple T, emit func(U)) error
}

// Transform is [FlatMap] for a step that needs something of its own in each instance, such as a connection.
func Transform[T, U any](in Input[T], name string, open func(*engine.Context) (Transformer[T, U], error), options ...Option) Streamlet[U] {
	return Of(step(in, name, options, func(out *engine.Stream[U]) handler[T] {
		own, emit := engine.PerInstance(out.Component(), open), emitterOf(out)
		return func(c *engine.Context, tuple T) error {
			return engine.Reject(own.Get(c).Transform(c, tuple, emit.Get(c)))
		}
	}).Stream())
}

// MapAsync is [Map] for a function that waits, such as a call to a service. Each instance has several calls in hand:
// see [Concurrency], [Timeout] and [Retry]. Results come as the calls finish. After [KeyBy], the calls for one key run
// one after another, so that their order is kept.
func MapAsync[T, U any](in Input[T], name string, call func(context.Context, T) (U, error), options ...Option) Streamlet[U] {
	s := in.streamlet()
	settings := configure(s.t, name, options, "Concurrency", "Timeout")
	if settings.timeout <= 0 {
		backstage.Refuse(s.t, fmt.Errorf("%s has a time-out of %v; give it a positive one", name, settings.timeout))
	}
	return Of(engine.AddAsyncBolt(s.t, name, s.input(), settings.concurrency, func(ctx context.Context, tuple T) (U, error) {
		ctx, cancel := context.WithTimeout(ctx, settings.timeout)
		defer cancel()
		result, err := call(ctx, tuple)
		return result, engine.Reject(err)
	}, settings.engine...))
}

// Union gives the tuples of several streamlets as one. All must have event time, or none.
func (s Streamlet[T]) Union(name string, others ...Streamlet[T]) Streamlet[T] {
	bolt := engine.AddBolt(s.t, name)
	backstage.OneClock(s.t, name)
	out := engine.AddStream[T](bolt, "default")
	for _, in := range append([]Streamlet[T]{s}, others...) {
		engine.Handle(bolt, in.input(), func(c *engine.Context, tuple T) error {
			out.Emit(c, tuple)
			return nil
		})
	}
	return Of(out)
}

// Split gives a streamlet for each named branch, with the tuples for which its function is true. A tuple may go to
// several branches, or to none.
func (s Streamlet[T]) Split(name string, branches map[string]func(T) bool, options ...Option) map[string]Streamlet[T] {
	type branch struct {
		takes func(T) bool
		out   *engine.Stream[T]
	}
	var all []branch
	bolt, streamlets := engine.AddBolt(s.t, name, configure(s.t, name, options).engine...), map[string]Streamlet[T]{}
	for _, label := range slices.Sorted(maps.Keys(branches)) { // as every container must build the same topology
		out := engine.AddStream[T](bolt, label)
		all, streamlets[label] = append(all, branch{branches[label], out}), Of(out)
	}
	engine.Handle(bolt, s.input(), func(c *engine.Context, tuple T) error {
		for _, b := range all {
			if b.takes(tuple) {
				b.out.Emit(c, tuple)
			}
		}
		return nil
	})
	return streamlets
}

// To writes the tuples to a sink, under the topology's guarantee.
func (s Streamlet[T]) To(name string, sink engine.Sink[T], options ...Option) {
	engine.AddSink(s.t, name, s.input(), sink, configure(s.t, name, options).engine...)
}

// Consume calls f for each tuple, and again for those that a restore replays.
func (s Streamlet[T]) Consume(name string, f func(T) error, options ...Option) {
	s.end(name, options, func(_ *engine.Context, tuple T) error { return engine.Reject(f(tuple)) })
}

// Log writes each tuple to the log of its instance, which `egret logs` shows.
func (s Streamlet[T]) Log(name string, options ...Option) {
	s.end(name, options, func(c *engine.Context, tuple T) error {
		c.Logger().Info(name, "tuple", tuple)
		return nil
	})
}

func (s Streamlet[T]) end(name string, options []Option, handle handler[T]) {
	input := s.input()
	engine.Handle(engine.AddBolt(s.t, name, configure(s.t, name, options).engine...), input, handle)
}
