package engine

import (
	"iter"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// A KeyedBolt is a bolt that keeps a state of type S for each key of type K. The state is checkpointed, and follows
// its key when the bolt is resized or moved. S may be made of what a [Stream]'s tuples may.
type KeyedBolt[K comparable, S any] struct {
	*Bolt
	keys   *schema.Key[K]
	states *schema.Codec[S]

	timed   bool // it has timers or expiry
	onTimer func(c *Context, key K, state *S, at int64) error
	expiry  time.Duration
}

// AddKeyedBolt adds a bolt with keyed state.
func AddKeyedBolt[K comparable, S any](t *Topology, name string, options ...Option) *KeyedBolt[K, S] {
	b := &KeyedBolt[K, S]{Bolt: AddBolt(t, name, options...)}
	var keyErr, stateErr error
	b.keys, keyErr = schema.KeyFor[K]()
	b.states, stateErr = schema.For[S]()
	if stateErr != nil {
		t.failf("the state of %s: %w", name, stateErr)
	}
	if keyErr != nil || stateErr != nil { // Fields reports a bad key
		return b
	}
	b.plan.State = "map[" + b.keys.Codec().Type().String() + "]" + b.states.Type().String()
	b.openState = func(c *Context) instance.State { return b.newState(c) }
	return b
}

// HandleKeyed is [Handle] with the state of the tuple's key, which starts as the zero S. The pointer is valid until
// handle returns. State keeps what it is given, so copy a part of a large tuple that it is to keep for long.
func HandleKeyed[K comparable, S, T any](b *KeyedBolt[K, S], input Keyed[K, T], handle func(c *Context, state *S, tuple T) error) {
	keyOf := input.key
	subscribe(b.component, input.grouped, func(c *Context, batch *stmgr.Batch) error {
		env, tuples, s := c.env, batch.Values.(*values[T]).tuples, c.state.(*state[K, S])
		for hashes := batch.Hashes; env.Next(); {
			at := uint(env.At)
			if at%lookAhead == 0 {
				s.prefetch(hashes, int(at))
			}
			key := keyOf(tuples[at])
			hash := hashes[at]
			if b.expiry > 0 {
				s.timers.change(hash, key, keepUntil, env.Time()+int64(b.expiry))
			}
			var entry *entry[K, S]
			if group := plan.KeyGroup(hash, len(s.tables)); !env.Sealed(group) && !env.Tentative {
				entry = s.tables[group].likely(hash)
			}
			if entry == nil || !entry.is(hash, key) {
				entry = s.prepare(hash, key)
			}
			if err := handle(c, &entry.state, tuples[at]); err != nil {
				return err
			}
		}
		return nil
	})
}

// The compiler can inline a function of another package into users' instances of generic code only if it has done so
// in this package. This makes it do so for the path of a tuple.
var _ = HandleKeyed[string, int, string]
var _ = Fields[string, string]

// All goes through the keys that the calling instance holds, in no order. The loop may change and delete them.
func (b *KeyedBolt[K, S]) All(c *Context) iter.Seq2[K, *S] {
	s := b.stateOf(c)
	return func(yield func(K, *S) bool) {
		for group := range s.tables {
			t := &s.tables[group]
			if t.live == 0 {
				continue
			}
			c.env.Touch(group)
			for e := range t.all() {
				if c.env.Tentative {
					s.remember(t, e.tag, e.key)
				}
				if !yield(e.key, &e.state) {
					return
				}
			}
		}
	}
}

// Delete forgets a key, with its timers. The calling instance must hold the key: it is that of the tuple or timer
// being handled, or one from All.
func (b *KeyedBolt[K, S]) Delete(c *Context, key K) {
	s, hash := b.locate(c, key, "deletes")
	if s.delete(hash, key); s.timers != nil {
		s.timers.forget(hash, key)
	}
}

// ExpireAfter has a key deleted once the bolt's time is so far past that of the key's latest tuple.
func (b *KeyedBolt[K, S]) ExpireAfter(d time.Duration) {
	if d <= 0 || d > longest {
		b.topology.failf("the state of %s cannot expire after %v; use a positive time of up to 10 years", b.Name(), d)
	}
	b.expiry = d
	b.keepTime()
}

// OnTimer has fire called for each timer, in order of time, once the bolt's watermark has reached it. What fire emits
// has the timer's time. An error from it causes a restore. When the input ends, all timers fire, and set no more.
func (b *KeyedBolt[K, S]) OnTimer(fire func(c *Context, key K, state *S, at time.Time) error) {
	b.onTimer = func(c *Context, key K, state *S, at int64) error { return fire(c, key, state, timeAt(at)) }
	b.keepTime()
}

func (b *KeyedBolt[K, S]) keepTime() {
	if !b.timed && b.plan.State != "" {
		b.plan.State += plan.WithTimers
	}
	b.timed = true
}

// SetTimer sets a timer for a key that the calling instance holds, unless the key has one for that time. Timers are
// checkpointed, and move with their keys.
func (b *KeyedBolt[K, S]) SetTimer(c *Context, key K, at time.Time) {
	s, hash := b.locate(c, key, "sets a timer for")
	s.timers.set(hash, key, b.timerTime(at))
}

// CancelTimer takes back a timer, if the key has one for that time.
func (b *KeyedBolt[K, S]) CancelTimer(c *Context, key K, at time.Time) {
	s, hash := b.locate(c, key, "cancels a timer of")
	s.timers.change(hash, key, cancelTimer, b.timerTime(at))
}

func (b *KeyedBolt[K, S]) timerTime(at time.Time) int64 {
	t, err := nanos(at)
	if b.onTimer == nil {
		instance.Refuse("%s uses a timer, and has nothing to fire; call OnTimer", b.Name())
	} else if err != nil {
		instance.Refuse("a timer of %s: %w", b.Name(), err)
	}
	return t
}

// locate gives the state that has a key, and its hash. what is what the caller does to the key.
func (b *KeyedBolt[K, S]) locate(c *Context, key K, what string) (*state[K, S], uint64) {
	s, hash := b.stateOf(c), b.keys.Hash(key)
	if !c.env.Owns(plan.KeyGroup(hash, len(s.tables))) {
		instance.Refuse("%s %s the key %s, which another instance holds", b.Name(), what, b.keys.Format(key))
	}
	return s, hash
}

func (b *KeyedBolt[K, S]) stateOf(c *Context) *state[K, S] {
	s, ok := c.state.(*state[K, S])
	if !ok || c.component != b.component {
		instance.Refuse("%s uses the state of %s, which only that bolt can, once it has a keyed input", c.Component(), b.Name())
	}
	return s
}
