package engine

import (
	"iter"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/egret-stream/egret/internal/schema"
)

// A table holds one key group's state. It is open addressing with linear probing, on the hash that routing has
// already paid for, and so costs one cache miss where a Go map costs several. The zero table is empty.
//
// Only insert moves entries, so a pointer to one is valid until then, and deleting while ranging is safe.
type table[K comparable, S any] struct {
	entries []entry[K, S] // a power of two of them, or none
	live    int
	used    int // live or deleted
	text    *strings.Builder
}

type entry[K comparable, S any] struct {
	tag   uint64 // vacant, deleted, or else the key's hash, raised to occupied if it is less
	key   K
	state S
}

const (
	vacant = iota
	deleted
	occupied
)

// newTable makes a table that takes n keys without growing.
func newTable[K comparable, S any](n int) table[K, S] {
	return table[K, S]{entries: make([]entry[K, S], 1<<bits.Len(uint(n+n/2+1)))}
}

// is reports whether the entry is a key's. Comparing two strings would cost a cache miss for each, and short ones
// are told apart by their hashes.
func (e *entry[K, S]) is(hash uint64, key K) bool {
	if text, ok := any(&key).(*string); ok && len(*text) <= schema.HashIdentifies && hash > occupied {
		return e.tag == hash && len(*text) == len(*(*string)(unsafe.Pointer(&e.key)))
	}
	return e.tag == max(hash, occupied) && e.key == key
}

// find gives a key's entry, or nil.
func (t *table[K, S]) find(hash uint64, key K) *entry[K, S] {
	mask := uint64(len(t.entries) - 1)
	for i := max(hash, occupied) & mask; i < uint64(len(t.entries)) && t.entries[i].tag != vacant; i = (i + 1) & mask {
		if e := &t.entries[i]; e.is(hash, key) {
			return e
		}
	}
	return nil
}

// likely gives the first entry that has a hash, or else one that does not.
func (t *table[K, S]) likely(hash uint64) *entry[K, S] {
	mask := uint64(len(t.entries) - 1)
	for i := hash & mask; i < uint64(len(t.entries)); i = (i + 1) & mask {
		if e := &t.entries[i]; e.tag == hash || e.tag == vacant {
			return e
		}
	}
	return nil
}

// home gives the address at which find will begin. It is of no use but to be prefetched.
func (t *table[K, S]) home(hash uint64) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(t.entries))) + uintptr(hash&uint64(len(t.entries)-1))*unsafe.Sizeof(t.entries[0])
}

// slot gives the position of one of the table's entries.
func (t *table[K, S]) slot(e *entry[K, S]) int {
	return int((uintptr(unsafe.Pointer(e)) - uintptr(unsafe.Pointer(&t.entries[0]))) / unsafe.Sizeof(*e))
}

// full reports whether the next insert will move the entries.
func (t *table[K, S]) full() bool { return 3*(t.used+1) > 2*len(t.entries) }

// insert adds a key that the table lacks, with the zero state.
func (t *table[K, S]) insert(hash uint64, key K) *entry[K, S] {
	if t.full() {
		grown := newTable[K, S](t.live + t.live/2 + 1)
		for e := range t.all() {
			grown.insert(e.tag, e.key).state = e.state
		}
		t.entries, t.used = grown.entries, grown.used
	}
	tag, mask := max(hash, occupied), uint64(len(t.entries)-1)
	i := tag & mask
	for t.entries[i].tag >= occupied {
		i = (i + 1) & mask
	}
	if t.entries[i].tag == vacant {
		t.used++
	}
	t.live++
	t.entries[i] = entry[K, S]{tag: tag, key: key}
	return &t.entries[i]
}

// keep gives a copy of a key that pins no tuple's memory. A group's short strings lie side by side, so that encoding
// it, and collecting garbage, do not cost a cache miss for each.
func (t *table[K, S]) keep(keys *schema.Key[K], key K) K {
	const short, block = 32, 256
	text, ok := any(&key).(*string)
	if !ok || len(*text) > short {
		return keys.Clone(key)
	}
	if t.text == nil || t.text.Len()+len(*text) > block {
		t.text = new(strings.Builder)
		t.text.Grow(block)
	}
	t.text.WriteString(*text)
	*text = t.text.String()[t.text.Len()-len(*text):]
	return key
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
