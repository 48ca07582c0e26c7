package instance

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
)

// An ackedDriver feeds a Heron-style spout, and follows the tree of each tuple that it emits.
type ackedDriver struct {
	*Task
	spout      AckedSpout
	took       func(id any)
	tracked    bool // false under at-most-once, where a tuple is acked before it is emitted
	feedsState bool
	settings   plan.Settings
	read       *Orders // those that settings were read from

	trees          map[uint64]tree // the incomplete ones, by root
	oldest, newest uint64          // roots are consecutive, so those before oldest are complete
	complete       []completed     // waiting for a commit, oldest first

	idle    idler
	ended   bool
	leaving bool
	leaveBy time.Time // after which a failure earns no replay, or one tuple that always fails would keep it for good
	replays int       // failed tuples that a leaving spout may still emit again

	reading, inFlight bool // as reported
}

type tree struct {
	id    any
	xor   uint64
	began time.Time
}

// A completed tree has had its effects before the task passed on any marker later than this one.
type completed struct {
	id     any
	marker uint64
}

func newAckedDriver(t *Task) *ackedDriver {
	logical := t.Program.Logical
	d := &ackedDriver{
		Task: t, spout: t.operator.(AckedSpout), trees: map[uint64]tree{}, oldest: 1, reading: true,
		tracked: logical.Guarantee != plan.AtMostOnce, feedsState: logical.FeedsState(t.Component),
	}
	// The task may be stopped in the middle of an emit. By then the tree must have begun, so that it is failed too,
	// or under at-most-once the tuple must have been acked, so that it is never delivered again.
	if d.took = d.spout.Ack; d.tracked {
		d.took = func(id any) { d.trees[d.newest] = tree{id: id, began: time.Now()} }
	}
	return d
}

func (d *ackedDriver) start(*checkpoint.Checkpoint) error {
	self, _ := d.placement().Task(d.Self.ID)
	if d.leaving = self.Leaving; d.leaving && d.leaveBy.IsZero() {
		d.leaveBy = time.Now().Add(2 * d.orders.Config.Settings(d.component.Name).MessageTimeout)
	}
	d.publishState()
	return nil
}

func (d *ackedDriver) work() (busy bool, retry time.Time, err error) {
	if d.read != d.orders {
		d.read, d.settings = d.orders, d.orders.Config.Settings(d.component.Name)
	}
	now := time.Now()
	d.env.aimAt(0)
	d.collect(now)
	retry = d.expire(now)
	for len(d.complete) > 0 && d.complete[0].marker < d.orders.Committed {
		id := d.complete[0].id
		d.complete[0], d.complete = completed{}, d.complete[1:]
		d.spout.Ack(id)
	}
	if d.env.woken.Swap(false) {
		d.idle = idler{}
	}
	n := 0
	for ; n < maxRun && d.mayEmit(now) && (n == 0 || !d.env.due.Load()); n++ {
		if emitted, err := d.emit(); err != nil {
			return false, retry, err
		} else if !emitted {
			break
		}
	}
	if d.idle.until.After(now) {
		retry = earlier(retry, d.idle.until)
	}
	d.meter.account(n, nil)
	d.publishState()
	return n > 0 || d.mayEmit(now), retry, nil
}

func (d *ackedDriver) mayEmit(now time.Time) bool {
	return !d.orders.Paused && !d.ended && !d.idle.until.After(now) && len(d.trees) < d.settings.MaxSpoutPending &&
		(!d.leaving || d.replays > 0)
}

func (d *ackedDriver) emit() (emitted bool, err error) {
	d.newest++
	root := d.begin()
	defer d.end()
	if d.tracked {
		root.trees = append(root.trees, stmgr.Ack{Spout: d.Self.ID, Root: d.newest})
	}
	var pause error // io.EOF or an Idle
	err = d.try(func() error {
		err := d.spout.Next(d.took)
		if isPause(err) {
			pause, err = err, nil
		}
		return err
	})
	if bad, passed := errors.AsType[*BadRecord](err); passed {
		err = d.giveUp(err, 0, func() string { return bad.Record })
	}
	if idle, ok := errors.AsType[Idle](pause); ok {
		d.idle.rest(idle)
		return false, nil
	}
	if d.ended = pause != nil; d.ended || err != nil {
		return false, err
	}
	d.idle, d.replays = idler{}, max(d.replays-1, 0)
	switch t, taken := d.trees[d.newest]; {
	case !taken:
	case root.trees[0].XOR == 0: // nothing subscribes to it
		delete(d.trees, d.newest)
		d.finish(t, t.began)
	default:
		t.xor = root.trees[0].XOR
		d.trees[d.newest] = t
	}
	return true, nil
}

// collect applies the acks in the mail. Those of trees that have already failed are dropped.
func (d *ackedDriver) collect(now time.Time) {
	for _, ack := range d.mail.Acks {
		t, ok := d.trees[ack.Root]
		if !ok {
			continue
		}
		if t.xor ^= ack.XOR; ack.Failed {
			d.failTree(ack.Root)
		} else if t.xor == 0 {
			delete(d.trees, ack.Root)
			d.finish(t, now)
		} else {
			d.trees[ack.Root] = t
		}
	}
	d.mail.Acks = d.mail.Acks[:0]
}

// finish acks a complete tree, or has it wait for the commit if a restore could still undo its effects.
func (d *ackedDriver) finish(t tree, now time.Time) {
	d.meter.count(func(s *wire.TaskStats) { s.Acked, s.CompleteLatency = s.Acked+1, s.CompleteLatency+now.Sub(t.began) })
	if d.feedsState {
		d.complete = append(d.complete, completed{t.id, d.marker})
	} else {
		d.spout.Ack(t.id)
	}
}

func (d *ackedDriver) failTree(root uint64) {
	id := d.trees[root].id
	delete(d.trees, root)
	d.meter.count(func(s *wire.TaskStats) { s.Failed++ })
	d.ended, d.idle = false, idler{}
	if !d.leaving || time.Now().Before(d.leaveBy) {
		d.replays++
	} else {
		d.Logger.Warn("a tuple has failed while the instance retires, and only its source can deliver it again", "id", id)
	}
	d.spout.Fail(id)
}

// expire fails the trees that have timed out, and returns when the next one will.
func (d *ackedDriver) expire(now time.Time) time.Time {
	for ; d.oldest <= d.newest; d.oldest++ {
		if t, ok := d.trees[d.oldest]; ok {
			if deadline := t.began.Add(d.settings.MessageTimeout); deadline.After(now) {
				return deadline
			}
			d.failTree(d.oldest)
		}
	}
	return time.Time{}
}

func (d *ackedDriver) publishState() {
	// A spout that is asked for its replay and has none is taken to leave replaying to its source.
	replaying := d.replays > 0 && !d.ended && d.idle.polls == 0
	unsettled := len(d.trees) > 0 || len(d.complete) > 0
	reading, inFlight := unsettled || !d.ended, d.leaving && (unsettled || replaying)
	if reading != d.reading || inFlight != d.inFlight {
		d.reading, d.inFlight = reading, inFlight
		d.report(func(s *Status) { s.Reading, s.InFlight = reading, inFlight })
	}
}

func (d *ackedDriver) capture(uint64) ([]*capture, []checkpoint.Transaction, error) {
	return nil, nil, nil
}

func (d *ackedDriver) switched(*plan.Physical, func(plan.TaskID) *stmgr.Handoff) error {
	return d.start(nil)
}

// An acked spout has no shards, and no event time.
func (d *ackedDriver) drain(bool) error                                   { return nil }
func (d *ackedDriver) watermark() (w stmgr.Watermark, ok bool, err error) { return w, false, nil }
func (d *ackedDriver) release(int) []byte                                 { return nil }
func (d *ackedDriver) adopt(stmgr.Handoff, []int) error                   { return nil }

// stop fails all that a restore is about to undo, so that the source can deliver it again.
func (d *ackedDriver) stop() {
	for _, c := range d.complete {
		d.spout.Fail(c.id)
	}
	for _, root := range slices.Sorted(maps.Keys(d.trees)) {
		d.spout.Fail(d.trees[root].id)
	}
}
