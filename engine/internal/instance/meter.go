package instance

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
)

// state is what a task spends its time on.
type state int

const (
	busy state = iota
	idle
	blocked  // on output
	aligning // it has input, and must hold it for a marker or a shard
)

// A meter accounts for a task's time and tuples. The task updates it once a batch; any goroutine may read it.
type meter struct {
	task *Task

	// The task's recent tuples and the time that they took, busy or blocked. These belong to its goroutine.
	tuples, seconds float64
	accounted       time.Duration

	mu       sync.Mutex
	stats    wire.TaskStats
	state    state
	occupied float64 // the share of its slots in use, which is busy while the task itself waits
	since    time.Time
	spent    [4]time.Duration
	byGroup  []uint64
	toldAt   time.Time
	movedAt  time.Time // when it last finished a tuple, or changed its state
}

func newMeter(t *Task) *meter {
	return &meter{task: t, since: time.Now(), movedAt: time.Now(), byGroup: make([]uint64, t.component.KeyGroups), stats: wire.TaskStats{
		ID: t.Self.ID, Component: t.Component, Index: t.Self.Index, Shards: map[int]uint64{}, Watermark: stmgr.Unknown, Newest: stmgr.Unknown,
		Out: make([]uint64, len(t.component.Outputs)), Sent: make([]uint64, len(t.Program.Components)),
	}}
}

func (m *meter) enter(s state) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance()
	m.state, m.movedAt = s, m.since
}

func (m *meter) advance() {
	now := time.Now()
	elapsed := now.Sub(m.since)
	if m.state == idle || m.state == aligning {
		working := time.Duration(m.occupied * float64(elapsed))
		m.spent[busy], elapsed = m.spent[busy]+working, elapsed-working
	}
	m.spent[m.state] += elapsed
	m.since = now
}

func (m *meter) occupy(share float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance()
	m.occupied = share
}

func (m *meter) fired(timers uint64) {
	m.count(func(s *wire.TaskStats) { s.Fired, m.movedAt = s.Fired+timers, time.Now() })
}

// account adds tuples that have been processed, with their keys' hashes if they have any, and brings the counts of
// output up to date.
func (m *meter) account(tuples int, hashes []uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, output := range m.task.out.streams {
		m.stats.Out[i] = output.Emitted
	}
	copy(m.stats.Sent, m.task.out.sent)
	if tuples == 0 {
		return
	}
	m.stats.In += uint64(tuples)
	for _, hash := range hashes {
		m.byGroup[plan.KeyGroup(hash, len(m.byGroup))]++
	}
	m.advance()
	m.movedAt = m.since
	active := m.spent[busy] + m.spent[blocked]
	seconds := (active - m.accounted).Seconds()
	const memory = 0.2 // seconds of activity
	keep := memory / (memory + seconds)
	m.tuples, m.seconds, m.accounted = m.tuples*keep+float64(tuples), m.seconds*keep+seconds, active
}

func (m *meter) accountSplit(split, tuples int) {
	m.account(tuples, nil)
	m.count(func(s *wire.TaskStats) { s.Shards[split] += uint64(tuples) })
}

// pace gives the tuples a second that the task gets through while it has input.
func (m *meter) pace() float64 { return m.tuples / max(m.seconds, 1e-9) }

// switched restarts the counts of shards, some of which have left.
func (m *meter) switched() {
	m.count(func(s *wire.TaskStats) {
		clear(m.byGroup)
		clear(s.Shards)
		s.HotKeys, s.Switches = nil, s.Switches+1
	})
}

func (m *meter) count(change func(*wire.TaskStats)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.stats)
}

// told is count for a source's answer about its backlog.
func (m *meter) told(change func(*wire.TaskStats)) {
	m.count(func(s *wire.TaskStats) {
		m.toldAt = time.Now()
		change(s)
	})
}

// Stats may be called from any goroutine.
func (t *Task) Stats() wire.TaskStats {
	m := t.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance()
	s := m.stats
	s.Out, s.Sent, s.Shards = slices.Clone(s.Out), slices.Clone(s.Sent), maps.Clone(s.Shards)
	s.Mishaps = m.recentMishaps()
	s.Busy, s.Idle, s.Blocked, s.Aligning = m.spent[busy], m.spent[idle], m.spent[blocked], m.spent[aligning]
	if m.state == busy {
		s.Stuck = m.since.Sub(m.movedAt)
	}
	s.Told = m.since.Sub(m.toldAt) < watchTimeout
	if s.QueuedTuples, s.QueuedBytes = t.inbox.Queued(); m.tuples > 0 {
		s.QueuedTime = time.Duration(float64(s.QueuedTuples) / m.pace() * float64(time.Second))
	}
	for group, tuples := range m.byGroup {
		if tuples > 0 {
			s.Shards[group] = tuples
		}
	}
	return s
}

// Progress grows for as long as the task gets anywhere. Retrying counts.
func (t *Task) Progress() uint64 {
	t.meter.mu.Lock()
	defer t.meter.mu.Unlock()
	return t.meter.stats.In + t.meter.stats.Fired + t.meter.stats.Errors
}
