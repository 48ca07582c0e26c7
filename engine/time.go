package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/backstage"
	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// Watermarks says how the time of a split follows from that of its records. A bolt's event time is the earliest of
// all the splits that feed it.
type Watermarks struct {
	// OutOfOrder is how much earlier than the latest record of its split a record may be, and not be late.
	OutOfOrder time.Duration
	// IdleAfter is how long a split must have had nothing to read before event time goes on without it. It is 30 s
	// by default, and never if it is negative.
	IdleAfter time.Duration
}

// SetEventTime gives each tuple of a spout's stream the time at which it happened, from the year 1700 to 2200. All
// that derives from the tuple has that time, and the bolts downstream go by it: their timers, windows and expiry.
// A spout has event time on one stream. Where records must be parsed first, do that with [Fuse].
func (s *Stream[T]) SetEventTime(of func(T) time.Time, w Watermarks) {
	switch c := s.owner; {
	case c.plan.Kind != plan.Spout:
		c.topology.failf("stream %q of %s cannot be given event time, as it has no splits; give it to a stream of a spout from AddSpout", s.name(), c.Name())
	case c.plan.EventTime:
		c.topology.failf("%s is given event time twice; a spout has it on one stream", c.Name())
	case w.OutOfOrder < 0 || w.OutOfOrder > longest:
		c.topology.failf("%s cannot be %v out of order; use from 0 to 10 years", c.Name(), w.OutOfOrder)
	default:
		c.plan.EventTime, c.plan.Outputs[s.index].Timed, s.timeOf = true, true, of
		c.definition.Watermarks = instance.Watermarks{OutOfOrder: w.OutOfOrder, IdleAfter: cmp.Or(w.IdleAfter, 30*time.Second)}
	}
}

// longest bounds the durations that are added to times, which then stay within an int64 of nanoseconds.
const longest = 10 * 366 * 24 * time.Hour

// nanos converts a time that the user has given.
func nanos(t time.Time) (int64, error) {
	const year1700, year2201 = -8520336000, 7289654400
	if seconds := t.Unix(); seconds < year1700 || seconds >= year2201 {
		return 0, fmt.Errorf("the time %s is missing or wrong: it must be from the year 1700 to 2200", t.Format(time.RFC3339))
	}
	return t.UnixNano(), nil
}

func timeAt(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }

// ProcessingTime has a bolt go by the wall clock, although its input has event time. Its output then has none.
func ProcessingTime() Option { return func(c *component) { c.wallClock = true } }

// Time gives the event time of the tuple or timer at hand. For a bolt without event time, it is the wall clock.
func (c *Context) Time() time.Time { return timeAt(c.env.Time()) }

// Watermark gives the time that a bolt has reached: a tuple before it is late. It is the zero time until all inputs
// have told theirs, as they do anew after a restore. For a bolt without event time, it is the wall clock.
func (c *Context) Watermark() time.Time {
	if c.env.Watermark == stmgr.Unknown {
		return time.Time{}
	}
	return timeAt(c.env.Watermark)
}

// spreadTime marks the bolts that go by event time, and their streams.
func (t *Topology) spreadTime(sorted *plan.Logical, components []*component) (errs []error) {
	for i := range sorted.Components {
		p, c := &sorted.Components[i], components[i]
		if p.IsSpout() || c.wallClock {
			continue
		}
		p.EventTime = slices.ContainsFunc(p.Inputs, func(in plan.Input) bool { return sorted.Stream(in).Timed })
		p.Outputs = slices.Clone(p.Outputs)
		for s := range p.Outputs {
			p.Outputs[s].Timed = p.EventTime && (c.letters == nil || s != c.letters.index)
		}
		if backstage.HasOneClock(t, p.Name) && p.EventTime && !sorted.AllTimed(i) {
			errs = append(errs, fmt.Errorf("%s has inputs with and without event time; give it to all of them, or to none", p.Name))
		}
	}
	return errs
}
