package engine

import (
	"iter"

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
	b.newState = func(c *Context) instance.State {
		return &state[K, S]{bolt: b, env: c.env, tables: make([]table[K, S], b.keyGroups), amended: make([]amendments, b.keyGroups)}
	}
	return b
}

// HandleKeyed is [Handle] with the state of the tuple's key, which starts as the zero S. The pointer is valid until
// handle returns. State keeps what it is given, so copy a part of a large tuple that it is to keep for long.
func HandleKeyed[K comparable, S, T any](b *KeyedBolt[K, S], input Keyed[K, T], handle func(c *Context, state *S, tuple T) error) {
	keyOf := input.key
	subscribe(b.Bolt, input.grouped, func(c *Context, batch *stmgr.Batch) error {
		env, tuples, s := c.env, batch.Values.(*values[T]).tuples, c.state.(*state[K, S])
		var hints [lookAhead]*entry[K, S]
		for hashes := batch.Hashes; env.Next(); {
			at := env.At
			if at%lookAhead == 0 {
				s.lookUp(&hints, hashes, at)
			}
			tuple, entry := tuples[at], hints[at%lookAhead]
			if key := keyOf(tuple); entry == nil || !entry.is(hashes[at], key) {
				var moved bool
				if entry, moved = s.prepare(hashes[at], key); moved {
					clear(hints[:])
				}
			}
			if err := handle(c, &entry.state, tuple); err != nil {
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

// Delete forgets a key that the calling instance holds: that of the tuple being handled, or one from All.
func (b *KeyedBolt[K, S]) Delete(c *Context, key K) {
	s, hash := b.stateOf(c), b.keys.Hash(key)
	if !c.env.Owns(plan.KeyGroup(hash, len(s.tables))) {
		instance.Refuse("%s deletes the key %s, which another instance holds", b.Name(), b.keys.Format(key))
	}
	t := s.table(hash)
	if c.env.Tentative {
		s.remember(t, hash, key)
	}
	t.delete(hash, key)
}

func (b *KeyedBolt[K, S]) stateOf(c *Context) *state[K, S] {
	s, ok := c.state.(*state[K, S])
	if !ok || c.component != b.component {
		instance.Refuse("%s uses the state of %s, which only that bolt can, once it has a keyed input", c.Component(), b.Name())
	}
	return s
}
