package instance

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
)

// maxRun is how many records a spout reads before it looks at its orders, and turns to another split.
const maxRun = 512

// A spoutDriver reads the task's splits in turn.
type spoutDriver struct {
	*Task
	spout    Spout
	splits   []*split
	turn     int
	watcher  *watcher  // nil if the source cannot tell its backlog
	reserver *reserver // nil unless the guarantee is at-most-once
}

type split struct {
	splitState
	index   int
	name    string
	reader  SplitReader // opened at its first turn
	changed uint64      // the last marker before its state last changed
	idle    idler
}

// isPause reports whether a spout's error only says that there is nothing to read.
func isPause(err error) bool {
	if err == nil {
		return false
	}
	_, bad := errors.AsType[*BadRecord](err) // whose cause may well be an io.EOF
	return !bad && (errors.Is(err, io.EOF) || errors.Is(err, Idle{}))
}

// shortestRest keeps a source whose records come microseconds apart from sending each in a batch of its own.
const shortestRest = 250 * time.Microsecond

// An idler spaces out the polls of a source that has no input.
type idler struct {
	until  time.Time
	polls  int
	began  time.Time
	lasted time.Duration // from the first poll that found nothing to the last
}

func (i *idler) rest(idle Idle) {
	if i.began.IsZero() {
		i.began = time.Now()
	}
	i.lasted = time.Since(i.began)
	if i.until = idle.Until; i.until.IsZero() {
		i.until = time.Now().Add(wire.Backoff(i.polls, time.Millisecond, 50*time.Millisecond))
	} else if soonest := time.Now().Add(shortestRest); i.until.Before(soonest) {
		i.until = soonest
	}
	i.polls++
}

func newSpoutDriver(t *Task) *spoutDriver {
	d := &spoutDriver{Task: t, spout: t.operator.(Spout)}
	if t.definition.Backlog != nil {
		d.watcher = startWatcher(t)
	}
	if t.Program.Logical.Guarantee == plan.AtMostOnce {
		d.reserver = startReserver(t)
	}
	return d
}

func (d *spoutDriver) start(from *checkpoint.Checkpoint) error {
	if d.awaited != nil {
		return nil // it has joined by a switch, which brings its splits
	}
	states := map[int]splitState{}
	err := d.load(from, func(index int, data []byte, e *checkpoint.Evolution) error {
		var s splitState
		err := s.decode(data)
		if err == nil {
			s.position, err = e.Position(s.position)
		}
		states[index] = s
		return err
	})
	var reserved map[int]uint64
	if err == nil && d.reserver != nil {
		reserved, err = d.reserver.earlier()
	}
	for _, index := range d.owned() {
		s, ok := states[index]
		if !ok {
			s = newSplitState()
		}
		s.skipTo = max(s.skipTo, reserved[index])
		d.add(index, s)
	}
	d.recount()
	return err
}

func (d *spoutDriver) add(index int, state splitState) {
	s := &split{splitState: state, index: index, name: d.placement().Splits[index], changed: d.marker}
	if s.position == nil {
		s.position = d.placement().Starts[s.name]
	}
	d.splits = append(d.splits, s)
	d.watcher.update(s)
}

// recount reports whether any split has input left.
func (d *spoutDriver) recount() {
	n := 0
	for _, s := range d.splits {
		if !s.ended {
			n++
		}
	}
	d.meter.count(func(s *wire.TaskStats) { s.Splits = n })
	d.report(func(s *Status) { s.Reading = n > 0 })
}

func (d *spoutDriver) work() (busy bool, retry time.Time, err error) {
	if d.orders.Paused {
		return false, retry, nil
	}
	if d.env.woken.Swap(false) {
		for _, s := range d.splits {
			s.idle.until, s.idle.polls = time.Time{}, 0
		}
	}
	now := time.Now()
	for range d.splits {
		d.turn = (d.turn + 1) % len(d.splits)
		switch s := d.splits[d.turn]; {
		case s.ended:
		case s.idle.until.After(now):
			retry = earlier(retry, s.idle.until)
		default:
			if most := d.reserver.allowance(s, now); most > 0 {
				return true, retry, d.read(s, min(most, maxRun))
			}
		}
	}
	return false, retry, nil
}

// read takes up to most records from a split.
func (d *spoutDriver) read(s *split, most uint64) error {
	if s.reader == nil {
		err := d.try(func() (err error) { s.reader, err = d.spout.OpenSplit(s.name, s.position); return err })
		if err != nil {
			return fmt.Errorf("opening %s: %w", s.name, err)
		}
	}
	first := s.records
	d.env.newest = s.newest
	var pause error // io.EOF or an Idle
	next := func() error {
		err := s.reader.Read(s.records < s.skipTo)
		if isPause(err) {
			pause, err = err, nil
		}
		return err
	}
	for pause == nil && s.records-first < most && (s.records == first || !d.env.due.Load()) {
		origin := stmgr.NewOrigin(d.Component, s.index, s.records+1)
		d.env.aimAt(origin)
		if err := d.try(next); err != nil {
			bad, passed := errors.AsType[*BadRecord](err)
			if !passed {
				return tupleError{err, origin}
			}
			if s.records >= s.skipTo {
				if err := d.giveUp(err, origin, func() string { return bad.Record }); err != nil {
					return err
				}
			}
		}
		if pause == nil {
			s.records++
		}
	}
	s.position, s.newest, s.changed = s.reader.Position(), d.env.newest, d.marker
	d.meter.accountSplit(s.index, int(s.records-first))
	if s.records > first {
		s.idle = idler{}
	}
	if idle, ok := errors.AsType[Idle](pause); ok {
		if s.idle.rest(idle); d.component.EventTime { // it must be asked in order to be found idle
			s.idle.until = earlier(s.idle.until, time.Now().Add(watchEvery))
		}
	} else if pause != nil {
		s.ended = true
		d.closeSplit(s)
		d.recount()
	}
	d.watcher.update(s)
	return nil
}

func (d *spoutDriver) closeSplit(s *split) {
	if s.reader == nil {
		return
	}
	if err := Guard(s.reader.Close); err != nil {
		d.Logger.Warn("closing a split failed", "split", s.name, "error", err)
	}
	s.reader = nil
}

func (d *spoutDriver) drain(bool) error { return nil }

func (d *spoutDriver) capture(since uint64) ([]*capture, []checkpoint.Transaction, error) {
	var captures []*capture
	for _, s := range d.splits {
		if s.changed >= since {
			captures = append(captures, newCapture(s.index, s.encode))
		}
	}
	return captures, nil, nil
}

func (d *spoutDriver) release(index int) []byte {
	i := slices.IndexFunc(d.splits, func(s *split) bool { return s.index == index })
	s := d.splits[i]
	d.splits = slices.Delete(d.splits, i, i+1)
	d.closeSplit(s)
	d.watcher.forget(index)
	return s.encode()
}

// An aimer is a reader that reads ahead. Aimed reports whether it holds tuples whose receivers are already chosen.
type aimer interface{ Aimed() bool }

// switched takes up the splits that are new to the topology, and has what was aimed by the old plan read again.
func (d *spoutDriver) switched(previous *plan.Physical, _ func(plan.TaskID) *stmgr.Handoff) error {
	for _, s := range d.splits {
		if r, ok := s.reader.(aimer); ok && r.Aimed() {
			d.closeSplit(s)
		}
	}
	for _, index := range d.owned() {
		if index >= len(previous.Components[d.Component].Owners) {
			d.add(index, newSplitState())
		}
	}
	d.meter.switched()
	d.recount()
	return nil
}

func (d *spoutDriver) adopt(h stmgr.Handoff, splits []int) error {
	for _, index := range splits {
		var s splitState
		if err := s.decode(h.Shards[index]); err != nil {
			return fmt.Errorf("split %d came from another task and cannot be decoded: %w", index, err)
		}
		d.add(index, s)
	}
	d.recount()
	return nil
}

func (d *spoutDriver) stop() {
	for _, s := range d.splits {
		d.closeSplit(s)
	}
}
