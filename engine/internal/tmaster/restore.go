package tmaster

import (
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// restore gives up the attempt. The next one starts from the last checkpoint, in the containers that are left.
func (w *world) restore(now time.Time, f *record.Failure) *move {
	m := w.abandon(now, f.Error())
	m.event = "restoring: " + f.Error()
	m.Failure, m.Restores, m.Streak = f, m.Restores+1, m.Streak+1
	return m
}

// abandon has all containers stop the present attempt.
func (w *world) abandon(now time.Time, cause string) *move {
	m := w.move("%s", cause).enter(record.Stopping, now)
	m.Attempt++
	m.Marker, m.Pending = record.Marker{ID: m.Marker.ID}, nil
	running := w.plan()
	if c := m.Change; c != nil && c.Steps == 0 {
		m.endChange(now, record.Outcome{Error: "it was dropped for a restore: " + cause})
	} else if c != nil {
		// Any checkpoint restores under any plan, so the steps that remain can be skipped.
		if running = w.plans[c.Target]; m.Plan != c.Target {
			m.Plan = w.store(m, running)
		}
		m.endChange(now, record.Outcome{})
	}
	m.keepMembers(running)
	return m
}

// keepMembers dismisses the members that a plan has no use for.
func (m *move) keepMembers(p *plan.Physical) {
	unplanned := func(id int) bool { _, ok := p.Container(id); return !ok }
	maps.DeleteFunc(m.Members, func(id int, _ record.Member) bool { return unplanned(id) })
	m.Lost = slices.DeleteFunc(slices.Clone(m.Lost), unplanned)
}

// absent lists the plan's containers that have yet to join the attempt.
func (w *world) absent() []int {
	return w.lagging(w.plan().IDs(), func(wire.Report) bool { return true })
}

// backoff is the wait before an attempt. It grows while restores follow each other with no commit between.
func (w *world) backoff() time.Duration {
	if w.record.Streak < 2 {
		return 0
	}
	return wire.Backoff(w.record.Streak-2, 250*time.Millisecond, 30*time.Second)
}

// mustSettle reports whether the sinks are to be put in order now, which is once no container that can be heard
// runs an earlier attempt.
func (w *world) mustSettle(now time.Time) bool {
	const patience = 2 * time.Second // of a kill
	r := w.record
	return r.Phase == record.Stopping && w.settled != r.Attempt && (len(w.absent()) == 0 || r.Killed && now.Sub(r.Since) > patience)
}

// gather starts an attempt once all its containers are there.
func (w *world) gather(now time.Time) *move {
	r, absent := w.record, w.absent()
	switch {
	case r.Killed && w.settled == r.Attempt:
		return w.stopped(now)
	case r.Killed, r.Attempt == 1 && w.found == nil:
		return nil
	case w.hasNewSplits():
		m := w.move("the spouts have their splits")
		m.Plan = w.store(m, w.place(w.plan().Packing, nil))
		return m
	case len(absent) > 0:
		return w.evict(now, absent)
	case w.settled != r.Attempt || now.Sub(r.Since) < w.backoff():
		return nil
	}
	m := w.move("attempt %d starts from checkpoint %d", r.Attempt, r.Committed().ID).enter(record.Loading, now)
	m.join(w.plan())
	m.activate(now)
	return m
}

// evict deals the instances of containers that have not come back to those that are there.
func (w *world) evict(now time.Time, absent []int) *move {
	survivors := len(w.plan().Containers) - len(absent)
	if w.record.Attempt == 1 || survivors == 0 || now.Sub(later(w.awake, w.record.Since)) < 2*w.settings().HeartbeatTimeout {
		return nil
	}
	repacked, err := packing.Repack(w.logical(), w.plan().Packing, packing.Request{Size: w.spec.Size, Drop: absent, Containers: survivors})
	if err != nil {
		return w.fail(now, &record.Failure{Time: now, Message: err.Error()})
	}
	m, p := w.move("%s did not come back, so the others take over", containers(absent)), w.place(repacked, nil)
	m.Plan = w.store(m, p)
	m.keepMembers(p)
	return m
}

// join gives a plan's containers a part in the attempt.
func (m *move) join(p *plan.Physical) {
	for _, id := range p.IDs() {
		member := m.Members[id]
		member.Joining = false
		m.Members[id] = member
	}
}

func (m *move) activate(now time.Time) {
	if !m.Paused && m.Activated.IsZero() && m.Phase != record.Stopping {
		m.Activated = now
	}
}

func (w *world) unready() []int {
	return w.lagging(w.plan().IDs(), func(r wire.Report) bool { return r.Ready })
}

// run ends the loading.
func (w *world) run(now time.Time) *move {
	if len(w.unready()) > 0 {
		return nil
	}
	return w.move("attempt %d is running", w.record.Attempt).enter(record.Running, now)
}
