package enginetest

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/egret-stream/egret/engine"
)

// A Sink keeps a topology's output. Like a real one, it shows only what has been published.
type Sink[T any] struct {
	mu        sync.Mutex
	prepared  map[string]*transaction[T] // by id
	published []T
	taken     int
}

// NewSink makes an empty sink.
func NewSink[T any]() *Sink[T] { return &Sink[T]{prepared: map[string]*transaction[T]{}} }

// Tuples gives all that has been published.
func (s *Sink[T]) Tuples() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.published)
}

// Take gives what has been published since it was last called.
func (s *Sink[T]) Take() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	from := s.taken
	s.taken = len(s.published)
	return slices.Clone(s.published[from:])
}

// Begin implements [engine.Sink].
func (s *Sink[T]) Begin(_ *engine.Context, id engine.TransactionID) (engine.Transaction[T], error) {
	return &transaction[T]{sink: s, id: id}, nil
}

// Commit implements [engine.Sink].
func (s *Sink[T]) Commit(_ context.Context, prepared []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.prepared[string(prepared)]; t != nil {
		s.published = append(s.published, t.tuples...)
		delete(s.prepared, string(prepared))
	}
	return nil
}

// Abort implements [engine.Sink].
func (s *Sink[T]) Abort(_ context.Context, scope string, before int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.prepared, func(_ string, t *transaction[T]) bool { return t.id.Scope == scope && t.id.Attempt < before })
	return nil
}

type transaction[T any] struct {
	sink   *Sink[T]
	id     engine.TransactionID
	tuples []T
}

func (t *transaction[T]) Write(_ *engine.Context, tuple T) error {
	t.tuples = append(t.tuples, tuple)
	return nil
}

func (t *transaction[T]) Prepare(*engine.Context) ([]byte, error) {
	t.sink.mu.Lock()
	defer t.sink.mu.Unlock()
	t.sink.prepared[t.id.String()] = t
	return []byte(t.id.String()), nil
}

func (t *transaction[T]) Discard() error { return nil }
