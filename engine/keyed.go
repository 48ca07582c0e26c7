package engine

import (
	"bytes"
	"encoding/binary"
	"errors"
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
		return &state[K, S]{bolt: b, env: c.env, tables: make([]table[K, S], b.keyGroups)}
	}
	return b
}

// HandleKeyed is [Handle] with the state of the tuple's key, which starts as the zero S. The pointer is valid until
// handle returns. State keeps what it is given, so copy a part of a large tuple that it is to keep for long.
func HandleKeyed[K comparable, S, T any](b *KeyedBolt[K, S], input Keyed[K, T], handle func(c *Context, state *S, tuple T) error) {
	keyOf := input.key
	subscribe(b.Bolt, input.grouped, func(c *Context, batch *stmgr.Batch) error {
		env, tuples, s := c.env, batch.Values.(*values[T]).tuples, c.state.(*state[K, S])
		for env.Next() {
			if env.At%lookAhead == 0 {
				s.warm(batch.Hashes[env.At:])
			}
			tuple, hash := tuples[env.At], batch.Hashes[env.At]
			key, t := keyOf(tuple), s.table(hash)
			if env.Tentative {
				s.remember(t, hash, key)
			}
			entry := t.find(hash, key)
			if entry == nil {
				entry = t.insert(hash, b.keys.Clone(key))
			}
			if err := handle(c, &entry.state, tuple); err != nil {
				return err
			}
		}
		return nil
	})
}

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

// state is one instance's keyed state.
type state[K comparable, S any] struct {
	bolt   *KeyedBolt[K, S]
	env    *instance.Env
	tables []table[K, S] // by key group
	warmth uint64        // the sum of what warm has read, so that the compiler keeps the reads
}

// lookAhead is how many tuples' entries are fetched together.
const lookAhead = 32

// warm brings the entries of the next tuples into the cache. Large state costs a miss for the entry and another for
// a string key's bytes. Met one by one, between calls of the user's code, those are most of a tuple's cost. In loops
// that do nothing else, the processor overlaps them.
func (s *state[K, S]) warm(hashes []uint64) {
	var entries [lookAhead]*entry[K, S]
	n, sum := 0, uint64(0)
	for _, hash := range hashes[:min(len(hashes), lookAhead)] {
		if t := s.tables[plan.KeyGroup(hash, len(s.tables))].entries; len(t) > 0 {
			entries[n] = &t[hash&uint64(len(t)-1)]
			sum, n = sum+entries[n].tag, n+1
		}
	}
	for _, e := range entries[:n] {
		if key, ok := any(&e.key).(*string); ok && *key != "" {
			sum += uint64((*key)[0])
		}
	}
	s.warmth += sum
}

func (s *state[K, S]) table(hash uint64) *table[K, S] {
	group := plan.KeyGroup(hash, len(s.tables))
	s.env.Touch(group)
	return &s.tables[group]
}

// remember arranges for a key's state to be put back as it is now, if the call at hand fails.
func (s *state[K, S]) remember(t *table[K, S], hash uint64, key K) {
	e := t.find(hash, key)
	if e == nil {
		s.env.Defer(nil, func() { t.delete(hash, key) })
		return
	}
	key, saved := e.key, s.bolt.states.Append(nil, &e.state)
	s.env.Defer(nil, func() {
		t.delete(hash, key)
		if _, err := s.bolt.states.Decode(saved, &t.insert(hash, key).state); err != nil {
			instance.Refuse("the state of %s cannot be decoded: %w", s.bolt.keys.Format(key), err)
		}
	})
}

// Encode gives the number of keys, and then each key and its state.
func (s *state[K, S]) Encode(group int) []byte {
	t, keys := &s.tables[group], s.bolt.keys.Codec()
	data := binary.AppendUvarint(make([]byte, 0, 16*t.live+1), uint64(t.live))
	for e := range t.all() {
		data = s.bolt.states.Append(keys.Append(data, &e.key), &e.state)
	}
	return data
}

func (s *state[K, S]) Load(group int, data []byte) (err error) {
	n, size := binary.Uvarint(data)
	if size <= 0 || n > uint64(len(data)) {
		return errors.New("its number of keys is wrong")
	}
	// Keys and states will point into data, so it must not be part of something larger.
	data = bytes.Clone(data[size:])
	t, keys := newTable[K, S](int(n)), s.bolt.keys
	key := new(K)
	for range n {
		if data, err = keys.Codec().Decode(data, key); err != nil {
			return err
		}
		hash := keys.Hash(*key)
		if plan.KeyGroup(hash, len(s.tables)) != group || t.find(hash, *key) != nil {
			return errors.New("a key is repeated, or belongs to another group")
		}
		if data, err = s.bolt.states.Decode(data, &t.insert(hash, *key).state); err != nil {
			return err
		}
	}
	s.tables[group] = t
	return nil
}

func (s *state[K, S]) Drop(group int) { s.tables[group] = table[K, S]{} }
