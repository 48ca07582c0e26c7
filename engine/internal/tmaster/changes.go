package tmaster

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

var (
	errBusy  = errors.New("the topology is being restored or changed")
	errEnded = errors.New("the topology's input has ended")
)

// splitsChange starts the id of a change that only assigns new splits.
const splitsChange = "splits-"

// A request asks for a change of plan.
type request struct {
	id     string
	redeal map[string]bool
	packing.Request
}

// repack gives the packing that a request leads to.
func (w *world) repack(q request) (plan.Packing, error) {
	r := q.Request
	r.Size, r.Algorithm, r.LastContainer = w.spec.Size, w.settings().Packing, w.record.LastContainer
	r.Nodes, r.Hosts = w.cluster.nodesWithRoom(r.Size.OrDefault().Resources), w.hosts()
	return packing.Repack(w.logical(), w.plan().Packing, r)
}

// hosts gives the node of each member.
func (w *world) hosts() map[int]string {
	hosts := map[int]string{}
	for id, m := range w.record.Members {
		hosts[id] = m.Node
	}
	return hosts
}

// place turns a packing into the plan that is to follow the running one.
func (w *world) place(p plan.Packing, redeal map[string]bool) *plan.Physical {
	layout := plan.Layout{Previous: w.plan(), LastTask: w.record.LastTask, Loads: w.measures.loads, Redeal: redeal}
	if d := w.found; d != nil {
		layout.Splits, layout.Complete, layout.Starts = d.splits, d.complete, d.starts
	}
	return plan.Place(w.logical(), p, layout)
}

// beginChange starts to prepare for a packing.
func (w *world) beginChange(now time.Time, q request, to plan.Packing) (*move, error) {
	switch r := w.record; {
	case r.Phase.Ended() || r.Marker.Kind == record.FinalMarker || w.finalized():
		return nil, errEnded
	case r.Phase != record.Running || r.Change != nil:
		return nil, errBusy
	}
	m, target := w.move("change %s is being prepared", q.id), w.place(to, q.redeal)
	m.Change = &record.Change{ID: q.id, Since: now}
	m.Change.Target = w.store(m, target)
	w.prepareStep(m, m.plans[m.Change.Target])
	return m, nil
}

// prepareStep plans the next switch on the way to target.
func (w *world) prepareStep(m *move, target *plan.Physical) {
	c := m.Change
	step, last := plan.Step(w.logical(), w.plan(), target, w.shardSizes())
	if c.Phase, c.Last, c.Next = record.Prepare, last, c.Target; !last || c.Steps > 0 {
		c.Next = w.store(m, step)
	}
	if last {
		c.Target = c.Next
	}
}

// shardSizes gives the bytes of each component's shards, as of the last checkpoint.
func (w *world) shardSizes() map[string][]int64 {
	sizes := map[string][]int64{}
	if w.checkpoint == nil {
		return sizes
	}
	for _, c := range w.checkpoint.Components {
		sizes[c.Name] = make([]int64, c.KeyGroups+len(c.Splits))
		for _, f := range c.Files {
			for _, s := range f.Shards {
				sizes[c.Name][s.Index] = s.Size
			}
		}
	}
	return sizes
}

// unprepared lists the containers that the next switch waits for. While some have yet to come it lists only those,
// since the others cannot be prepared without them.
func (w *world) unprepared() []int {
	next := w.plans[w.record.Change.Next]
	if absent := w.lagging(next.IDs(), func(wire.Report) bool { return true }); len(absent) > 0 {
		return absent
	}
	ids := slices.Concat(w.active(), next.IDs())
	slices.Sort(ids)
	return w.lagging(slices.Compact(ids), func(r wire.Report) bool { return r.Prepared == next.Epoch && r.Settled })
}

// advanceChange takes a change through its phases.
func (w *world) advanceChange(now time.Time) *move {
	c := w.record.Change
	switch {
	case c == nil:
		return nil
	case c.Phase == record.Prepare:
		return w.sendSwitch(now)
	case c.Phase == record.Switch:
		if len(w.unaligned()) > 0 {
			return nil
		}
		m := w.move("")
		if m.Change.Phase = record.Retire; !c.Last {
			w.prepareStep(m, w.plans[c.Target])
		}
		return m
	}
	// A container that the plan has dropped may still be storing its part of a checkpoint.
	if p := w.record.Pending; p != nil && slices.ContainsFunc(p.Containers, func(id int) bool { _, ok := w.planned(id); return !ok }) {
		return nil
	}
	m := w.move("change %s has taken effect, at epoch %d", c.ID, w.plan().Epoch)
	m.endChange(now, record.Outcome{})
	m.keepMembers(w.plan())
	return m
}

func (w *world) sendSwitch(now time.Time) *move {
	c, waiting := w.record.Change, w.unprepared()
	if timeout := w.settings().PrepareTimeout; c.Steps == 0 {
		for _, id := range waiting {
			if r := w.report(id); r.Unprepared == w.plans[c.Next].Epoch {
				return w.dropChange(now, record.Outcome{Error: r.Cause.Error()})
			}
		}
		switch {
		case w.noRoom.ID == c.ID:
			return w.dropChange(now, w.noRoom)
		case len(waiting) > 0 && now.Sub(later(w.awake, c.Since)) > timeout:
			return w.dropChange(now, record.Outcome{Error: fmt.Sprintf("%s did not come within %v", containers(waiting), timeout)})
		case len(waiting) > 0 && w.ended():
			return w.dropChange(now, record.Outcome{Error: errEnded.Error()})
		}
	}
	if len(waiting) > 0 || len(w.unaligned()) > 0 {
		return nil
	}
	next := w.plans[c.Next]
	m := w.move("switching to epoch %d", next.Epoch)
	m.Plan = c.Next
	m.Marker = record.Marker{ID: m.Marker.ID + 1, Kind: record.SwitchMarker, Epoch: next.Epoch}
	m.Change.Phase, m.Change.Next, m.Change.Steps = record.Switch, "", c.Steps+1
	m.join(next)
	return m
}

// dropChange gives up a change that has yet to switch, which leaves all as it was.
func (w *world) dropChange(now time.Time, why record.Outcome) *move {
	m := w.move("a change is dropped: %s", why.Error)
	m.endChange(now, why)
	m.keepMembers(w.plan())
	return m
}

func (m *move) endChange(now time.Time, o record.Outcome) {
	const kept = 8
	if m.Change == nil {
		return
	}
	o.ID, o.Time = m.Change.ID, now
	m.Outcomes, m.Change = append(m.Outcomes[max(len(m.Outcomes)-kept+1, 0):], o), nil
}

// hasNewSplits reports whether a spout has a split that the running plan lacks, or has had its last.
func (w *world) hasNewSplits() bool {
	if w.found == nil {
		return false
	}
	for _, c := range w.plan().Components {
		if len(plan.Union(c.Splits, w.found.splits[c.Name])) > len(c.Splits) || w.found.complete[c.Name] && !c.Complete {
			return true
		}
	}
	return false
}

// assignSplits brings new splits into the plan, by a change like any other.
func (w *world) assignSplits(now time.Time) *move {
	if w.record.Discovered || w.record.Change != nil {
		return nil
	}
	if w.hasNewSplits() {
		q := request{id: splitsChange + strconv.Itoa(w.record.Revision)}
		m, _ := w.beginChange(now, q, w.plan().Packing) // or else later
		return m
	}
	if w.found == nil || !w.found.final() {
		return nil
	}
	m := w.move("")
	m.Discovered = true
	return m
}
