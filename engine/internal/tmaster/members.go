package tmaster

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/internal/record"
)

// admit makes a new process the one incarnation of its container. A process that has been a member before is never
// admitted again, so one that was given up for dead cannot lock out its replacement.
func (w *world) admit(now time.Time) *move {
	for _, id := range slices.Sorted(maps.Keys(w.contacts)) {
		c := w.contacts[id]
		if !c.connected || c.Admitted || w.member(id) != nil || !w.wants(id) {
			continue
		}
		if c.Fingerprint != w.logical().Fingerprint() {
			return w.fail(now, &record.Failure{Time: now, Message: fmt.Sprintf(
				"container %d built another topology than was submitted; the program must build the same one everywhere", id)})
		}
		if _, taken := w.record.Members[id]; taken {
			return w.replaced(now, id)
		}
		m := w.move("container %d has joined from %s", id, c.Node)
		member := c.Member
		member.Joining = true
		m.Members[id] = member
		m.Lost = slices.DeleteFunc(slices.Clone(m.Lost), func(lost int) bool { return lost == id })
		return m
	}
	return nil
}

// noticeFailure finds what calls for a restore, or for dropping a change.
func (w *world) noticeFailure(now time.Time) *move {
	if w.fatal != nil {
		return w.fail(now, w.fatal)
	}
	settings, stopping := w.settings(), w.record.Phase == record.Stopping
	for _, id := range w.members() {
		heard := w.awake
		// The contact may be the member's replacement. That is for admit to deal with, and must not be restarted.
		if c := w.contacts[id]; c != nil {
			heard = later(heard, c.heard)
		}
		if now.Sub(heard) > settings.HeartbeatTimeout {
			m := w.lose(now, id, fmt.Sprintf("container %d has been silent for %v", id, settings.HeartbeatTimeout))
			if _, needed := w.plan().Container(id); needed {
				m.Lost = append(slices.Clip(m.Lost), id)
			}
			return m
		}
		if f := w.report(id).Failure; f != nil && !stopping {
			return w.upset(now, f, id)
		}
	}
	for _, id := range w.members() {
		broken := w.report(id).Broken
		for _, peer := range slices.Sorted(maps.Keys(broken)) {
			if _, member := w.record.Members[peer]; member && !stopping {
				return w.upset(now, &record.Failure{Time: now, Message: fmt.Sprintf(
					"the connection between containers %d and %d broke: %s", id, peer, broken[peer])}, id, peer)
			}
		}
	}
	if stuck := w.unaligned(); len(stuck) > 0 && now.Sub(later(w.awake, w.progressAt)) > settings.MarkerTimeout {
		return w.restore(now, &record.Failure{Time: now, Message: fmt.Sprintf(
			"%s made no progress towards a marker for %v", containers(stuck), settings.MarkerTimeout)})
	}
	return nil
}

// lose gives up a container's incarnation.
func (w *world) lose(now time.Time, id int, cause string) *move {
	m := w.move("%s", cause)
	if w.record.Phase != record.Stopping {
		m = w.upset(now, &record.Failure{Time: now, Message: cause}, id)
	}
	delete(m.Members, id)
	return m
}

// replaced gives up a container whose process has ended. If a restore has only just begun for want of a better
// cause, such as a broken connection, this is the cause.
func (w *world) replaced(now time.Time, id int) *move {
	cause := fmt.Sprintf("container %d ended, and has been restarted", id)
	m := w.lose(now, id, cause)
	if f := m.Failure; f != nil && m.Phase == record.Stopping && f.Component == "" && f.Container == 0 && !m.Killed {
		m.Failure = &record.Failure{Time: f.Time, Message: cause, Container: id}
	}
	return m
}

// noteExit adds to the last failure how its container ended, which the scheduler may soon forget.
func (w *world) noteExit(now time.Time) *move {
	f := w.record.Failure
	if f == nil || f.Container == 0 || !w.cluster.at.After(f.Time) || now.Sub(f.Time) > 4*pollEvery {
		return nil
	}
	exit := w.cluster.lastExit(f.Container)
	if exit == "" || exit == f.Exit {
		return nil
	}
	m := w.move("container %d had ended with: %s", f.Container, exit)
	m.Failure = new(*f)
	m.Failure.Exit = exit
	return m
}

// upset answers a failure among some containers. If one of them has only been preparing, nothing has happened yet.
func (w *world) upset(now time.Time, f *record.Failure, among ...int) *move {
	switch {
	case slices.ContainsFunc(among, func(id int) bool { return w.record.Members[id].Joining }):
		return w.dropChange(now, record.Outcome{Error: f.Error()})
	case f.Fatal:
		return w.fail(now, f)
	}
	return w.restore(now, f)
}

// fail ends the topology for a cause that no restore would mend.
func (w *world) fail(now time.Time, f *record.Failure) *move {
	m := w.move("the topology has failed: %v", f).enter(record.Failed, now)
	m.Failure, m.Pending = f, nil
	m.endChange(now, record.Outcome{Error: f.Error()})
	return m
}

// containers names some containers in a sentence.
func containers(ids []int) string {
	const most = 8
	text := "container"
	if len(ids) > 1 {
		text += "s"
	}
	for i, id := range ids[:min(len(ids), most)] {
		if i > 0 {
			text += ","
		}
		text += fmt.Sprint(" ", id)
	}
	if len(ids) > most {
		text += fmt.Sprintf(" and %d more", len(ids)-most)
	}
	return text
}
