package instance

import (
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
)

// Time gives the event time of the tuple at hand, in Unix nanoseconds, or else the bolt's present.
func (e *Env) Time() int64 {
	if e.At < len(e.times) {
		return e.times[e.At]
	}
	return e.time
}

// WithTime calls f with a time that stands in for that of the tuple at hand.
func (e *Env) WithTime(t int64, f func()) {
	times, present := e.times, e.time
	defer func() { e.times, e.time = times, present }()
	e.times, e.time = nil, t
	f()
}

// Stamp sets the event time of what a spout emits next.
func (e *Env) Stamp(t int64) { e.time, e.newest = t, max(e.newest, t) }

// EventTime reports whether the component goes by event time, and not by the wall clock.
func (e *Env) EventTime() bool { return e.task.component.EventTime }

// Late counts a tuple that has come after its windows have closed.
func (e *Env) Late() (first bool) {
	e.task.meter.count(func(s *wire.TaskStats) { s.Late++; first = s.Late == 1 })
	return first
}

// setTime brings the operator's view of time up to date. Event time stands still while shards are on their way, as
// their tuples have been set aside, and the watermarks behind those have not.
func (d *boltDriver) setTime() {
	if !d.component.EventTime {
		d.env.time = max(d.env.time, time.Now().UnixNano())
		d.env.Watermark = max(d.env.Watermark, d.env.time)
		return
	}
	if len(d.awaited) == 0 && len(d.ready) == 0 && d.batch == nil {
		d.clock.advance()
	}
	if d.clock.now.Time != stmgr.End || d.allTimed { // or else tuples are still to come, from an input without time
		d.env.Watermark = max(d.env.Watermark, d.clock.now.Time)
	}
	// A tuple without a time of its own, such as one from a tick, gets one that is not late.
	if d.env.time = d.clock.newest; d.clock.newest == stmgr.Unknown {
		d.env.time = time.Now().UnixNano()
	}
}

// nextTimer reports whether a timer is due. If not, it may say when one will be by the wall clock.
func (d *boltDriver) nextTimer() (due bool, at time.Time) {
	if d.groups == nil {
		return false, at
	}
	next, ok := d.groups.state.NextTimer()
	if ok && !d.component.EventTime && next != stmgr.End {
		at = time.Unix(0, next)
	}
	return ok && next <= d.env.Watermark, at
}

// fire runs the timers that are due, for as long as the task has nothing more urgent to do.
func (d *boltDriver) fire() error {
	present, n := d.env.time, uint64(0)
	defer func() {
		d.env.time = present
		d.meter.fired(n)
	}()
	for due := true; due && (n == 0 || !d.env.due.Load()); due, _ = d.nextTimer() {
		d.env.aimAt(0)
		if at, _ := d.groups.state.NextTimer(); at != stmgr.End {
			d.env.time = at
		}
		if err := d.groups.state.Fire(); err != nil {
			return err
		}
		d.env.time, n = present, n+1
	}
	return nil
}

// endTime fires all timers, since the input has ended.
func (d *boltDriver) endTime() error {
	d.setTime()
	d.env.Watermark = stmgr.End
	for due, _ := d.nextTimer(); due && d.ctx.Err() == nil; due, _ = d.nextTimer() {
		d.rearm()
		if err := d.fire(); err != nil {
			return err
		}
	}
	return d.ctx.Err()
}

// watermark gives what the bolt can promise, which is nothing new while it has timers to fire or shards to wait for.
func (d *boltDriver) watermark() (_ stmgr.Watermark, ok bool, err error) {
	if due, _ := d.nextTimer(); due || len(d.awaited) > 0 || len(d.ready) > 0 {
		return stmgr.Watermark{}, false, nil
	}
	w := d.calls.holdBack(d.clock.now)
	switch {
	case w.Time != stmgr.End:
	case !d.allTimed: // it may still emit, for an input without event time
		w = stmgr.Watermark{Time: d.clock.newest, Idle: true}
	case !d.ended:
		d.ended = true
		err = d.conclude(true)
	}
	return w, true, err
}

// timedSenders gives the tasks whose tuples bring this one their event times, as they are before they have reported.
func (t *Task) timedSenders() map[plan.TaskID]*timedSender {
	l, senders := t.Program.Logical, map[plan.TaskID]*timedSender{}
	for _, in := range t.component.Inputs {
		if !t.component.EventTime || !l.Stream(in).Timed {
			continue
		}
		from, sender := l.Index(in.From), timedSender{Watermark: stmgr.Watermark{Time: stmgr.Unknown}}
		if !l.Components[from].IsSpout() {
			sender.bolt = in.From
		}
		for _, task := range t.plan.Components[from].Tasks {
			senders[task.ID] = new(sender)
		}
	}
	return senders
}

// tellTime passes the task's watermark on. Unless it must do so now, it keeps a pace that suits its number of
// channels, and then says when to try again.
func (t *Task) tellTime(now bool) (retry time.Time, err error) {
	if !t.component.EventTime || t.joining || t.retired {
		return retry, nil
	}
	out := t.out
	if !now && time.Now().Before(out.tellAt) {
		return out.tellAt, nil
	}
	out.tellAt = time.Now().Add(max(20*time.Millisecond, time.Duration(len(out.timed))*time.Millisecond))
	w, ok, err := t.driver.watermark()
	if !ok || err != nil || w == out.told {
		return retry, err
	}
	out.flush()
	for _, c := range out.timed {
		c.Advance(w)
	}
	out.told = w
	t.meter.count(func(s *wire.TaskStats) { s.Watermark = w.Time })
	return retry, nil
}

// watermark combines those of the spout's splits. A split is idle only if it has been found empty for long, and its
// source does not say that input is waiting. So one that is blocked, paused or moving holds event time back.
func (d *spoutDriver) watermark() (_ stmgr.Watermark, ok bool, err error) {
	if len(d.awaited) > 0 {
		return stmgr.Watermark{}, false, nil
	}
	var (
		laggard *split
		newest  int64 = stmgr.Unknown
		policy        = d.definition.Watermarks
	)
	w := stmgr.Combine(func(yield func(stmgr.Watermark) bool) {
		if !d.placement().Complete {
			yield(stmgr.Watermark{Time: stmgr.Unknown, Idle: true}) // splits may yet be found
		}
		for _, s := range d.splits {
			w := stmgr.Watermark{Time: max(s.newest, stmgr.Unknown+int64(policy.OutOfOrder)) - int64(policy.OutOfOrder)}
			switch quiet := s.idle.lasted; {
			case s.ended && d.placement().Complete:
				w.Time = stmgr.End
			case s.ended || policy.IdleAfter > 0 && quiet >= policy.IdleAfter && d.watcher.drained(s):
				w.Idle = true
			case laggard == nil || s.newest < laggard.newest:
				laggard = s
			}
			newest = max(newest, s.newest)
			yield(w)
		}
	})
	d.meter.count(func(s *wire.TaskStats) {
		if s.Laggard, s.Newest = nil, newest; laggard != nil {
			s.Laggard = &wire.Laggard{Split: Clip(laggard.name, 500), Newest: laggard.newest}
		}
	})
	return w, true, nil
}
