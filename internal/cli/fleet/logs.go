package fleet

import (
	"context"
	"sync"
	"time"

	"github.com/egret-stream/egret/internal/cli/admin"
)

const logTimeout = time.Minute

// Logs is [admin.Client.Logs], but does not follow, and shares its reading with other requests.
func (f *Fleet) Logs(ctx context.Context, id ID, request admin.LogsRequest, each func(admin.LogLine)) error {
	w, err := f.watched(ctx, id)
	if err != nil {
		return err
	}
	return w.logs.scan(ctx, &f.readers, request.Container, func(line admin.LogLine) {
		if line.Gone || line.Of(request.Instance) {
			each(line)
		}
	})
}

// logs are those of one topology. A scheduler gives a log only whole, and it may be too large to keep. So one read of
// each container runs at a time, and all requests that come meanwhile share the next.
type logs struct {
	read func(ctx context.Context, container int, each func(admin.LogLine)) error

	mu      sync.Mutex
	waiting map[int][]*listener // has a key for each container that is being read
}

// A listener is one request.
type listener struct {
	done chan error

	mu    sync.Mutex
	visit func(admin.LogLine) // nil once the request has given up
}

// scan passes each line of a container's log to visit, which is not called after it returns.
func (l *logs) scan(ctx context.Context, owner *readers, container int, visit func(admin.LogLine)) error {
	me := &listener{done: make(chan error, 1), visit: visit}
	l.mu.Lock()
	if l.waiting == nil {
		l.waiting = map[int][]*listener{}
	}
	others, reading := l.waiting[container]
	if l.waiting[container] = append(others, me); !reading {
		owner.Go(func() { l.serve(owner.ctx, container) })
	}
	l.mu.Unlock()

	select {
	case err := <-me.done:
		return err
	case <-ctx.Done():
		me.mu.Lock()
		defer me.mu.Unlock()
		me.visit = nil
		return context.Cause(ctx)
	}
}

func (l *logs) serve(ctx context.Context, container int) {
	for batch := l.take(container); batch != nil; batch = l.take(container) {
		ctx, cancel := context.WithTimeout(ctx, logTimeout)
		err := l.read(ctx, container, func(line admin.LogLine) {
			for _, to := range batch {
				to.hear(line)
			}
		})
		cancel()
		for _, to := range batch {
			to.done <- err
		}
	}
}

// take gives those who wait for a container's log. If nobody does, the next to come starts a read.
func (l *logs) take(container int) []*listener {
	l.mu.Lock()
	defer l.mu.Unlock()
	batch := l.waiting[container]
	if l.waiting[container] = nil; batch == nil {
		delete(l.waiting, container)
	}
	return batch
}

func (l *listener) hear(line admin.LogLine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.visit != nil {
		l.visit(line)
	}
}
