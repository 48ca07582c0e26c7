package tmaster

import (
	"math"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/plan"
)

const (
	historyLength = 6 // heartbeats, which span 5 s
	staleAfter    = 3 * wire.HeartbeatInterval
)

// measures keeps the containers' recent stats.
type measures struct {
	history map[int][]measurement // by container, oldest first
	loads   map[string][]float64  // by component: the recent tuples of each shard
	fadedAt time.Time
}

type measurement struct {
	*wire.Stats
	at time.Time
}

func (m measurement) task(id plan.TaskID) (wire.TaskStats, bool) {
	if m.Stats != nil {
		if i := slices.IndexFunc(m.Tasks, func(t wire.TaskStats) bool { return t.ID == id }); i >= 0 {
			return m.Tasks[i], true
		}
	}
	return wire.TaskStats{}, false
}

func (m *measures) add(container int, stats *wire.Stats, l *plan.Logical, now time.Time) {
	if m.history == nil {
		m.history, m.loads = map[int][]measurement{}, map[string][]float64{}
	}
	history := m.history[container]
	var last measurement
	if n := len(history); n > 0 && history[n-1].Attempt == stats.Attempt && history[n-1].Uptime <= stats.Uptime {
		last = history[n-1]
	} else {
		history = nil
	}
	m.history[container] = append(history[max(len(history)-historyLength+1, 0):], measurement{stats, now})

	m.fade(now)
	for _, t := range stats.Tasks {
		before, ok := last.task(t.ID)
		if !ok {
			continue
		} else if before.Switches != t.Switches {
			before.Shards = nil
		}
		name := l.Components[t.Component].Name
		loads := m.loads[name]
		for shard, tuples := range t.Shards {
			if shard >= len(loads) {
				loads = append(loads, make([]float64, shard+1-len(loads))...)
			}
			loads[shard] += float64(tuples - before.Shards[shard])
		}
		m.loads[name] = loads
	}
}

// fade forgets old loads, and containers that have gone.
func (m *measures) fade(now time.Time) {
	elapsed := now.Sub(m.fadedAt)
	if elapsed < wire.HeartbeatInterval {
		return
	}
	m.fadedAt = now
	keep := math.Exp(-elapsed.Seconds() / autopilot.LoadMemory)
	for _, loads := range m.loads {
		for i := range loads {
			loads[i] *= keep
		}
	}
	for container, history := range m.history {
		if now.Sub(history[len(history)-1].at) > time.Minute {
			delete(m.history, container)
		}
	}
}

// fresh gives a container's measurements, if the last is recent and of the given attempt.
func (m *measures) fresh(container, attempt int, now time.Time) []measurement {
	history := m.history[container]
	if n := len(history); n > 0 && now.Sub(history[n-1].at) < staleAfter && history[n-1].Attempt == attempt {
		return history
	}
	return nil
}

// span gives a task's oldest and newest stats among the last n, and the seconds between them, which are 0 if it
// has no fresh ones.
func (m *measures) span(t plan.Task, attempt int, now time.Time, n int) (first, last wire.TaskStats, seconds float64) {
	history := m.fresh(t.Container, attempt, now)
	if len(history) == 0 {
		return first, last, 0
	}
	newest := history[len(history)-1]
	last, ok := newest.task(t.ID)
	for _, older := range history[max(len(history)-n, 0):] {
		if first, found := older.task(t.ID); ok && found {
			return first, last, (newest.Uptime - older.Uptime).Seconds()
		}
	}
	return first, last, 0
}
