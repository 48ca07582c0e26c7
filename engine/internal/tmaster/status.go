package tmaster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
)

// Status describes the topology. A master that has lost the state manager still answers, with what it last knew.
func (m *Master) Status(context.Context, struct{}) (s control.Status, err error) {
	r := m.reign.Load()
	if r == nil {
		return s, control.ErrNoMaster
	}
	r.read(func(w *world) { s = w.status(time.Now()) })
	if r.ctx.Err() != nil {
		s.Away[awayState] = context.Cause(r.ctx).Error()
	}
	if s.State != control.Finished && s.State != control.Failed {
		self := control.Container{Node: m.Node, PID: m.location().PID, Instances: []string{}, Metrics: control.MetricsURL(m.HTTP)}
		s.Containers = slices.Insert(s.Containers, 0, self)
		s.Autopilot = r.pilot.status()
	}
	return s, nil
}

func (w *world) status(now time.Time) control.Status {
	s := control.StatusOf(w.record, w.spec, w.plan(), now)
	s.Waiting, s.Away = w.waiting(now), w.allAway()
	if w.record.Phase != record.Running {
		return s
	}
	lag, told := 0.0, false
	for i, placement := range w.plan().Components {
		c := s.Components[placement.Name]
		for _, t := range placement.Tasks {
			first, last, seconds := w.measures.span(t, w.record.Attempt, now, historyLength)
			if w.logical().Components[i].IsSpout() && last.Told {
				lag, told = max(lag, last.Lag.Seconds()), true
			}
			if seconds > 0 {
				c.Rate += float64(last.In-first.In) / seconds
				c.Utilization += (last.Busy - first.Busy).Seconds() / seconds / float64(len(placement.Tasks))
				c.Backpressure += (last.Blocked - first.Blocked).Seconds() / seconds / float64(len(placement.Tasks))
			}
		}
		s.Components[placement.Name] = c
	}
	if told {
		s.LagSeconds = &lag
	}
	return s
}

// allAway gives what the master or any container finds to be away.
func (w *world) allAway() map[string]string {
	away := maps.Clone(w.away)
	for _, id := range w.members() {
		if r := w.report(id); r.Storage != "" {
			away[awayStorage] = r.Storage
		} else if r.Publish != "" {
			away[awaySink] = r.Publish
		}
	}
	return away
}

// waiting says what holds up a start, a restore, a change or a commit.
func (w *world) waiting(now time.Time) string {
	switch r := w.record; {
	case r.Phase == record.Stopping && len(w.absent()) > 0:
		return containers(w.absent()) + " to start" + w.lastExit(w.absent())
	case r.Phase == record.Stopping && r.Attempt == 1 && w.found == nil:
		return "the sources to name their splits"
	case r.Phase == record.Stopping && w.settled != r.Attempt:
		return "the sinks to publish the last checkpoint's output and discard the rest"
	case r.Phase == record.Stopping && w.backoff() > 0:
		return fmt.Sprintf("a back-off of %v to pass, after %d restores in a row", w.backoff(), r.Streak)
	case r.Phase == record.Loading && len(w.unready()) > 0:
		return containers(w.unready()) + " to load state and connect"
	case r.Phase != record.Running:
	case r.Change != nil && r.Change.Phase == record.Prepare && len(w.unprepared()) > 0:
		return containers(w.unprepared()) + " to prepare for a change" + w.lastExit(w.unprepared())
	case len(w.unaligned()) > 0 && (r.Change != nil || r.Pending != nil && now.Sub(r.Pending.Since) > time.Second):
		return containers(w.unaligned()) + " to pass a marker"
	case r.Pending != nil && len(w.unstored()) > 0 && now.Sub(r.Pending.Since) > time.Second:
		return containers(w.unstored()) + " to store a checkpoint"
	case w.finalized():
		return "the sinks to publish the last of their output"
	}
	return ""
}

// lastExit adds what the scheduler knows of why one of the containers ended.
func (w *world) lastExit(ids []int) string {
	for _, id := range ids {
		if exit := w.cluster.lastExit(id); exit != "" {
			return fmt.Sprintf(" (container %d last ended with: %s)", id, exit)
		}
	}
	return ""
}
