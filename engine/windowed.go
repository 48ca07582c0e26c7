package engine

import (
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/backstage"
	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/schema"
)

// A WindowedBolt is a bolt that folds each key's tuples into a value of type V for each window, as they come.
type WindowedBolt[K comparable, V any] struct {
	*Bolt
	keyed  *KeyedBolt[K, []pane[V]]
	values *schema.Codec[V]
	window Window
	merge  func(into *V, later V)
	result func(*Context, Windowed[K, V]) error
}

// A pane is an open window. A key's are in order of time.
type pane[V any] struct {
	Start, End int64
	Tuples     int64 // since its last result
	Results    int
	Value      V
}

// AddWindowedBolt adds a bolt with windows. It gets its inputs from [HandleWindowed], and gives its results to
// [WindowedBolt.OnResult]. merge joins the values of two sessions, and may be nil for other windows.
//
// A tuple whose windows have all closed is late. It becomes a dead letter, or is counted and dropped if the topology
// has no sink for those. When the input ends, all open windows give their results.
func AddWindowedBolt[K comparable, V any](t *Topology, name string, window Window, merge func(into *V, later V), options ...Option) *WindowedBolt[K, V] {
	keyed := AddKeyedBolt[K, []pane[V]](t, name, options...)
	b := &WindowedBolt[K, V]{Bolt: keyed.Bolt, keyed: keyed, window: window, merge: merge}
	b.values, _ = schema.For[V]() // the state's has been reported
	if err := window.check(merge != nil); err != nil {
		t.failf("the window of %s: %w", name, err)
	}
	b.result = func(*Context, Windowed[K, V]) error {
		return fmt.Errorf("%s has windows, and nothing takes their results; call OnResult", name)
	}
	keyed.onTimer = b.close
	if window.kind != byCount {
		backstage.OneClock(t, name)
	}
	keyed.keepTime()
	return b
}

// OnResult has result called for each window that closes, if any tuple lay in it. What that emits has the window's
// last instant as its time. An error from it causes a restore.
func (b *WindowedBolt[K, V]) OnResult(result func(c *Context, w Windowed[K, V]) error) {
	b.result = result
}

// HandleWindowed subscribes a bolt to an input, and has it call add for each tuple and each window that the tuple
// lies in. A window's value starts as the zero V.
func HandleWindowed[K comparable, V, T any](b *WindowedBolt[K, V], input Keyed[K, T], add func(value *V, tuple T)) {
	HandleKeyed(b.keyed, input, func(c *Context, panes *[]pane[V], tuple T) error {
		s := c.state.(*state[K, []pane[V]])
		a := arrival[K, V]{b, s.timers, c.env.Hash(), input.key(tuple), panes}
		now, t := s.timers.watermark(a.hash), c.env.Time()
		if !c.env.EventTime() {
			t = max(t, now) // the key may have come from a host whose clock is ahead
		}
		var open []pane[V]
		switch b.window.kind {
		case byTime:
			open = a.openByTime(t, now)
		case bySession:
			open = a.openSession(t, now)
		default:
			open = a.openByCount(t)
		}
		for i := range open {
			add(&open[i].Value, tuple)
			open[i].Tuples++
		}
		if len(open) == 0 {
			return a.late(c, t, now)
		} else if b.window.kind == byCount && open[0].Tuples == b.window.size {
			return a.closeFull(c)
		}
		return nil
	})
}

// An arrival is a tuple's key, as its windows are found. Each of its open methods gives those that the tuple is to be
// added to, and sees to it that a timer will close them.
type arrival[K comparable, V any] struct {
	*WindowedBolt[K, V]
	timers *timers[K]
	hash   uint64
	key    K
	panes  *[]pane[V]
}

func (a arrival[K, V]) openByTime(t, now int64) []pane[V] {
	w, panes := a.window, *a.panes
	// Tuples mostly belong at the end, so go backwards.
	from := len(panes)
	start := w.latest(t)
	for from > 0 && panes[from-1].Start > start {
		from--
	}
	n := 0
	for ; start+w.size > t && start+w.size+int64(w.lateness) > now; start, n = start-w.slide, n+1 {
		if from > 0 && panes[from-1].Start == start {
			from--
		} else {
			panes = slices.Insert(panes, from, pane[V]{Start: start, End: start + w.size})
			*a.panes = panes
		}
		if panes[from].Tuples == 0 {
			a.timers.set(a.hash, a.key, start+w.size)
		}
	}
	return panes[from : from+n]
}

func (a arrival[K, V]) openSession(t, now int64) []pane[V] {
	panes, end := *a.panes, t+a.window.size
	to := len(panes)
	for to > 0 && panes[to-1].Start >= end {
		to--
	}
	from := to
	for from > 0 && panes[from-1].End > t {
		from--
	}
	if t+int64(a.window.lateness) < now && (from == to || panes[from].Start > t) {
		return nil // it may belong to a session that has closed
	}
	if from == to {
		panes, to = slices.Insert(panes, from, pane[V]{Start: t, End: end}), to+1
	}
	p := &panes[from]
	awaited := p.Tuples > 0
	for _, later := range panes[from+1 : to] {
		a.merge(&p.Value, later.Value)
		p.End, p.Results = later.End, max(p.Results, later.Results)
	}
	p.Start, p.End = min(p.Start, t), max(p.End, end)
	if !awaited { // or else it has a timer, which will find that it has grown
		a.timers.set(a.hash, a.key, p.End)
	}
	*a.panes = slices.Delete(panes, from+1, to)
	return (*a.panes)[from : from+1]
}

func (a arrival[K, V]) openByCount(t int64) []pane[V] {
	if len(*a.panes) == 0 {
		a.timers.set(a.hash, a.key, stmgr.End)
	}
	if n := len(*a.panes); n == 0 || (*a.panes)[n-1].Tuples == a.window.slide {
		*a.panes = append(*a.panes, pane[V]{Start: t, End: t + 1})
	}
	for i := range *a.panes {
		p := &(*a.panes)[i]
		p.Start, p.End = min(p.Start, t), max(p.End, t+1)
	}
	return *a.panes
}

func (a arrival[K, V]) closeFull(c *Context) error {
	full := (*a.panes)[0]
	if *a.panes = slices.Delete(*a.panes, 0, 1); len(*a.panes) == 0 {
		a.keyed.Delete(c, a.key)
	}
	return a.give(c, a.key, full)
}

func (a arrival[K, V]) late(c *Context, t, now int64) error {
	if len(*a.panes) == 0 {
		a.keyed.Delete(c, a.key)
	}
	err := fmt.Errorf("it is late: its time is %s, and the watermark has reached %s",
		timeAt(t).Format(time.RFC3339Nano), timeAt(now).Format(time.RFC3339Nano))
	if first := c.env.Late(); a.letters != nil {
		return &instance.Rejection{Err: err, Late: true}
	} else if first {
		c.Logger().Warn("late tuples are dropped; allow more disorder or lateness, or keep them with Topology.DeadLetters", "first", err)
	}
	return nil
}

// close gives the results of a key's windows that have ended by a time, and drops those that can take no more.
func (b *WindowedBolt[K, V]) close(c *Context, key K, panes *[]pane[V], at int64) error {
	if c.env.Watermark == stmgr.End {
		at = stmgr.End
	}
	lateness, next, closed := int64(b.window.lateness), int64(stmgr.End), 0
	for i := range *panes {
		p := &(*panes)[i]
		if p.End > at {
			next = min(next, p.End)
			break
		}
		result, stays := *p, p.End+lateness > at
		if stays {
			next = min(next, p.End+lateness)
		} else {
			closed++
		}
		if p.Tuples == 0 {
			continue
		}
		if p.Tuples, p.Results = 0, p.Results+1; stays { // what is emitted must not change
			if _, err := b.values.Decode(b.values.Append(nil, &p.Value), &result.Value); err != nil {
				return err
			}
		}
		if err := b.give(c, key, result); err != nil {
			return err
		}
	}
	if *panes = slices.Delete(*panes, 0, closed); len(*panes) == 0 {
		b.keyed.Delete(c, key)
	} else {
		b.keyed.stateOf(c).timers.set(b.keyed.keys.Hash(key), key, next)
	}
	return nil
}

func (b *WindowedBolt[K, V]) give(c *Context, key K, p pane[V]) (err error) {
	t := p.End - 1
	if b.window.kind == byCount { // which closes whenever it is full, so its own time may be long past
		t = max(t, c.env.Time())
	}
	c.env.WithTime(t, func() { err = b.result(c, Windowed[K, V]{key, timeAt(p.Start), timeAt(p.End), p.Value, p.Results}) })
	return err
}
