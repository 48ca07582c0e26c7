package tmaster

import (
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/record"
)

// startCheckpoint sends a checkpoint's marker when one is due, and the last marker has been aligned.
func (w *world) startCheckpoint(now time.Time) *move {
	r := w.record
	if r.Pending != nil || w.finalized() || len(w.unaligned()) > 0 || r.Change != nil && r.Change.Phase == record.Switch {
		return nil
	}
	kind, last := record.CheckpointMarker, r.Committed()
	switch {
	case r.Change == nil && w.ended():
		kind = record.FinalMarker
	case r.Change != nil && r.Change.Phase == record.Retire, // which waits only for an earlier one
		w.wanted <= last.ID && now.Sub(later(r.Since, last.Time)) < w.checkpointInterval():
		return nil
	case w.checkpoint != nil:
		// A file stays for as long as one of its shards has not changed. Start afresh when they are mostly waste.
		if live, stored := w.checkpoint.Size(); stored > 3*live {
			kind = record.FullMarker
		}
	}
	m := w.move("")
	m.Marker = record.Marker{ID: r.Marker.ID + 1, Kind: kind, Epoch: w.plan().Epoch}
	m.Pending = &record.Pending{Marker: m.Marker, Since: now, Containers: w.plan().IDs()}
	return m
}

func (w *world) checkpointInterval() time.Duration {
	const longestTrial = 10 * time.Second // an upgrade waits for it
	if w.record.OnTrial {
		return min(w.settings().CheckpointInterval, longestTrial)
	}
	return w.settings().CheckpointInterval
}

// ended reports whether all the input that there will ever be has been read.
func (w *world) ended() bool {
	r := w.record
	return r.Discovered && len(w.lagging(w.plan().IDs(), func(report wire.Report) bool {
		return report.Ended && report.Passed >= r.Marker.ID
	})) == 0
}

func (w *world) unstored() []int {
	p := w.record.Pending
	return w.lagging(p.Containers, func(r wire.Report) bool { return r.Durable == p.ID })
}

// commit moves the pointer to a checkpoint whose parts are all durable.
func (w *world) commit(now time.Time) *move {
	p := w.record.Pending
	if p == nil || len(w.unstored()) > 0 {
		return nil
	}
	var parts []checkpoint.Part
	for _, id := range p.Containers {
		parts = append(parts, w.report(id).Parts...)
	}
	m := w.move("")
	m.manifest = &checkpoint.Manifest{
		Topology: w.logical().Name, Submission: m.Submission, ID: p.ID, Time: now,
		Components: checkpoint.Assemble(w.logical(), w.plan(), w.checkpoint, parts),
	}
	m.Checkpoints = append(m.Checkpoints, record.Checkpoint{
		ID: p.ID, Folder: w.folder.Checkpoints() + "/" + checkpoint.Folder(p.ID, m.Attempt),
		Time: now, Took: now.Sub(p.Since), Final: p.Kind == record.FinalMarker,
	})
	m.Checkpoints = m.Checkpoints[max(len(m.Checkpoints)-w.settings().CheckpointsRetained, 0):]
	m.Pending, m.Streak, m.OnTrial, m.Unsettled = nil, 0, false, nil
	return m
}

// finalized reports whether a checkpoint covers all the output that there will be.
func (w *world) finalized() bool { return w.record.Committed().Final }

// finish ends a topology whose output has all been published.
func (w *world) finish(now time.Time) *move {
	if last := w.record.Committed().ID; !w.finalized() || !w.published || w.swept != last || w.acknowledged != last {
		return nil
	}
	m := w.move("the topology has finished").enter(record.Finished, now)
	m.endChange(now, record.Outcome{Error: errEnded.Error()})
	return m
}
