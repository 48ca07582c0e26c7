package streamlet

import (
	"time"

	"github.com/egret-stream/egret/engine"
)

// A Window says how a key's tuples are gathered. It goes by event time after [Streamlet.EventTime], and otherwise
// by the wall clock. A tuple whose windows have all closed is late, and becomes a dead letter.
type Window = engine.Window

// A Windowed is the result of one key's window.
type Windowed[K comparable, V any] = engine.Windowed[K, V]

// Tumbling is [engine.Tumbling].
func Tumbling(size time.Duration) Window { return engine.Tumbling(size) }

// Sliding is [engine.Sliding].
func Sliding(size, slide time.Duration) Window { return engine.Sliding(size, slide) }

// Session is [engine.Session].
func Session(gap time.Duration) Window { return engine.Session(gap) }

// TumblingCount is [engine.TumblingCount].
func TumblingCount(n int) Window { return engine.TumblingCount(n) }

// SlidingCount is [engine.SlidingCount].
func SlidingCount(n, slide int) Window { return engine.SlidingCount(n, slide) }

// Aggregate adds each tuple to a value for its key and window, which starts as the zero V. Sessions need
// [AggregateMerging].
func Aggregate[K comparable, V, T any](in Keyed[K, T], name string, w Window, add func(value *V, tuple T), options ...Option) Streamlet[Windowed[K, V]] {
	return AggregateMerging(in, name, w, add, nil, options...)
}

// AggregateMerging is [Aggregate] with a function that joins the values of two sessions, when a tuple comes that
// lies between them.
func AggregateMerging[K comparable, V, T any](in Keyed[K, T], name string, w Window, add func(value *V, tuple T), merge func(into *V, later V), options ...Option) Streamlet[Windowed[K, V]] {
	return aggregate(in, name, w, add, merge, func(v V) V { return v }, options)
}

// CountByWindow counts the tuples of each key and window.
func CountByWindow[K comparable, T any](in Keyed[K, T], name string, w Window, options ...Option) Streamlet[Windowed[K, int64]] {
	return AggregateMerging(in, name, w, func(n *int64, _ T) { *n++ }, func(n *int64, more int64) { *n += more }, options...)
}

// ReduceByWindow combines the tuples of each key and window into one. combine must not change what its arguments
// point to.
func ReduceByWindow[K comparable, T any](in Keyed[K, T], name string, w Window, combine func(a, b T) T, options ...Option) Streamlet[Windowed[K, T]] {
	return aggregate(in, name, w,
		func(r *reduced[T], tuple T) { r.add(tuple, combine) },
		func(r *reduced[T], later reduced[T]) { r.add(later.Value, combine) },
		func(r reduced[T]) T { return r.Value }, options)
}

func aggregate[K comparable, A, V, T any](in Keyed[K, T], name string, w Window, add func(*A, T), merge func(*A, A), finish func(A) V, options []Option) Streamlet[Windowed[K, V]] {
	input := in.fields()
	bolt := engine.AddWindowedBolt[K](in.t, name, w, merge, configure(in.t, name, options).engine...)
	engine.HandleWindowed(bolt, input, add)
	out := engine.AddStream[Windowed[K, V]](bolt, "default")
	bolt.OnResult(func(c *engine.Context, w Windowed[K, A]) error {
		out.Emit(c, withValue(w, finish(w.Value)))
		return nil
	})
	return Of(out)
}

func withValue[K comparable, A, V any](w Windowed[K, A], value V) Windowed[K, V] {
	return Windowed[K, V]{Key: w.Key, Start: w.Start, End: w.End, Value: value, Update: w.Update}
}
