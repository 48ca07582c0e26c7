package stmgr

import (
	"sync"
	"unsafe"

	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// A Batch is some tuples of one stream on their way to one task, in columns.
type Batch struct {
	Input int         // which of the receiver's inputs
	Size  int         // bytes, estimated
	From  plan.TaskID // set by the receiver

	Values  Values
	Origins []Origin // one for each tuple
	Hashes  []uint64 // one for each tuple if the input is grouped by fields, else none
	Times   []int64  // one for each tuple if the receiver goes by the stream's event time, else none
	Anchors []Anchor // any number for each tuple, in the tuples' order

	encoded []byte // stands in for Values until the receiver decodes it
	pool    *Pool
}

// Len counts the tuples.
func (b *Batch) Len() int { return len(b.Origins) }

// Values is a column of typed tuples, which only the engine's generic code looks into.
type Values interface {
	Encode(to []byte, from, end int) []byte
	Decode(from []byte, n int) error // replaces the contents; the tuples may alias from
	Copy(from Values, i, end int)    // appends some tuples
	Rows() []schema.Values           // the tuples themselves if they are rows, and otherwise nil
	Reserve(n int) unsafe.Pointer    // gives the start of room for n tuples
	Prefetch(n int)                  // the start of that room
	Resize(n int)                    // within that room
}

// An Origin is the source record that a tuple derives from: 8 bits of component, 16 of split and 40 of record
// number, counted from 1. The zero Origin is that of a tuple which derives from none.
type Origin uint64

const recordBits = 40

// NewOrigin packs an Origin.
func NewOrigin(component, split int, record uint64) Origin {
	return Origin(uint64(component)<<56 | uint64(split)<<recordBits | record&(1<<recordBits-1))
}

// Unpack reverses NewOrigin.
func (o Origin) Unpack() (component, split int, record uint64) {
	return int(o >> 56), int(uint16(o >> recordBits)), uint64(o) & (1<<recordBits - 1)
}

// An Ack is a term in the XOR of one tuple tree. The tree is complete when its terms cancel.
type Ack struct {
	Spout  plan.TaskID
	Failed bool
	Root   uint64
	XOR    uint64
}

// An Anchor ties a tuple of a batch into a tree. Its XOR is the random id of that edge.
type Anchor struct {
	Tuple int
	Ack
}

// A Handoff is everything that one task passes to another in one switch.
type Handoff struct {
	From         plan.TaskID
	Shards       map[int][]byte // those without state are left out
	Transactions []checkpoint.Transaction
}

// A Pool recycles the batches of one stream.
type Pool struct {
	// Bulk is for batches that are many times the size of a channel's. Mixed with the others, they would in time have
	// replaced them all, and each would keep alive what it has held beyond its present length.
	Bulk *Pool

	batches sync.Pool
}

// NewPool makes a pool for the stream whose columns come from newValues.
func NewPool(newValues func() Values) *Pool {
	bulk := new(Pool)
	usual := &Pool{Bulk: bulk}
	bulk.Bulk = bulk
	for _, p := range []*Pool{usual, bulk} {
		p.batches.New = func() any { return &Batch{Values: newValues(), pool: p} }
	}
	return usual
}

// Get gives an empty batch.
func (p *Pool) Get() *Batch { return p.batches.Get().(*Batch) }

// Partition splits a batch by a label for each tuple, keeping their order, and recycles it.
func Partition[L comparable](b *Batch, label func(i int) L) map[L]*Batch {
	parts := map[L]*Batch{}
	anchors := b.Anchors
	for i := range b.Len() {
		l := label(i)
		part := parts[l]
		if part == nil {
			part = b.pool.Get()
			part.Input, part.From, parts[l] = b.Input, b.From, part
		}
		for ; len(anchors) > 0 && anchors[0].Tuple == i; anchors = anchors[1:] {
			part.Anchors = append(part.Anchors, Anchor{part.Len(), anchors[0].Ack})
		}
		part.Values.Copy(b.Values, i, i+1)
		part.Origins, part.Hashes = append(part.Origins, b.Origins[i]), append(part.Hashes, b.Hashes[i])
		if len(b.Times) > 0 {
			part.Times = append(part.Times, b.Times[i])
		}
		part.Size += b.Size / b.Len()
	}
	b.Recycle()
	return parts
}

// Join gives one batch with the tuples of two for the same input, and takes over both.
func Join(first, later *Batch) *Batch {
	joined := first
	if bulk := first.pool.Bulk; first.pool != bulk {
		joined = bulk.Get()
		joined.Input, joined.From = first.Input, first.From
		joined.absorb(first)
	}
	joined.absorb(later)
	return joined
}

func (b *Batch) absorb(later *Batch) {
	for _, a := range later.Anchors {
		b.Anchors = append(b.Anchors, Anchor{b.Len() + a.Tuple, a.Ack})
	}
	b.Values.Copy(later.Values, 0, later.Len())
	b.Origins, b.Hashes, b.Times = append(b.Origins, later.Origins...), append(b.Hashes, later.Hashes...), append(b.Times, later.Times...)
	b.Size += later.Size
	later.Recycle()
}

// Recycle gives up the batch's columns. The tuples themselves stay valid.
func (b *Batch) Recycle() {
	b.Values.Resize(0)
	b.Size, b.Origins, b.Hashes, b.Times, b.Anchors = 0, b.Origins[:0], b.Hashes[:0], b.Times[:0], b.Anchors[:0]
	b.pool.batches.Put(b)
}
