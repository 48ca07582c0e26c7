package instance

import (
	"slices"
	"unsafe"

	"github.com/egret-stream/egret/engine/internal/prefetch"
	"github.com/egret-stream/egret/engine/internal/stmgr"
)

// A Lane gathers one route's tuples for one task. It opens a batch only when its channel has credit, so sending
// the batch never has to wait, and nor does a marker that must follow it.
//
// While a batch is open, the lane writes straight into its columns, which have room for all that the credit allows.
// A tuple then costs a store for each column, and no chain of pointers to follow.
type Lane struct {
	n, room int // tuples: those in the batch, and those at which it leaves; both are 0 between batches
	space   int // bytes until it leaves
	values  unsafe.Pointer
	origins *stmgr.Origin
	hashes  *uint64

	timed bool

	batch   *stmgr.Batch
	last    int  // tuples in the batch before
	listed  bool // in outputs.open
	channel *stmgr.Channel
	route   *Route
}

// Closed reports whether the lane must be awaited before it takes a tuple.
func (l *Lane) Closed() bool { return l.room == 0 }

// Value gives the place of the next tuple, whose type has the given size.
func (l *Lane) Value(size uintptr) unsafe.Pointer { return unsafe.Add(l.values, uintptr(l.n)*size) }

// SetHash sets the hash of the next tuple's key, on a route that is grouped by fields.
func (l *Lane) SetHash(hash uint64) { *(*uint64)(unsafe.Add(unsafe.Pointer(l.hashes), 8*l.n)) = hash }

// Add counts the tuple that has been put in its place, and reports whether Complete must follow.
func (l *Lane) Add(e *Env, size int) bool {
	*(*stmgr.Origin)(unsafe.Add(unsafe.Pointer(l.origins), 8*l.n)) = e.origins[e.At]
	l.n++
	l.space -= size
	return l.n == l.room || l.space <= 0 || l.timed || len(e.anchors) > 0
}

// Complete gives the tuple that was last added its time and its anchors, and sends the batch if it is full.
func (l *Lane) Complete(e *Env) {
	if l.timed {
		l.batch.Times = append(l.batch.Times, e.Time())
	}
	if e.receivers != nil {
		*e.receivers = append(*e.receivers, l.address())
	}
	if e.anchor(l.batch, l.n-1); l.n == l.room || l.space <= 0 {
		l.send()
	}
}

// Await waits until the lane has credit, and opens a batch.
func (l *Lane) Await() {
	for !l.open() {
		l.route.out.task.block()
	}
}

func (l *Lane) open() bool {
	if l.room, l.space = l.channel.Room(); l.room == 0 {
		return false
	}
	r := l.route
	b := r.pool.Get()
	b.Input, b.Size, b.Origins = r.Input, l.space, slices.Grow(b.Origins, l.room)
	if len(r.byGroup) > 0 {
		b.Hashes = slices.Grow(b.Hashes, l.room)
	}
	if l.timed {
		b.Times = slices.Grow(b.Times, l.room)
	}
	l.batch, l.values, l.origins, l.hashes = b, b.Values.Reserve(l.room), unsafe.SliceData(b.Origins), unsafe.SliceData(b.Hashes)
	// A recycled batch has left the cache. Fetched at once, it costs a fraction of what a miss at each store would.
	likely := min(l.last, l.room)
	b.Values.Prefetch(likely)
	prefetch.ForWriting(b.Origins[:likely])
	prefetch.ForWriting(b.Hashes[:min(likely, cap(b.Hashes))])
	if !l.listed {
		l.listed, r.out.open = true, append(r.out.open, l)
	}
	return true
}

func (l *Lane) send() {
	b, n, out := l.batch, l.n, l.route.out
	b.Size, b.Origins = b.Size-l.space, b.Origins[:n]
	if b.Values.Resize(n); len(l.route.byGroup) > 0 {
		b.Hashes = b.Hashes[:n]
	}
	*l = Lane{timed: l.timed, last: n, listed: l.listed, channel: l.channel, route: l.route}
	out.told.Idle = out.told.Idle && !l.timed // as the receiver will conclude
	out.sent[l.route.to] += uint64(n)
	out.scratch = l.channel.Send(b, out.scratch)
}
