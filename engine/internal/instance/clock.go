package instance

import (
	"maps"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// A clock is a bolt's event time, as its senders' watermarks make it. It is a pure state machine.
type clock struct {
	inputs map[plan.TaskID]stmgr.Watermark // of the senders whose tuples have event times
	stale  bool                            // inputs have changed since now was worked out
	now    stmgr.Watermark                 // its time never goes back
	newest int64                           // about the latest time of any tuple
}

// expect starts afresh with some senders, so that the clock holds until all of them have reported.
func (c *clock) expect(senders []plan.Task) {
	c.inputs, c.now.Idle = make(map[plan.TaskID]stmgr.Watermark, len(senders)), false
	for _, s := range senders {
		c.inputs[s.ID] = stmgr.Watermark{Time: stmgr.Unknown}
	}
}

func (c *clock) hear(from plan.TaskID, w stmgr.Watermark) { c.inputs[from], c.stale = w, true }

// see takes note of a batch's times. Its sender is no longer idle, whatever it last said.
func (c *clock) see(from plan.TaskID, times []int64) {
	if w := c.inputs[from]; w.Idle {
		c.hear(from, stmgr.Watermark{Time: w.Time})
	}
	c.newest = max(c.newest, times[len(times)-1])
}

func (c *clock) advance() {
	if c.stale {
		w := stmgr.Combine(maps.Values(c.inputs))
		c.now, c.stale = stmgr.Watermark{Time: max(c.now.Time, w.Time), Idle: w.Idle}, false
	}
}

// present is the event time of a tuple that has none of its own, such as one from a tick.
func (c *clock) present(wall func() time.Time) int64 {
	if t := c.now.Time; t != stmgr.End && t > c.newest {
		return t
	} else if c.newest != stmgr.Unknown {
		return c.newest
	}
	return wall().UnixNano()
}
