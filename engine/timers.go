package engine

import (
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// timers are one instance's. Each key's are keyed state like any other, and so are stored and moved with it. The
// queue is only an index to them.
type timers[K comparable] struct {
	store[K, schedule]
	reached []progress // by key group
	queue   alarms[K]
	rebuilt int // the queue's length when it last held nothing stale
	firing  bool
}

// A schedule is what is to happen to one key.
type schedule struct {
	Timers  []int64 // in order, and each once
	Expires int64   // the end of time for never

	// The key's entry in the queue. That may be too early, so that putting a key off costs no work there.
	queued struct {
		at int64
		ok bool
	} `egret:"-"`
}

// progress is the time of a key group's latest timer to have fired. It stands in for the instance's watermark, which
// starts afresh wherever the group is restored or moved to, so that a window that has closed stays closed.
type progress struct {
	at      int64
	before  int64 // at, as of a checkpoint that has yet to encode it
	amended bool
}

func newTimers[K comparable](keys *schema.Key[K], groups int, env *instance.Env) *timers[K] {
	schedules, _ := schema.For[schedule]() // it is plain data
	return &timers[K]{store: newStore(keys, schedules, groups, env), reached: slices.Repeat([]progress{{at: stmgr.Unknown}}, groups)}
}

// watermark gives the time that a key has reached.
func (t *timers[K]) watermark(hash uint64) int64 {
	return max(t.env.Watermark, t.reached[plan.KeyGroup(hash, len(t.reached))].at)
}

// An edit changes a schedule by a time.
type edit func(s *schedule, at int64)

func setTimer(s *schedule, at int64) {
	if i, has := slices.BinarySearch(s.Timers, at); !has {
		s.Timers = slices.Insert(s.Timers, i, at)
	}
}

func cancelTimer(s *schedule, at int64) {
	if i, has := slices.BinarySearch(s.Timers, at); has {
		s.Timers = slices.Delete(s.Timers, i, i+1)
	}
}

func keepUntil(s *schedule, at int64) {
	if s.Expires == stmgr.End || s.Expires < at {
		s.Expires = at
	}
}

// set adds a timer. Once time has ended, one timer cannot set another, or there might be no end of them.
func (t *timers[K]) set(hash uint64, key K, at int64) {
	if !t.firing || t.env.Watermark != stmgr.End {
		t.change(hash, key, setTimer, at)
	}
}

func (t *timers[K]) forget(hash uint64, key K) {
	if t.env.Tentative {
		t.env.Defer(func() { t.forget(hash, key) }, nil)
	} else {
		t.delete(hash, key)
	}
}

// change edits a key's schedule, once the call at hand has succeeded.
func (t *timers[K]) change(hash uint64, key K, by edit, at int64) {
	if t.env.Tentative {
		t.env.Defer(func() { t.change(hash, key, by, at) }, nil)
		return
	}
	e := t.prepare(hash, key)
	if !e.state.queued.ok {
		e.state.Expires = stmgr.End // it is new
	}
	by(&e.state, at)
	t.enqueue(e)
}

// enqueue makes sure that the queue comes to a key in time, or forgets the key if nothing is to happen to it.
func (t *timers[K]) enqueue(e *entry[K, schedule]) {
	s := &e.state
	at := s.Expires
	if t.env.Watermark == stmgr.End {
		at = stmgr.End // nothing expires any more: what is left stays, for a savepoint
	}
	if len(s.Timers) > 0 {
		at = min(at, s.Timers[0])
	}
	switch {
	case len(s.Timers) == 0 && s.Expires == stmgr.End:
		t.delete(e.tag, e.key)
	case len(s.Timers) == 0 && at == stmgr.End:
		s.queued.at, s.queued.ok = at, true
	case !s.queued.ok || at < s.queued.at:
		s.queued.at, s.queued.ok = at, true
		t.queue = append(t.queue, alarm[K]{at, e.tag, e.key})
		if heap.Fix(&t.queue, len(t.queue)-1); len(t.queue) > 2*t.rebuilt+len(t.tables) {
			t.rebuild()
		}
	}
}

// rebuild rids the queue of keys that have been deleted or moved, and of entries that earlier ones have replaced.
func (t *timers[K]) rebuild() {
	t.queue = slices.Delete(t.queue, 0, len(t.queue))
	for group := range t.tables {
		for e := range t.tables[group].all() {
			if e.state.queued.ok {
				t.queue = append(t.queue, alarm[K]{e.state.queued.at, e.tag, e.key})
			}
		}
	}
	heap.Init(&t.queue)
	t.rebuilt = len(t.queue)
}

func (t *timers[K]) next() (at int64, ok bool) {
	if len(t.queue) == 0 {
		return 0, false
	}
	return t.queue[0].at, true
}

// fire takes the first entry off the queue, and does what is due for its key at that time, if anything is.
func (t *timers[K]) fire(expire func(hash uint64, key K), run func(hash uint64, key K, at int64) error) error {
	a := t.queue.take()
	group := plan.KeyGroup(a.hash, len(t.tables))
	if e := t.tables[group].find(a.hash, a.key); e == nil || e.state.queued.at != a.at {
		return nil
	}
	e := t.prepare(a.hash, a.key)
	s := &e.state
	s.queued.ok = false
	switch {
	case len(s.Timers) > 0 && s.Timers[0] <= a.at:
		s.Timers = s.Timers[1:]
		t.enqueue(e)
		t.reach(group, a.at)
		t.firing = true
		defer func() { t.firing = false }()
		if err := run(a.hash, a.key, a.at); err != nil {
			return fmt.Errorf("the timer of the key %s: %w", t.keys.Format(a.key), err)
		}
	case s.Expires <= a.at && t.env.Watermark != stmgr.End:
		expire(a.hash, a.key)
		t.delete(a.hash, a.key)
	default:
		t.enqueue(e)
	}
	return nil
}

func (t *timers[K]) reach(group int, at int64) {
	p := &t.reached[group]
	if at <= p.at || at == stmgr.End {
		return
	}
	if t.env.Sealed(group) {
		t.env.Amend(group, func() bool {
			if !p.amended {
				p.before, p.amended = p.at, true
			}
			return true
		})
	}
	p.at = at
}

// encode appends a group's progress and its schedules.
func (t *timers[K]) encode(to []byte, group int) []byte {
	p := &t.reached[group]
	if p.amended {
		to, p.amended = binary.AppendVarint(to, p.before), false
	} else {
		to = binary.AppendVarint(to, p.at)
	}
	return t.store.encode(to, group)
}

func (t *timers[K]) load(group int, data []byte) (rest []byte, err error) {
	at, size := binary.Varint(data)
	if size <= 0 {
		return nil, errors.New("its timers are missing")
	}
	t.reached[group] = progress{at: at}
	if rest, err = t.store.load(group, data[size:]); err == nil {
		for e := range t.tables[group].all() {
			t.enqueue(e)
		}
	}
	return rest, err
}

func (t *timers[K]) drop(group int) {
	t.tables[group], t.reached[group] = table[K, schedule]{}, progress{at: stmgr.Unknown}
}

type alarm[K comparable] struct {
	at   int64
	hash uint64
	key  K
}

// alarms is a heap. It grows and shrinks around heap.Fix, since Push and Pop would allocate.
type alarms[K comparable] []alarm[K]

func (h *alarms[K]) Len() int           { return len(*h) }
func (h *alarms[K]) Less(i, j int) bool { return (*h)[i].at < (*h)[j].at }
func (h *alarms[K]) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *alarms[K]) Push(any)           { panic("alarms.Push") }
func (h *alarms[K]) Pop() any           { panic("alarms.Pop") }

func (h *alarms[K]) take() alarm[K] {
	first, last := (*h)[0], len(*h)-1
	(*h)[0], (*h)[last] = (*h)[last], alarm[K]{}
	if *h = (*h)[:last]; last > 0 {
		heap.Fix(h, 0)
	}
	return first
}
