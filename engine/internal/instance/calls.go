package instance

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
)

// A Call is the work for one tuple of a bolt that has several in hand at once.
type Call struct {
	Run    func(context.Context) error // in a goroutine of its own, and again for each retry
	Emit   func()                      // in the task's, once Run has succeeded
	Format func() string               // shows the tuple in a dead letter

	key       *uint64 // the hash of its key, if it has one
	origin    stmgr.Origin
	time      int64
	watermark int64 // the bolt's, when the tuple came
	hold      *Hold
	err       error
}

// Go takes up a call for the tuple at hand. Calls for one key run one after another.
func (e *Env) Go(c *Call) {
	c.origin, c.time, c.watermark, c.hold = e.origins[e.At], e.Time(), e.Watermark, e.Hold()
	if len(e.hashes) > 0 {
		c.key = new(e.Hash())
	}
	e.task.driver.(*boltDriver).calls.admit(c)
}

// calls are those that a bolt has in hand. They hold no state, since a marker waits for them all. A nil calls is
// that of a bolt which handles one tuple at a time.
type calls struct {
	task   *Task
	inHand map[*Call]bool
	byKey  map[uint64][]*Call // the first of each is running

	mu       sync.Mutex
	finished []*Call
}

func newCalls(t *Task) *calls {
	if t.definition.Concurrency == 0 {
		return nil
	}
	return &calls{task: t, inHand: map[*Call]bool{}, byKey: map[uint64][]*Call{}}
}

// room gives how many of some tuples can be taken up now.
func (cs *calls) room(tuples int) int {
	if cs == nil {
		return tuples
	}
	return min(tuples, cs.task.definition.Concurrency-len(cs.inHand))
}

func (cs *calls) admit(c *Call) {
	cs.inHand[c] = true
	cs.account()
	if c.key != nil {
		if cs.byKey[*c.key] = append(cs.byKey[*c.key], c); len(cs.byKey[*c.key]) > 1 {
			return
		}
	}
	cs.start(c)
}

// account makes the share of the slots in use the task's utilization.
func (cs *calls) account() {
	cs.task.meter.occupy(float64(len(cs.inHand)) / float64(cs.task.definition.Concurrency))
}

func (cs *calls) start(c *Call) {
	t := cs.task
	t.background.Go(func() {
		c.err = t.retry(func() error { return Guard(func() error { return c.Run(t.ctx) }) }, func() {})
		cs.mu.Lock()
		cs.finished = append(cs.finished, c)
		cs.mu.Unlock()
		t.Poke()
	})
}

// reap emits the results of the calls that have finished.
func (cs *calls) reap() error {
	if cs == nil {
		return nil
	}
	cs.mu.Lock()
	finished := cs.finished
	cs.finished = nil
	cs.mu.Unlock()
	for _, c := range finished {
		if err := cs.conclude(c); err != nil {
			return err
		}
		delete(cs.inHand, c)
		cs.account()
		if c.key == nil {
			continue
		}
		if rest := slices.Delete(cs.byKey[*c.key], 0, 1); len(rest) > 0 {
			cs.byKey[*c.key] = rest
			cs.start(rest[0])
		} else {
			delete(cs.byKey, *c.key)
		}
	}
	return nil
}

func (cs *calls) conclude(c *Call) (err error) {
	t := cs.task
	t.env.aimAt(c.origin)
	defer t.env.aimAt(0)
	if c.hold != nil {
		defer t.env.Anchor(t.env.Anchor([]*Hold{c.hold}))
	}
	if err = c.err; err == nil {
		t.env.WithTime(c.time, func() { err = Guard(func() error { c.Emit(); return nil }) })
	}
	if err != nil {
		err = t.giveUp(err, c.origin, c.Format)
	}
	if err == nil {
		c.hold.Settle(false)
	}
	return err
}

// drain waits for all calls.
func (cs *calls) drain() error {
	for cs != nil {
		if err := cs.reap(); err != nil || len(cs.inHand) == 0 {
			return err
		}
		cs.task.out.flush()
		if cs.task.wait(aligning, time.Time{}); cs.task.ctx.Err() != nil {
			return cs.task.ctx.Err()
		}
	}
	return nil
}

// holdBack keeps a watermark from passing the tuples in hand.
func (cs *calls) holdBack(w stmgr.Watermark) stmgr.Watermark {
	if cs != nil {
		for c := range cs.inHand {
			w = stmgr.Watermark{Time: min(w.Time, c.watermark)}
		}
	}
	return w
}
