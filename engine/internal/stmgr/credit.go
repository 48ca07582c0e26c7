package stmgr

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
)

const (
	// queueTime is how much of a reader's time may wait in its queue.
	queueTime = 100 * time.Millisecond

	maxBatch      = 1024 // tuples
	maxWindow     = 32 * maxBatch
	maxBatchBytes = 256 << 10
	inboxBytes    = 8 << 20 // shared among a task's channels
	minWindowSize = 64 << 10
)

// A grant is how far a sender may go on a channel. It counts from the channel's start, so a later one replaces it.
type grant struct {
	tuples, bytes int64
	window        int64 // how far tuples is ahead of the reader
}

// firstGrant is in force on a new channel. The reader's pace is not known yet, so it is one tuple.
func firstGrant() grant { return grant{tuples: 1, bytes: minWindowSize, window: 1} }

// A Channel is the sending end of the ordered path from one task to another. Only the sender's goroutine uses it.
type Channel struct {
	from     plan.TaskID
	to       plan.TaskID
	inbox    *Inbox // the receiver's, if it is in this process
	link     *link  // otherwise
	credited wire.Signal

	granted     struct{ tuples, bytes, window atomic.Int64 }
	sent, bytes int64
}

// Room gives the size of the next batch that the channel takes, or 0 tuples if it has no credit. A batch is at
// most half a window, so that the reader works on one while the next is on its way. The last tuple may exceed the
// bytes, so that a tuple of any size gets through.
func (c *Channel) Room() (tuples, bytes int) {
	credit, space := c.granted.tuples.Load()-c.sent, c.granted.bytes.Load()-c.bytes
	if credit <= 0 || space <= 0 {
		return 0, 0
	}
	return int(min(credit, max(c.granted.window.Load()/2, 1), maxBatch)), int(min(space, maxBatchBytes))
}

// Send takes over a batch, and never blocks. scratch is a buffer to encode it in, which is returned for reuse.
func (c *Channel) Send(b *Batch, scratch []byte) []byte {
	c.sent += int64(b.Len())
	c.bytes += int64(b.Size)
	if c.inbox != nil {
		c.inbox.put(Message{From: c.from, Batch: b})
		return scratch
	}
	f := beginFrame(scratch[:0], frameBatch, c.from, c.to)
	f = b.encode(f)
	c.link.send(endFrame(f))
	b.Recycle()
	if cap(f) > 4*maxBatchBytes {
		return nil
	}
	return f
}

// Mark sends a marker after all that has been sent. It needs no credit.
func (c *Channel) Mark(id uint64) {
	if c.inbox != nil {
		c.inbox.put(Message{From: c.from, Marker: id})
		return
	}
	c.link.send(endFrame(appendLong(beginFrame(nil, frameMarker, c.from, c.to), id)))
}

func (c *Channel) grant(g grant) {
	c.granted.window.Store(g.window)
	c.granted.bytes.Store(g.bytes)
	c.granted.tuples.Store(g.tuples)
	c.credited.Raise()
}

// A window is the receiving end's account of a channel.
//
// It lets the sender be as far ahead as the reader took tuples from this channel in the last queueTime. While
// credit is what holds the flow back, that doubles with each round trip; once the reader is, it settles at
// queueTime's worth. Time that the reader is blocked counts, or a fast bolt in front of a slow one would queue
// minutes of work, with the markers behind it.
type window struct {
	granted     grant
	read, bytes int64
	recent      float64 // tuples read, fading with queueTime
	at          time.Time
}

// consume accounts for a batch that the reader has taken up, and returns a new grant if one is worth sending.
// least is the smallest window to give, and size its bytes.
func (w *window) consume(now time.Time, tuples, bytes int, least, size int64) (grant, bool) {
	w.read += int64(tuples)
	w.bytes += int64(bytes)
	w.recent = w.recent*math.Exp(-float64(now.Sub(w.at))/float64(queueTime)) + float64(tuples)
	w.at = now
	ahead := min(max(int64(w.recent+0.5), least), maxWindow)
	next := grant{max(w.read+ahead, w.granted.tuples), max(w.bytes+size, w.granted.bytes), ahead}
	if next.tuples-w.granted.tuples < max(ahead/4, 1) && next.bytes-w.granted.bytes < size/4 {
		return grant{}, false
	}
	w.granted = next
	return next, true
}
