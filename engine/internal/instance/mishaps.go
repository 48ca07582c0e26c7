package instance

import (
	"errors"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/control"
)

// A task's mishaps go with each heartbeat, so they are few, short, and soon forgotten. The master keeps them longer.
const (
	maxMishaps   = 8
	mishapMemory = 30 * time.Second
)

// mishap counts an error that the task survives.
func (m *meter) mishap(kind control.ExceptionKind, err error) {
	now, message := time.Now(), Clip(err.Error(), 1<<10)
	latest := wire.Mishap{Kind: kind, Gist: wire.Gist(message), Message: message, Count: 1, First: now, Last: now}
	if p, ok := errors.AsType[*panicked](err); ok {
		latest.Stack = Clip(string(p.stack), 4<<10)
	}
	m.count(func(s *wire.TaskStats) {
		s.Errors++
		if i := slices.IndexFunc(s.Mishaps, func(e wire.Mishap) bool { return e.Kind == kind && e.Gist == latest.Gist }); i >= 0 {
			latest.Count, latest.First = s.Mishaps[i].Count+1, s.Mishaps[i].First
			s.Mishaps = slices.Delete(s.Mishaps, i, i+1)
		} else if len(s.Mishaps) == maxMishaps {
			s.Mishaps = slices.Delete(s.Mishaps, 0, 1)
		}
		s.Mishaps = append(s.Mishaps, latest)
	})
}

// recentMishaps forgets the old ones, and gives a copy of the rest. The caller holds mu.
func (m *meter) recentMishaps() []wire.Mishap {
	m.stats.Mishaps = slices.DeleteFunc(m.stats.Mishaps, func(e wire.Mishap) bool { return m.since.Sub(e.Last) > mishapMemory })
	return slices.Clone(m.stats.Mishaps)
}
