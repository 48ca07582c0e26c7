package streamlet

import "github.com/egret-stream/egret/engine"

// A KeyValue is a key's result so far.
type KeyValue[K comparable, V any] struct {
	Key   K `json:"key"`
	Value V `json:"value"`
}

// keyed adds a step that keeps an S for each key.
func keyed[S, U any, K comparable, T any](in Keyed[K, T], name string, options []Option, handle func(out *engine.Stream[U]) func(*engine.Context, *S, T) error) Streamlet[U] {
	input, settings := in.fields(), configure(in.t, name, options, "ExpireAfter")
	bolt := engine.AddKeyedBolt[K, S](in.t, name, settings.engine...)
	if settings.expiry != 0 {
		bolt.ExpireAfter(settings.expiry)
	}
	out := engine.AddStream[U](bolt, "default")
	engine.HandleKeyed(bolt, input, handle(out))
	return Of(out)
}

// Count gives, for each tuple, the number of its key's tuples so far.
func Count[K comparable, T any](in Keyed[K, T], name string, options ...Option) Streamlet[KeyValue[K, int64]] {
	key := in.key
	return keyed(in, name, options, func(out *engine.Stream[KeyValue[K, int64]]) func(*engine.Context, *int64, T) error {
		return func(c *engine.Context, n *int64, tuple T) error {
			*n++
			out.Emit(c, KeyValue[K, int64]{key(tuple), *n})
			return nil
		}
	})
}

// Reduce gives, for each tuple, all of its key's tuples so far combined into one. combine must not change what its
// arguments point to.
func Reduce[K comparable, T any](in Keyed[K, T], name string, combine func(a, b T) T, options ...Option) Streamlet[KeyValue[K, T]] {
	return keyed(in, name, options, func(out *engine.Stream[KeyValue[K, T]]) func(*engine.Context, *reduced[T], T) error {
		return func(c *engine.Context, r *reduced[T], tuple T) error {
			r.add(tuple, combine)
			out.Emit(c, KeyValue[K, T]{in.key(tuple), r.Value})
			return nil
		}
	})
}

type reduced[T any] struct {
	Any   bool
	Value T
}

func (r *reduced[T]) add(tuple T, combine func(a, b T) T) {
	if r.Any {
		tuple = combine(r.Value, tuple)
	}
	r.Any, r.Value = true, tuple
}

// FlatMapKeyed is [FlatMap] with a state for each key, which starts as the zero S. f must not emit anything that points
// into the state. Without [Retry], what it has emitted or changed stands even if it then fails.
func FlatMapKeyed[K comparable, S, T, U any](in Keyed[K, T], name string, f func(state *S, tuple T, emit func(U)) error, options ...Option) Streamlet[U] {
	return keyed(in, name, options, func(out *engine.Stream[U]) func(*engine.Context, *S, T) error {
		emit := emitterOf(out)
		return func(c *engine.Context, state *S, tuple T) error { return engine.Reject(f(state, tuple, emit.Get(c))) }
	})
}
