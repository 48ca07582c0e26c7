package fleet

import (
	"context"
	"sync"
	"time"
)

const (
	freshFor    = 500 * time.Millisecond
	readTimeout = 20 * time.Second
	// patience is how long a request waits for a newer value when there is an older one. An outage takes seconds to
	// show, and must not hold up the view of everything else.
	patience = time.Second
	// idlePatience takes its place when nobody has asked for so long that the older value would pass for an outage.
	idlePatience = 6 * time.Second
)

// A recent is a value that is costly to read. However many ask for it, one read runs at a time.
type recent[T any] struct {
	// read gets the value that it gave last, or the zero one.
	read func(ctx context.Context, last T) T

	mu      sync.Mutex
	value   T
	at      time.Time     // when value was read; zero if never
	reading chan struct{} // closed when the read that is under way ends
	overdue time.Time     // when requests stop waiting for it
}

// readers own the goroutines that read.
type readers struct {
	ctx context.Context
	sync.WaitGroup
}

// get gives the value as it is now, or as it last was if that is slow to find out.
func (r *recent[T]) get(ctx context.Context, owner *readers) (value T, err error) {
	r.mu.Lock()
	if r.reading == nil && time.Since(r.at) >= freshFor {
		r.start(owner)
	}
	reading := r.reading
	var overdue <-chan time.Time
	if !r.at.IsZero() {
		overdue = time.After(time.Until(r.overdue))
	}
	r.mu.Unlock()

	if reading != nil {
		select {
		case <-reading:
		case <-overdue:
		case <-ctx.Done():
			return value, context.Cause(ctx)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.value, nil
}

func (r *recent[T]) start(owner *readers) {
	last, done := r.value, make(chan struct{})
	r.reading, r.overdue = done, time.Now().Add(patience)
	if time.Since(r.at)+patience > staleAfter {
		r.overdue = time.Now().Add(idlePatience)
	}
	owner.Go(func() {
		defer close(done)
		ctx, cancel := context.WithTimeout(owner.ctx, readTimeout)
		defer cancel()
		value := r.read(ctx, last)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.value, r.at, r.reading = value, time.Now(), nil
	})
}
