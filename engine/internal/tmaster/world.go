package tmaster

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// A world is all that the master knows, and the pure core of its coordination: the goroutines around it write in
// what they learn, and next says what the record should become. It has no clock, and does no I/O.
type world struct {
	self   string // the master's container
	spec   *record.Spec
	folder record.Folder

	// These are stored, and change only by a move.
	record     *record.Record
	plans      map[string]*plan.Physical // those that the record names
	checkpoint *checkpoint.Checkpoint    // the committed one, or nil

	contacts   map[int]*contact
	awake      time.Time // the master has been listening since then, so earlier silence proves nothing
	progressAt time.Time // when the marker was sent, or last got anywhere
	measures   measures
	exceptions exceptions

	found        *discovery      // the latest; nil until there is one
	settled      int             // the attempt for which sinks and fences are in order
	published    bool            // the final checkpoint's output is
	swept        uint64          // the last commit after which old files were deleted
	acknowledged uint64          // the last that the sources were told of
	fatal        *record.Failure // found by the master itself
	noRoom       record.Outcome  // the scheduler's last refusal of a change
	wanted       uint64          // somebody waits for a checkpoint with this id or higher
	cluster      clusterView
	away         map[string]string // what does not answer, and its error
}

// A contact is the latest process that has claimed to be a container.
type contact struct {
	wire.Hello
	connected bool
	heard     time.Time
	report    wire.Report
}

// A move is one write of the record, with what must be in storage before it.
type move struct {
	*record.Record
	plans    map[string]*plan.Physical
	manifest *checkpoint.Manifest // of the record's newest checkpoint
	event    string               // for the log
}

// move starts a move from the present record.
func (w *world) move(event string, args ...any) *move {
	m := &move{Record: w.record.Clone(), plans: map[string]*plan.Physical{}, event: fmt.Sprintf(event, args...)}
	m.Revision++
	return m
}

// store gives a plan the next epoch, and returns the name under which the move will store it.
func (w *world) store(m *move, p *plan.Physical) string {
	m.LastEpoch++
	numbered := *p
	numbered.Epoch, m.LastTask = m.LastEpoch, max(m.LastTask, p.LastTask())
	m.LastContainer = slices.Max(append(p.IDs(), m.LastContainer))
	name := w.folder.Plan(numbered.Epoch, m.Term)
	m.plans[name] = &numbered
	return name
}

func (m *move) enter(phase record.Phase, now time.Time) *move {
	m.Phase, m.Since = phase, now
	return m
}

// next gives the move that is due, if one is. Failures come first, since a restore pre-empts all else.
func (w *world) next(now time.Time) *move {
	if w.record.Phase.Ended() {
		return nil
	}
	rules := []func(time.Time) *move{w.noticeFailure, w.admit, w.noteExit}
	switch w.record.Phase {
	case record.Stopping:
		rules = append(rules, w.gather)
	case record.Loading:
		rules = append(rules, w.run)
	default:
		// A checkpoint may always be due, so it comes last. It gets its turn while each step of a change is prepared.
		rules = append(rules, w.commit, w.finish, w.evacuate, w.advanceChange, w.assignSplits, w.startCheckpoint)
	}
	for _, rule := range rules {
		if m := rule(now); m != nil {
			return m
		}
	}
	return nil
}

// made takes note of a move that has been stored.
func (w *world) made(m *move, committed *checkpoint.Checkpoint, now time.Time) {
	if m.Marker != w.record.Marker {
		w.progressAt = now
	}
	if committed != nil {
		w.checkpoint = committed
	}
	w.noteFailure(m.Failure)
	w.record = m.Record
	maps.Copy(w.plans, m.plans)
	maps.DeleteFunc(w.plans, func(name string, _ *plan.Physical) bool { return !slices.Contains(planNames(w.record), name) })
	maps.DeleteFunc(w.contacts, func(id int, c *contact) bool { return !c.connected && !w.wants(id) })
}

// planNames lists the plans that a record points to.
func planNames(r *record.Record) []string {
	names := []string{r.Plan}
	if r.Change != nil {
		names = append(names, r.Change.Target, r.Change.Next)
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// hear takes in a container's report.
func (w *world) hear(id int, r wire.Report, now time.Time) {
	c := w.contacts[id]
	if r.Passed != c.report.Passed || r.Progress != c.report.Progress {
		w.progressAt = now
	}
	if r.Stats != nil && w.member(id) != nil {
		w.noteErrors(id, r.Stats)
		w.measures.add(id, r.Stats, w.logical(), now)
	}
	r.Stats = nil
	c.heard, c.report = now, r
}

// directive says what a contact is to do, or nothing if it must wait to be admitted.
func (w *world) directive(id int, now time.Time) (d wire.Directive, plans []*plan.Physical, ok bool) {
	r := w.record
	d = wire.Directive{Revision: r.Revision, Config: w.config()}
	switch {
	case !w.wants(id) || r.Phase.Ended():
		return d, nil, true // to run no attempt, until the scheduler stops it
	case w.member(id) == nil:
		d.Exit = true
		return d, nil, w.contacts[id].Admitted
	case w.signalled(id) && w.cannotEvacuate(now):
		d.Exit = true
		return d, nil, true
	}
	d.Attempt, d.Run = r.Attempt, r.Phase != record.Stopping
	if !d.Run {
		return d, nil, true
	}
	d.Marker, d.Committed, d.Paused, d.Activated = r.Marker, r.Committed(), r.Paused || r.Upgrading, r.Activated
	d.Epoch, plans = w.plan().Epoch, []*plan.Physical{w.plan()}
	if r.Change != nil && r.Change.Phase == record.Prepare {
		next := w.plans[r.Change.Next]
		d.NextEpoch, plans = next.Epoch, append(plans, next)
	}
	d.Peers = map[int]string{}
	for peer, m := range r.Members {
		d.Peers[peer] = m.Addr
	}
	return d, plans, true
}

func (w *world) logical() *plan.Logical  { return w.spec.Logical }
func (w *world) plan() *plan.Physical    { return w.plans[w.record.Plan] }
func (w *world) config() plan.Config     { return w.logical().Config.With(w.record.Config) }
func (w *world) settings() plan.Settings { return w.config().Settings("") }

// member gives a container's contact if that is the admitted incarnation.
func (w *world) member(id int) *contact {
	if m, ok := w.record.Members[id]; ok && w.contacts[id] != nil && w.contacts[id].Incarnation == m.Incarnation {
		return w.contacts[id]
	}
	return nil
}

// report gives a member's latest report of the present attempt, or an empty one.
func (w *world) report(id int) wire.Report {
	if c := w.member(id); c != nil && c.report.Attempt == w.record.Attempt {
		return c.report
	}
	return wire.Report{}
}

// lagging lists those of the containers whose report does not yet satisfy done.
func (w *world) lagging(ids []int, done func(wire.Report) bool) []int {
	return slices.DeleteFunc(slices.Clone(ids), func(id int) bool {
		r := w.report(id)
		return r.Attempt != 0 && done(r)
	})
}

func (w *world) members() []int { return slices.Sorted(maps.Keys(w.record.Members)) }

// active lists the members that have a part in the attempt, which includes those about to retire.
func (w *world) active() []int {
	return slices.DeleteFunc(w.members(), func(id int) bool { return w.record.Members[id].Joining })
}

// wants reports whether a container should be running.
func (w *world) wants(id int) bool {
	_, member := w.record.Members[id]
	_, planned := w.planned(id)
	return member || planned
}

// planned finds a container in the running plan, or in the one being moved to.
func (w *world) planned(id int) (plan.Container, bool) {
	for _, name := range planNames(w.record) {
		if c, ok := w.plans[name].Container(id); ok {
			return c, true
		}
	}
	return plan.Container{}, false
}

// unaligned lists the containers that have yet to pass the marker in flight.
func (w *world) unaligned() []int {
	m := w.record.Marker
	if m.Kind == record.NoMarker {
		return nil
	}
	return w.lagging(w.active(), func(r wire.Report) bool { return r.Passed >= m.ID })
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
