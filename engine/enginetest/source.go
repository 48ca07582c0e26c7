package enginetest

import (
	"context"
	"io"
	"strconv"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine"
)

// A Source is input that a test sends. It keeps all of it, so that a restore can read it again.
type Source[T any] struct {
	mu      sync.Mutex
	splits  [][]T
	ended   bool
	readers map[*reader[T]]bool
}

// NewSource makes a source with a number of splits, which are named from "0" on.
func NewSource[T any](splits int) *Source[T] {
	return &Source[T]{splits: make([][]T, splits), readers: map[*reader[T]]bool{}}
}

// Send adds tuples to the first split. It does not wait for them to be read: [Rig.Settle] does.
func (s *Source[T]) Send(tuples ...T) { s.SendTo(0, tuples...) }

// SendTo is [Source.Send] for any split.
func (s *Source[T]) SendTo(split int, tuples ...T) {
	s.change(func() {
		if s.ended {
			panic("enginetest: tuples are sent to a source that has ended")
		}
		s.splits[split] = append(s.splits[split], tuples...)
	})
}

// End says that no more will be sent.
func (s *Source[T]) End() { s.change(func() { s.ended = true }) }

func (s *Source[T]) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	for r := range s.readers {
		r.c.Wake()
	}
}

// Splits implements [engine.Source].
func (s *Source[T]) Splits(context.Context) (splits []string, complete bool, err error) {
	for i := range len(s.splits) {
		splits = append(splits, strconv.Itoa(i))
	}
	return splits, true, nil
}

// Open implements [engine.Source].
func (s *Source[T]) Open(c *engine.Context, split string, position *int) (engine.Reader[T, int], error) {
	r, err := s.locate(split, position)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.c = c; err == nil {
		s.readers[r] = true
	}
	return r, err
}

// Backlog implements [engine.Backlogger].
func (s *Source[T]) Backlog(_ context.Context, split string, position *int) (engine.Backlog, error) {
	r, err := s.locate(split, position)
	s.mu.Lock()
	defer s.mu.Unlock()
	return engine.Backlog{Tuples: int64(len(s.splits[r.split]) - r.next)}, err
}

func (s *Source[T]) locate(split string, position *int) (r *reader[T], err error) {
	if r = (&reader[T]{source: s}); position != nil {
		r.next = *position
	}
	r.split, err = strconv.Atoi(split)
	return r, err
}

type reader[T any] struct {
	source      *Source[T]
	c           *engine.Context
	split, next int
}

func (r *reader[T]) Next(*engine.Context) (tuple T, err error) {
	s := r.source
	s.mu.Lock()
	defer s.mu.Unlock()
	switch tuples := s.splits[r.split]; {
	case r.next < len(tuples):
		r.next++
		return tuples[r.next-1], nil
	case s.ended:
		return tuple, io.EOF
	}
	return tuple, engine.IdleUntil(time.Now().Add(patience))
}

func (r *reader[T]) Position() int { return r.next }

func (r *reader[T]) Close() error {
	r.source.mu.Lock()
	defer r.source.mu.Unlock()
	delete(r.source.readers, r)
	return nil
}
