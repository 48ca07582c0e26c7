package instance

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// act does what the marker in the task's orders asks. The task has processed all that precedes the marker, and
// nothing that follows it.
func (t *Task) act() error {
	if err := t.ctx.Err(); err != nil {
		return err // an emit may have been cut short
	}
	m := t.orders.Marker
	if !t.joining {
		if err := t.conclude(m.Kind == record.FinalMarker); err != nil {
			return err
		}
		if _, err := t.tellTime(true); err != nil { // so that a checkpoint has all that its input has caused
			return err
		}
	}
	t.marker = m.ID
	if m.IsCheckpoint() {
		return t.checkpoint(m)
	}
	return t.switchPlan(t.orders.Previous, t.orders.Plan)
}

// conclude has the operator emit all that it holds outside its state, and if the input has ended, all that it will.
func (t *Task) conclude(ended bool) error {
	t.env.Ended = ended
	err := t.driver.drain(ended)
	if err == nil && ended {
		err = t.tick(true)
	}
	if err != nil {
		return err
	}
	t.env.aimAt(0)
	return t.operator.Flush()
}

// A capture is one shard as it was at a checkpoint's marker. It is encoded by whoever needs that first: the
// upload, or the task before it writes to the shard again.
type capture struct {
	shard int

	mu      sync.Mutex
	encode  func() []byte // nil once it has been called
	encoded []byte
}

func newCapture(shard int, encode func() []byte) *capture {
	return &capture{shard: shard, encode: encode}
}

func (c *capture) data() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.encode != nil {
		c.encoded, c.encode = c.encode(), nil
	}
	return c.encoded
}

// whilePending calls f if the shard has yet to be encoded, and keeps it so until f returns.
func (c *capture) whilePending(f func() bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.encode != nil && f()
}

func (t *Task) checkpoint(m record.Marker) error {
	// A shard may be left out only if a committed checkpoint holds it as it is.
	since := t.orders.Committed
	if m.Kind == record.FullMarker {
		since = 0
	}
	captures, transactions, err := t.driver.capture(since)
	if err != nil {
		return err
	}
	t.out.mark(m.ID)
	t.heldFrom = time.Time{}
	t.report(func(s *Status) { s.Passed, s.Captured = m.ID, m.ID })
	t.background.Go(func() {
		part := checkpoint.Part{Component: t.component.Name, Transactions: transactions}
		err := Guard(func() error {
			var file checkpoint.Builder
			for _, c := range captures {
				file.Add(c.shard, c.data())
				runtime.Gosched() // or the tasks would wait out whole time slices for a core
			}
			folder := t.Folder.Checkpoints() + "/" + checkpoint.Folder(m.ID, t.Attempt)
			return t.persist(func() (err error) {
				part.File, err = file.Write(t.ctx, t.Storage, folder, fmt.Sprintf("task-%d", t.Self.ID))
				return err
			})
		})
		if err == nil {
			t.report(func(s *Status) { s.Stored, s.Part = m.ID, part })
		} else if t.ctx.Err() == nil {
			t.fail(err)
		}
		t.Poke()
	})
	return nil
}

// switchPlan sends the shards that the task loses, forwards the marker on its old channels, and takes up the new
// routes. The shards that it gains arrive later, while it works on the others.
func (t *Task) switchPlan(previous, next *plan.Physical) error {
	if t.heldFrom.IsZero() {
		t.heldFrom = time.Now()
	}
	t.plan = next
	from, to := previous.Components[t.Component], next.Components[t.Component]
	handoffs := map[plan.TaskID]*stmgr.Handoff{}
	handoff := func(to plan.TaskID) *stmgr.Handoff {
		if handoffs[to] == nil {
			handoffs[to] = &stmgr.Handoff{From: t.Self.ID, Shards: map[int][]byte{}}
		}
		return handoffs[to]
	}
	t.awaited = map[plan.TaskID]bool{}
	for shard, giver := range from.Owners {
		switch taker := to.Owners[shard]; {
		case giver == taker: // a key group without state is handed off too, as its tuples' effects must keep their order
		case taker == t.Self.ID:
			t.awaited[giver] = true
		case giver == t.Self.ID:
			h := handoff(taker)
			if data := t.driver.release(shard); data != nil {
				h.Shards[shard] = data
			}
		}
	}
	if err := t.driver.switched(previous, handoff); err != nil {
		return err
	}
	for id, h := range handoffs {
		taker, _ := to.Task(id)
		t.Streams.SendHandoff(taker, *h)
	}
	t.out.mark(t.marker)

	_, stays := to.Task(t.Self.ID)
	if t.retired = !stays; stays {
		t.out.route(next)
	}
	if t.joining {
		t.joining = false
		if err := t.start(nil); err != nil {
			return err
		}
	}
	t.passIfComplete()
	return nil
}

// receiveHandoffs installs the handoffs that the task waits for. One that comes before the task's own switch stays
// in the mail until then.
func (t *Task) receiveHandoffs() error {
	if len(t.awaited) == 0 || len(t.mail.Handoffs) == 0 {
		return nil
	}
	givers := t.orders.Previous.Components[t.Component].Owners
	for _, h := range t.mail.Handoffs {
		var shards []int
		for shard, giver := range givers {
			if giver == h.From && t.placement().Owners[shard] == t.Self.ID {
				shards = append(shards, shard)
			}
		}
		delete(t.awaited, h.From)
		if err := t.driver.adopt(h, shards); err != nil {
			return err
		}
	}
	t.mail.Handoffs = nil
	t.passIfComplete()
	return nil
}

func (t *Task) passIfComplete() {
	if len(t.awaited) > 0 {
		return
	}
	pause := time.Since(t.heldFrom)
	t.heldFrom = time.Time{}
	t.meter.count(func(s *wire.TaskStats) { s.SwitchPause = pause })
	t.report(func(s *Status) { s.Passed, s.Joining, s.Retired = t.marker, false, t.retired })
}

// owned lists the task's shards in its present plan.
func (t *Task) owned() []int {
	var shards []int
	for shard, owner := range t.placement().Owners {
		if owner == t.Self.ID {
			shards = append(shards, shard)
		}
	}
	return shards
}

// load passes to each the state that a checkpoint, which may be nil, has for the task's shards, with what it takes to
// bring that up to the component's present types.
func (t *Task) load(from *checkpoint.Checkpoint, each func(shard int, data []byte, e *checkpoint.Evolution) error) error {
	if from == nil || len(from.Component(t.component.Name).Files) == 0 {
		return nil
	}
	evolution, err := from.Component(t.component.Name).Evolve(t.Program.Logical)
	if err != nil {
		return err
	}
	owners := t.placement().Owners
	mine := func(shard int) bool { return shard < len(owners) && owners[shard] == t.Self.ID }
	return t.persist(func() error {
		return from.Read(t.ctx, t.component.Name, mine, func(shard int, data []byte) error { return each(shard, data, evolution) })
	})
}

// senders lists the tasks that feed this one in its present plan.
func (t *Task) senders() []plan.Task {
	var tasks []plan.Task
	for _, c := range t.Program.Logical.Upstream(t.Component) {
		tasks = slices.Concat(tasks, t.plan.Components[c].Tasks)
	}
	return tasks
}
