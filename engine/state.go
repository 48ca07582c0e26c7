package engine

import "errors"

// state is all of one instance's keyed state, as the runtime sees it. A key group is stored as its keys and their
// states, and then, if the bolt has any, its timers.
type state[K comparable, S any] struct {
	store[K, S]
	bolt   *KeyedBolt[K, S]
	timers *timers[K] // nil if the bolt has neither timers nor expiry
	c      *Context
}

func (b *KeyedBolt[K, S]) newState(c *Context) *state[K, S] {
	s := &state[K, S]{store: newStore(b.keys, b.states, b.keyGroups, c.env), bolt: b, c: c}
	if b.timed {
		s.timers = newTimers(b.keys, b.keyGroups, c.env)
	}
	return s
}

func (s *state[K, S]) Encode(group int) []byte {
	data := s.encode(nil, group)
	if s.timers != nil {
		data = s.timers.encode(data, group)
	}
	return data
}

func (s *state[K, S]) Load(group int, data []byte) (err error) {
	// Keys and states will point into data, so it must not be part of something larger.
	if data, err = s.load(group, append([]byte{}, data...)); err == nil && s.timers != nil {
		data, err = s.timers.load(group, data)
	}
	if err == nil && len(data) > 0 {
		return errors.New("it has more than its keys")
	}
	return err
}

func (s *state[K, S]) Drop(group int) {
	if s.tables[group] = (table[K, S]{}); s.timers != nil {
		s.timers.drop(group)
	}
}

func (s *state[K, S]) Keys() int { return s.size() }

func (s *state[K, S]) NextTimer() (at int64, ok bool) {
	if s.timers == nil {
		return 0, false
	}
	return s.timers.next()
}

func (s *state[K, S]) Fire() error {
	return s.timers.fire(s.delete, func(hash uint64, key K, at int64) error {
		e := s.prepare(hash, key)
		return s.bolt.onTimer(s.c, key, &e.state, at)
	})
}
