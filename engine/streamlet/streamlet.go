// Package streamlet describes a topology as steps over streams, in the manner of Heron's streamlets.
//
//	records := streamlet.From(t, "orders", kafka.Source(cluster, "orders"))
//	orders := streamlet.Map(records, "parse", kafka.JSON[Order]).
//		EventTime(func(o Order) time.Time { return o.At }, streamlet.OutOfOrder(10*time.Second))
//	byCustomer := streamlet.KeyBy(orders, func(o Order) string { return o.Customer })
//	streamlet.CountByWindow(byCustomer, "per-minute", streamlet.Tumbling(time.Minute)).To("counts", sink)
//
// Steps that change the type are functions, and the rest are methods. Each named step becomes a spout or a bolt of
// that name, which identifies its state and its keys in a policy. [Of] and [Streamlet.Stream] join steps to spouts
// and bolts of your own. Any number of steps may read one streamlet, and each gets every tuple.
//
// An error from a step's function makes its tuple a dead letter, after any [Retry]. If the topology has no sink for
// dead letters, the error causes a restore, as a panic does.
package streamlet

import (
	"fmt"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/internal/backstage"
)

// A Streamlet is a stream of tuples of type T. The next step gets them shuffled among its instances, in no order,
// unless a method such as [Streamlet.LocalOrShuffle] or the function [KeyBy] says otherwise.
type Streamlet[T any] struct {
	t     *engine.Topology
	node  *node[T]
	group func(*engine.Stream[T]) engine.Input[T]
}

// An Input is a [Streamlet] or a [Keyed].
type Input[T any] interface {
	streamlet() Streamlet[T]
}

func (s Streamlet[T]) streamlet() Streamlet[T] { return s } //nolint:unused // it makes s an Input, which the linter misses in generic code

// A node is a step's output. A step without state is added to the topology only when its output is first needed,
// since EventTime may yet move it into its spout.
type node[T any] struct {
	stream *engine.Stream[T]
	add    func(inSpout bool) *engine.Stream[T]
	// movable reports whether the step is its spout, or can still become part of it.
	movable func() bool
}

func (n *node[T]) output(inSpout bool) *engine.Stream[T] {
	if n.stream == nil {
		n.stream = n.add(inSpout)
	}
	return n.stream
}

// From adds a spout that reads a source.
func From[T, P any](t *engine.Topology, name string, source engine.Source[T, P], options ...Option) Streamlet[T] {
	s := Of(engine.AddSpout(t, name, source, configure(t, name, options).engine...))
	s.node.movable = func() bool { return true }
	return s
}

// Of gives the streamlet of a spout's or a bolt's stream.
func Of[T any](stream *engine.Stream[T]) Streamlet[T] {
	return Streamlet[T]{stream.Topology(), &node[T]{stream: stream, movable: func() bool { return false }}, (*engine.Stream[T]).Shuffle}
}

// Stream gives the streamlet as a stream, to which a bolt can subscribe.
func (s Streamlet[T]) Stream() *engine.Stream[T] { return s.node.output(false) }

func (s Streamlet[T]) input() engine.Input[T] { return s.group(s.Stream()) }

// EventTime gives each tuple the time at which it happened. The windows, timers and expiry of later steps then go by
// that, and not by the wall clock.
//
// Each split of the source has a watermark of its own, so EventTime must follow [From], with at most [Map], [FlatMap]
// and [Streamlet.Filter] between them. Those steps then run within the spout, and are not components of their own.
func (s Streamlet[T]) EventTime(of func(T) time.Time, options ...TimeOption) Streamlet[T] {
	var w engine.Watermarks
	for _, option := range options {
		option(&w)
	}
	if !s.node.movable() {
		backstage.Refuse(s.t, fmt.Errorf("%s cannot be given event time; call EventTime after From, with at most Map, FlatMap "+
			"and Filter between them, which have no options or groupings and feed no other step yet", s.Stream().Component().Name()))
		return s
	}
	s.node.output(true).SetEventTime(of, w)
	s.node.movable = func() bool { return false } // later steps are bolts, which get the time from it
	return s
}

// LocalOrShuffle has the next step take each tuple in the container that emits it, if it has an instance there.
func (s Streamlet[T]) LocalOrShuffle() Streamlet[T] {
	return s.grouped((*engine.Stream[T]).LocalOrShuffle)
}

// All gives each tuple to every instance of the next step.
func (s Streamlet[T]) All() Streamlet[T] { return s.grouped((*engine.Stream[T]).All) }

// Global gives all tuples to the first instance of the next step.
func (s Streamlet[T]) Global() Streamlet[T] { return s.grouped((*engine.Stream[T]).Global) }

// Repartition has choose pick the instance of the next step, from 0 to below instances, that gets a tuple. That step's
// [Parallelism] sets how many there are at first.
func (s Streamlet[T]) Repartition(choose func(tuple T, instances int) int) Streamlet[T] {
	return s.grouped(func(stream *engine.Stream[T]) engine.Input[T] {
		return stream.Custom(func(tuple T, instances int, send func(int)) { send(choose(tuple, instances)) })
	})
}

func (s Streamlet[T]) grouped(group func(*engine.Stream[T]) engine.Input[T]) Streamlet[T] {
	return Streamlet[T]{s.t, &node[T]{add: s.node.output, movable: func() bool { return false }}, group}
}

// A Keyed is a streamlet whose tuples have keys of type K. The next step gets those of one key in one instance, in
// the order in which each sender emitted them.
type Keyed[K comparable, T any] struct {
	Streamlet[T]
	key func(T) K
}

// KeyBy gives tuples their keys, which are made of strings, integers and booleans.
func KeyBy[K comparable, T any](in Input[T], key func(T) K) Keyed[K, T] {
	return Keyed[K, T]{in.streamlet().grouped(func(s *engine.Stream[T]) engine.Input[T] { return engine.Fields(s, key) }), key}
}

func (k Keyed[K, T]) fields() engine.Keyed[K, T] { return engine.Fields(k.Stream(), k.key) }
