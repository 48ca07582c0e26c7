package engine

import (
	"iter"
	"math/bits"
)

// A table holds one key group's state. It is open addressing with linear probing, on the hash that routing has
// already paid for, and so costs one cache miss where a Go map costs several. The zero table is empty.
//
// Only insert moves entries, so a pointer to one is valid until then, and deleting while ranging is safe.
type table[K comparable, S any] struct {
	entries []entry[K, S] // a power of two of them, or none
	live    int
	used    int // live or deleted
}

type entry[K comparable, S any] struct {
	tag   uint64 // vacant, deleted, or the key's hash with the top bit set
	key   K
	state S
}

const (
	vacant = iota
	deleted
	occupied = 1 << 63
)

// newTable makes a table that takes n keys without growing.
func newTable[K comparable, S any](n int) table[K, S] {
	return table[K, S]{entries: make([]entry[K, S], 1<<bits.Len(uint(n+n/4+1)))}
}

func (t *table[K, S]) find(hash uint64, key K) *entry[K, S] {
	if i := t.slot(hash, key); i >= 0 {
		return &t.entries[i]
	}
	return nil
}

// slot gives the position of a key's entry, or -1.
func (t *table[K, S]) slot(hash uint64, key K) int {
	mask := uint64(len(t.entries) - 1)
	for i := hash & mask; i < uint64(len(t.entries)); i = (i + 1) & mask {
		if e := &t.entries[i]; e.tag == hash|occupied && e.key == key {
			return int(i)
		} else if e.tag == vacant {
			break
		}
	}
	return -1
}

// full reports whether the next insert will move the entries.
func (t *table[K, S]) full() bool { return 5*(t.used+1) > 4*len(t.entries) }

// insert adds a key that the table lacks, with the zero state.
func (t *table[K, S]) insert(hash uint64, key K) *entry[K, S] {
	if t.full() {
		grown := newTable[K, S](t.live + t.live/2 + 1)
		for e := range t.all() {
			grown.insert(e.tag, e.key).state = e.state
		}
		*t = grown
	}
	mask := uint64(len(t.entries) - 1)
	i := hash & mask
	for t.entries[i].tag >= occupied {
		i = (i + 1) & mask
	}
	if t.entries[i].tag == vacant {
		t.used++
	}
	t.live++
	t.entries[i] = entry[K, S]{tag: hash | occupied, key: key}
	return &t.entries[i]
}

func (t *table[K, S]) delete(hash uint64, key K) {
	if e := t.find(hash, key); e != nil {
		*e = entry[K, S]{tag: deleted}
		t.live--
	}
}

func (t *table[K, S]) all() iter.Seq[*entry[K, S]] {
	return func(yield func(*entry[K, S]) bool) {
		for i := range t.entries {
			if e := &t.entries[i]; e.tag >= occupied && !yield(e) {
				return
			}
		}
	}
}
