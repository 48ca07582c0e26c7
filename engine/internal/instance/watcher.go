package instance

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
)

const (
	watchEvery   = 500 * time.Millisecond
	watchTimeout = 5 * time.Second // an answer that is older than this is no answer
)

// A watcher asks a source for its backlog. It has a goroutine of its own, because asking may take time, and because
// the backlog matters most just when the task is blocked. A nil watcher does nothing.
type watcher struct {
	task *Task

	mu     sync.Mutex
	splits map[int]watched // those that have yet to end
	empty  map[int]bool    // those that had no backlog at the last answer, if that has come
}

type watched struct {
	name     string
	records  uint64
	position []byte
}

func startWatcher(t *Task) *watcher {
	w := &watcher{task: t, splits: map[int]watched{}}
	t.meter.count(func(s *wire.TaskStats) { s.Tells = true })
	t.background.Go(w.run)
	return w
}

func (w *watcher) update(s *split) {
	if s.ended {
		w.forget(s.index)
	} else if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.splits[s.index] = watched{s.name, s.records, s.position}
	}
}

func (w *watcher) forget(index int) {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.splits, index)
	}
}

// drained reports whether a split has no input waiting, as far as its source can tell.
func (w *watcher) drained(s *split) bool {
	if w == nil {
		return true
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.empty[s.index]
}

func (w *watcher) run() {
	var (
		ends    map[int]int64 // of each split: its records read and waiting
		at      time.Time
		failing bool
	)
	for wire.Sleep(w.task.ctx, watchEvery) {
		now := time.Now()
		next, backlog, lag, err := w.ask()
		if err != nil && !failing && w.task.ctx.Err() == nil {
			w.task.Logger.Warn("the source cannot tell its backlog", "error", err)
		}
		if failing = err != nil; failing {
			continue
		}
		// The rate of arrival is measured only across two answers for the same splits.
		arrived, comparable := int64(0), ends != nil
		for index, end := range next {
			before, ok := ends[index]
			arrived, comparable = arrived+end-before, comparable && ok
		}
		w.task.meter.told(func(s *wire.TaskStats) {
			if s.Backlog, s.Lag = backlog, lag; comparable {
				s.Arrived += float64(arrived)
				s.Watched += now.Sub(at)
			}
		})
		ends, at = next, now
	}
}

func (w *watcher) ask() (ends map[int]int64, backlog int64, lag time.Duration, err error) {
	w.mu.Lock()
	splits := maps.Clone(w.splits)
	w.mu.Unlock()
	ctx, cancel := context.WithTimeout(w.task.ctx, watchTimeout)
	defer cancel()
	ends, empty := make(map[int]int64, len(splits)), map[int]bool{}
	err = Guard(func() error {
		for index, s := range splits {
			tuples, age, err := w.task.definition.Backlog(ctx, s.name, s.position)
			if err != nil {
				return err
			}
			empty[index] = tuples == 0
			ends[index], backlog, lag = int64(s.records)+tuples, backlog+tuples, max(lag, age)
		}
		return nil
	})
	w.mu.Lock()
	defer w.mu.Unlock()
	w.empty = empty
	return ends, backlog, lag, err
}
