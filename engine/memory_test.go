package engine

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"
)

// A memorySource offers each split's tuples at a steady pace from activation.
type memorySource[T any] struct {
	splits map[string][]T
	every  time.Duration
	late   string // a split that is found only at lateAt
	lateAt time.Time
}

func sourceOf[T any](tuples ...T) *memorySource[T] {
	return &memorySource[T]{splits: map[string][]T{"only": tuples}}
}

func (s *memorySource[T]) Splits(context.Context) ([]string, bool, error) {
	names := slices.Sorted(maps.Keys(s.splits))
	if time.Now().Before(s.lateAt) {
		return slices.DeleteFunc(names, func(name string) bool { return name == s.late }), false, nil
	}
	return names, true, nil
}

func (s *memorySource[T]) Open(_ *Context, split string, position *int) (Reader[T, int], error) {
	r := &memoryReader[T]{tuples: s.splits[split], every: s.every}
	if position != nil {
		r.next = *position
	}
	return r, nil
}

type memoryReader[T any] struct {
	tuples []T
	every  time.Duration
	next   int
}

func (r *memoryReader[T]) Next(c *Context) (tuple T, err error) {
	if r.next == len(r.tuples) {
		return tuple, io.EOF
	}
	if due := Activated(c).Add(time.Duration(r.next) * r.every); time.Now().Before(due) {
		return tuple, IdleUntil(due)
	}
	r.next++
	return r.tuples[r.next-1], nil
}

func (r *memoryReader[T]) Position() int { return r.next }
func (r *memoryReader[T]) Close() error  { return nil }

// A memorySink is strict: committing what has been aborted is an error.
type memorySink[T any] struct {
	mu        sync.Mutex
	prepared  map[string]*memoryTransaction[T]
	committed map[string]bool
	published []T
}

func newMemorySink[T any]() *memorySink[T] {
	return &memorySink[T]{prepared: map[string]*memoryTransaction[T]{}, committed: map[string]bool{}}
}

type memoryTransaction[T any] struct {
	sink   *memorySink[T]
	id     TransactionID
	tuples []T
}

func (s *memorySink[T]) Begin(_ *Context, id TransactionID) (Transaction[T], error) {
	return &memoryTransaction[T]{sink: s, id: id}, nil
}

func (t *memoryTransaction[T]) Write(_ *Context, tuple T) error {
	t.tuples = append(t.tuples, tuple)
	return nil
}

func (t *memoryTransaction[T]) Discard() error { return nil }

func (t *memoryTransaction[T]) Prepare(*Context) ([]byte, error) {
	t.sink.mu.Lock()
	defer t.sink.mu.Unlock()
	name := t.id.String()
	if t.sink.prepared[name] != nil || t.sink.committed[name] {
		panic("a transaction's id is used twice: " + name)
	}
	t.sink.prepared[name] = t
	return []byte(name), nil
}

func (s *memorySink[T]) Commit(ctx context.Context, prepared []byte) error {
	time.Sleep(time.Millisecond)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch name := string(prepared); {
	case ctx.Err() != nil:
		return ctx.Err()
	case s.prepared[name] != nil:
		s.published, s.committed[name] = append(s.published, s.prepared[name].tuples...), true
		delete(s.prepared, name)
	case !s.committed[name]:
		return fmt.Errorf("%s: %w", name, ErrTransactionLost)
	}
	return nil
}

func (s *memorySink[T]) Abort(_ context.Context, scope string, before int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.prepared, func(_ string, t *memoryTransaction[T]) bool { return t.id.Scope == scope && t.id.Attempt < before })
	return nil
}

func (s *memorySink[T]) output() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.published)
}

// A memoryQueue is a message broker: it delivers a message again when that is failed, and never after it is acked.
type memoryQueue struct {
	every time.Duration

	mu       sync.Mutex
	items    []item
	waiting  []int
	inFlight int
	mostHeld int // by one consumer
	fails    int
	next     time.Time
}

func newMemoryQueue(items []item, every time.Duration) *memoryQueue {
	q := &memoryQueue{items: items, every: every}
	for id := range items {
		q.waiting = append(q.waiting, id)
	}
	return q
}

type queueConsumer struct {
	*memoryQueue
	held map[int]bool
}

func (q *memoryQueue) open(*Context) (AckedSpout[item, int], error) {
	return &queueConsumer{q, map[int]bool{}}, nil
}

func (q *queueConsumer) Next(*Context) (i item, id int, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case len(q.waiting) == 0 && q.inFlight == 0:
		return i, 0, io.EOF
	case len(q.waiting) == 0:
		return i, 0, ErrIdle
	case time.Now().Before(q.next):
		return i, 0, IdleUntil(q.next)
	}
	id, q.waiting, q.next = q.waiting[0], q.waiting[1:], time.Now().Add(q.every)
	q.inFlight++
	q.held[id] = true
	q.mostHeld = max(q.mostHeld, len(q.held))
	return q.items[id], id, nil
}

func (q *queueConsumer) settle(id int, failed bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.held[id] {
		panic(fmt.Sprintf("message %d is settled twice", id))
	}
	delete(q.held, id)
	if q.inFlight--; failed {
		q.waiting, q.fails = append(q.waiting, id), q.fails+1
	}
}

func (q *queueConsumer) Ack(_ *Context, id int)  { q.settle(id, false) }
func (q *queueConsumer) Fail(_ *Context, id int) { q.settle(id, true) }
func (q *queueConsumer) Close() error            { return nil }
