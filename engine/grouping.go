package engine

import (
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// An Input is a stream with a grouping, which says which of a bolt's instances receive each tuple.
type Input[T any] interface {
	// Stream gives the stream that is grouped.
	Stream() *Stream[T]
	input() grouped[T]
}

type grouped[T any] struct {
	stream *Stream[T]
	grouping[T]
}

func (g grouped[T]) Stream() *Stream[T] { return g.stream }

func (g grouped[T]) input() grouped[T] { return g } //nolint:unused // it makes g an Input, which the linter misses in generic code

type grouping[T any] struct {
	kind   groupingKind
	hash   func(T) uint64
	show   func(T) string // the key
	choose func(tuple T, instances int, send func(index int))
}

// groupingKind is plan.Grouping as a number, which the hot path can switch on.
type groupingKind uint8

const (
	byShuffle groupingKind = iota
	byLocalOrShuffle
	byFields
	toAll
	toFirst
	toChosen
	byCustom
	toContainer // from an isolated instance
)

func (k groupingKind) grouping() plan.Grouping {
	return [...]plan.Grouping{plan.Shuffle, plan.LocalOrShuffle, plan.Fields, plan.All, plan.Global, plan.Direct, plan.Custom}[k]
}

// Shuffle deals tuples to the instances in turn, passing over one that is behind.
func (s *Stream[T]) Shuffle() Input[T] { return grouped[T]{s, grouping[T]{kind: byShuffle}} }

// LocalOrShuffle shuffles among the instances in the sender's container, or among all if it has none there.
func (s *Stream[T]) LocalOrShuffle() Input[T] {
	return grouped[T]{s, grouping[T]{kind: byLocalOrShuffle}}
}

// All sends each tuple to every instance. One that is added later does not get the earlier tuples.
func (s *Stream[T]) All() Input[T] { return grouped[T]{s, grouping[T]{kind: toAll}} }

// Global sends every tuple to instance 0.
func (s *Stream[T]) Global() Input[T] { return grouped[T]{s, grouping[T]{kind: toFirst}} }

// Direct lets the sender choose, with [Stream.EmitTo]. Such a stream can have no other subscriber.
func (s *Stream[T]) Direct() Input[T] { return grouped[T]{s, grouping[T]{kind: toChosen}} }

// Custom has choose call send for each instance, from 0 to below instances, that is to receive the tuple.
func (s *Stream[T]) Custom(choose func(tuple T, instances int, send func(index int))) Input[T] {
	return grouped[T]{s, grouping[T]{kind: byCustom, choose: choose}}
}

// A Keyed is an [Input] that is grouped by a key of type K.
type Keyed[K comparable, T any] struct {
	grouped[T]
	key func(T) K
}

// Fields sends tuples with the same key to the same instance, and keeps the order in which each sender emitted
// them, also while the bolt is resized. K is made of strings, integers and booleans, alone or in structs and arrays.
// key must give the same result whenever it is given the same tuple.
func Fields[K comparable, T any](s *Stream[T], key func(T) K) Keyed[K, T] {
	keys, err := schema.KeyFor[K]()
	if err != nil {
		s.owner.topology.failf("the key of stream %q of %s: %w", s.name(), s.owner.Name(), err)
	}
	return Keyed[K, T]{key: key, grouped: grouped[T]{s, grouping[T]{
		kind: byFields,
		hash: schema.HashOf(keys, key),
		show: func(tuple T) string { return keys.Format(key(tuple)) },
	}}}
}
