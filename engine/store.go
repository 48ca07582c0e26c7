package engine

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/prefetch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// A store holds a value for each of an instance's keys, and keeps its writes out of a checkpoint in the making.
type store[K comparable, S any] struct {
	keys    *schema.Key[K]
	states  *schema.Codec[S]
	env     *instance.Env
	tables  []table[K, S] // by key group
	amended []amendments  // the same
}

func newStore[K comparable, S any](keys *schema.Key[K], states *schema.Codec[S], groups int, env *instance.Env) store[K, S] {
	return store[K, S]{keys, states, env, make([]table[K, S], groups), make([]amendments, groups)}
}

// amendments are what a checkpoint that has yet to encode a group needs to know of the writes since its marker. They
// let an instance go on at the cost of one key for each tuple, where encoding the group would stall it for as long as
// the state is large.
type amendments struct {
	slots     []uint64 // a bit for each entry that has been written, added or deleted
	originals []byte   // the keys and states that those entries had
	n         int
	live      int // keys at the marker
}

func (a *amendments) has(slot int) bool {
	return a.slots != nil && a.slots[slot/64]&(1<<(slot%64)) != 0
}

// lookAhead is how many tuples' entries are fetched together.
const lookAhead = 8

// prefetch starts to bring into the cache the entries of the tuples after those that are next. Met one by one, between
// calls of the user's code, the misses would be most of a tuple's cost. Asked for together, they overlap.
func (s *store[K, S]) prefetch(hashes []uint64, at int) {
	var homes [2 * lookAhead]uintptr
	tables, end := s.tables, min(at+lookAhead, len(hashes))
	later := hashes[at+min(at, end-at) : min(end+lookAhead, len(hashes))] // at the start, the next too
	for i, hash := range later {
		homes[i] = tables[plan.KeyGroup(hash, len(tables))].home(hash)
	}
	prefetch.Addresses(homes[:len(later)])
}

func (s *store[K, S]) table(hash uint64) *table[K, S] {
	group := plan.KeyGroup(hash, len(s.tables))
	s.env.Touch(group)
	return &s.tables[group]
}

// prepare gives a key's entry, which it adds if need be, once it is safe to write to. That may move others.
func (s *store[K, S]) prepare(hash uint64, key K) *entry[K, S] {
	group := plan.KeyGroup(hash, len(s.tables))
	t := &s.tables[group]
	if s.env.Tentative {
		s.remember(s.table(hash), hash, key)
	} else if s.env.Sealed(group) {
		s.env.Amend(group, func() bool { return s.amend(group, hash, key) })
	}
	if e := t.find(hash, key); e != nil {
		return e
	}
	return t.insert(hash, t.keep(s.keys, key))
}

func (s *store[K, S]) delete(hash uint64, key K) {
	t := &s.tables[plan.KeyGroup(hash, len(s.tables))]
	if t.find(hash, key) != nil {
		s.prepare(hash, key)
		t.delete(hash, key)
	}
}

// amend sets a key's entry apart from the checkpoint, unless encoding the whole group has become the better way.
func (s *store[K, S]) amend(group int, hash uint64, key K) bool {
	t, a := &s.tables[group], &s.amended[group]
	e := t.find(hash, key)
	switch {
	case e != nil && a.has(t.slot(e)):
		return true
	case a.n >= t.live/16, e == nil && t.full():
		return false
	case a.slots == nil:
		a.slots, a.live = make([]uint64, (len(t.entries)+63)/64), t.live
	}
	if a.n++; e == nil {
		e = t.insert(hash, t.keep(s.keys, key))
	} else {
		a.originals = s.appendEntry(a.originals, e)
	}
	slot := t.slot(e)
	a.slots[slot/64] |= 1 << (slot % 64)
	return true
}

// remember arranges for a key's state to be put back as it is now, if the call at hand fails.
func (s *store[K, S]) remember(t *table[K, S], hash uint64, key K) {
	e := t.find(hash, key)
	if e == nil {
		s.env.Defer(nil, func() { t.delete(hash, key) })
		return
	}
	key, saved := e.key, s.states.Append(nil, &e.state)
	s.env.Defer(nil, func() {
		t.delete(hash, key)
		if _, err := s.states.Decode(saved, &t.insert(hash, key).state); err != nil {
			instance.Refuse("the state of %s cannot be decoded: %w", s.keys.Format(key), err)
		}
	})
}

// encode appends the number of keys, and then each key and its state.
func (s *store[K, S]) encode(to []byte, group int) []byte {
	t, a := &s.tables[group], &s.amended[group]
	live := a.live
	if a.slots == nil {
		live = t.live
	}
	data := append(binary.AppendUvarint(slices.Grow(to, 12*live+1), uint64(live)), a.originals...)
	for slot := range t.entries {
		if e := &t.entries[slot]; !a.has(slot) && e.tag >= occupied {
			data = s.appendEntry(data, e)
		}
	}
	*a = amendments{}
	return data
}

func (s *store[K, S]) appendEntry(to []byte, e *entry[K, S]) []byte {
	return s.states.Append(s.keys.Codec().Append(to, &e.key), &e.state)
}

func (s *store[K, S]) size() (n int) {
	for i := range s.tables {
		n += s.tables[i].live
	}
	return n
}

// load reverses encode. Keys and states will point into data.
func (s *store[K, S]) load(group int, data []byte) (rest []byte, err error) {
	n, size := binary.Uvarint(data)
	if size <= 0 || n > uint64(len(data)) {
		return nil, errors.New("its number of keys is wrong")
	}
	data = data[size:]
	t, keys := newTable[K, S](int(n)), s.keys
	key := new(K)
	for range n {
		if data, err = keys.Codec().Decode(data, key); err != nil {
			return nil, err
		}
		hash := keys.Hash(*key)
		if plan.KeyGroup(hash, len(s.tables)) != group || t.find(hash, *key) != nil {
			return nil, errors.New("a key is repeated, or belongs to another group")
		}
		if data, err = s.states.Decode(data, &t.insert(hash, *key).state); err != nil {
			return nil, err
		}
	}
	s.tables[group] = t
	return data, nil
}
