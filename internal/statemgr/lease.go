package statemgr

import (
	"context"
	"sync"
	"time"
)

// A lease is lost when its backend says so, or when the backend has not vouched for it in time.
type lease struct {
	release context.CancelFunc
	granted chan struct{}
	lost    chan struct{}
	ended   chan struct{} // the node has been given up

	mu       sync.Mutex
	deadline time.Time // zero if the lease cannot time out
	timer    *time.Timer
	isLost   bool
}

func newLease(release context.CancelFunc) *lease {
	return &lease{
		release: release,
		granted: make(chan struct{}),
		lost:    make(chan struct{}),
		ended:   make(chan struct{}),
	}
}

// Lost looks at the clock itself, because a process that was frozen may get here before its timers have fired.
func (l *lease) Lost() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expire()
	return l.lost
}

func (l *lease) Release() {
	l.release()
	<-l.ended
}

func (l *lease) grant() { close(l.granted) }

// renewalInterval lets several renewals in a row fail or be late before a lease is lost.
func renewalInterval(timeout time.Duration) time.Duration { return timeout / 10 }

// trustedFor is how long a holder acts on one sign of life. The rest of the session time-out is its time to stop
// before another may start.
func trustedFor(timeout time.Duration) time.Duration { return timeout * 2 / 3 }

// renew records that the node was still this lease's after the time asked. It reports whether the lease is held.
func (l *lease) renew(asked time.Time, timeout time.Duration) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.expire(); l.isLost {
		return false
	}
	l.deadline = asked.Add(trustedFor(timeout))
	if l.timer == nil {
		l.timer = time.AfterFunc(time.Until(l.deadline), l.lose)
	} else {
		l.timer.Reset(time.Until(l.deadline))
	}
	return true
}

func (l *lease) lose() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.markLost()
}

func (l *lease) expire() {
	if !l.deadline.IsZero() && time.Now().After(l.deadline) {
		l.markLost()
	}
}

func (l *lease) markLost() {
	if l.isLost {
		return
	}
	l.isLost = true
	close(l.lost)
	if l.timer != nil {
		l.timer.Stop()
	}
}

// pause waits for d, and reports whether ctx is still alive.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
