package stmgr

import (
	"iter"
	"math"
)

// A Watermark is a sender's promise that it will send no tuple with an event time before Time, which is in Unix
// nanoseconds. An idle sender has no input, and holds nobody back until it has some again.
type Watermark struct {
	Time int64
	Idle bool
}

// The ends of event time.
const (
	Unknown = math.MinInt64 // nothing has been promised
	End     = math.MaxInt64 // nothing more will come
)

// Combine gives the promise that follows from several: the earliest of those that are not idle. If all that have yet
// to end are idle, so is the result, at the latest of their times.
func Combine(all iter.Seq[Watermark]) Watermark {
	earliest, latest, idle := int64(End), int64(Unknown), false
	for w := range all {
		if w.Idle {
			latest, idle = max(latest, w.Time), true
		} else {
			earliest = min(earliest, w.Time)
		}
	}
	if idle && earliest == End {
		return Watermark{latest, true}
	}
	return Watermark{Time: earliest}
}

// Advance sends a watermark after all that has been sent. It needs no credit.
func (c *Channel) Advance(w Watermark) {
	if c.inbox != nil {
		c.inbox.put(Message{From: c.from, Watermark: w})
		return
	}
	c.link.send(endFrame(appendBool(appendLong(beginFrame(nil, frameWatermark, c.from, c.to), uint64(w.Time)), w.Idle)))
}
