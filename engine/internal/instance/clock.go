package instance

import (
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// A clock is a bolt's event time, as its senders' watermarks make it. It is a pure state machine.
type clock struct {
	inputs map[plan.TaskID]*timedSender
	stale  bool            // inputs have changed since now was worked out
	now    stmgr.Watermark // its time never goes back
	newest int64           // about the latest time that it has heard of, short of the end
}

// A timedSender is a task whose tuples have event times.
type timedSender struct {
	stmgr.Watermark
	bolt string // its component, unless that is a spout
}

// expect starts afresh with some senders, so that the clock holds until all of them have reported.
func (c *clock) expect(senders map[plan.TaskID]*timedSender) { c.inputs, c.now.Idle = senders, false }

func (c *clock) hear(from plan.TaskID, w stmgr.Watermark) {
	c.inputs[from].Watermark, c.stale = w, true
}

// see takes note of a batch's times. Its sender is no longer idle, whatever it last said, and so nor is the bolt.
func (c *clock) see(from plan.TaskID, times []int64) {
	c.inputs[from].Idle, c.now.Idle = false, false
	c.newest = max(c.newest, times[len(times)-1])
}

// advance works the time out anew. A bolt's instances all hear the same watermarks, so when one has woken, the others
// have too, and may have tuples in hand although they have yet to say so.
func (c *clock) advance() {
	if !c.stale {
		return
	}
	awake := map[string]bool{}
	for _, in := range c.inputs {
		awake[in.bolt] = awake[in.bolt] || in.bolt != "" && !in.Idle
	}
	w := stmgr.Combine(func(yield func(stmgr.Watermark) bool) {
		for _, in := range c.inputs {
			yield(stmgr.Watermark{Time: in.Time, Idle: in.Idle && !awake[in.bolt]})
		}
	})
	if c.now, c.stale = (stmgr.Watermark{Time: max(c.now.Time, w.Time), Idle: w.Idle}), false; c.now.Time != stmgr.End {
		c.newest = max(c.newest, c.now.Time)
	}
}
