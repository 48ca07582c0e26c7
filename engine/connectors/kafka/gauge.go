package kafka

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/egret-stream/egret/engine"
)

const (
	surveyEvery = 400 * time.Millisecond // just under the engine's pace, so that each round sees new ends
	maxPeeks    = 8                      // in one call, in search of a record among markers and aborted ones
	maxMarks    = 1024
)

// A gauge measures the backlog of a source's partitions for all its instances in a process.
type gauge struct {
	topic topic

	clientMu sync.Mutex
	users    int
	client   *kgo.Client // its own, as a peek would queue behind a fetcher's waiting request

	turn     chan struct{} // a mutex for all below, which a caller can give up waiting for
	surveyed time.Time
	layout   layout
	ends     map[int32]int64
	err      error // why a partition is not in ends
	heads    map[int32]head
	marks    map[int32][]mark
}

// A head says that a partition has no record from one offset up to another.
type head struct {
	from, to int64
	time     *time.Time // of the record at to; nil if none has been found
}

// A mark is an end that a partition had, and the last time that it was seen to have it.
type mark struct {
	end int64
	at  time.Time
}

func newGauge(t topic) *gauge {
	return &gauge{topic: t, turn: make(chan struct{}, 1), heads: map[int32]head{}, marks: map[int32][]mark{}}
}

// hold keeps the client, once there is one, until release.
func (g *gauge) hold() {
	g.clientMu.Lock()
	defer g.clientMu.Unlock()
	g.users++
}

func (g *gauge) release() {
	g.clientMu.Lock()
	defer g.clientMu.Unlock()
	if g.users--; g.users == 0 && g.client != nil {
		g.client.Close()
		g.client = nil
	}
}

func (g *gauge) connect() (client *kgo.Client, err error) {
	g.clientMu.Lock()
	defer g.clientMu.Unlock()
	if g.client == nil {
		g.client, err = g.topic.cluster.connect()
	}
	return g.client, err
}

// measure gives the backlog after a position. first is the record there, if a reader has it in memory.
func (g *gauge) measure(ctx context.Context, partition int32, at Position, bounded bool, first *kgo.Record) (engine.Backlog, error) {
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
	case <-ctx.Done():
		return engine.Backlog{}, ctx.Err()
	}
	g.hold()
	defer g.release()
	if _, known := g.ends[partition]; time.Since(g.surveyed) > surveyEvery || !known && g.err == nil {
		g.survey(ctx)
	}
	end, ok := g.ends[partition]
	if !ok && g.err == nil {
		return engine.Backlog{}, kerr.LeaderNotAvailable
	} else if !ok {
		return engine.Backlog{}, g.err
	}
	waited, known := g.longestWait(partition, at.Offset, end)
	if bounded {
		end = min(end, at.End)
	}
	var (
		h   head
		err error
	)
	if first != nil {
		h = head{at.Offset, first.Offset, &first.Timestamp}
	} else if h, err = g.seek(ctx, partition, at.Offset, end); err != nil {
		return engine.Backlog{}, err
	}
	if h.to >= end {
		return engine.Backlog{}, nil
	}
	backlog := engine.Backlog{Tuples: end - h.to}
	if h.time != nil && h.time.UnixMilli() > 0 {
		if age := max(time.Since(*h.time), 0); !known || age < waited {
			waited = age
		}
	}
	backlog.Age = waited
	return backlog, nil
}

func (g *gauge) survey(ctx context.Context) {
	g.ends = nil
	client, err := g.connect()
	if err == nil {
		g.layout, err = g.topic.describe(ctx, client)
	}
	if err == nil {
		g.ends, err = g.topic.offsets(ctx, client, g.layout, latest)
	}
	if g.err = err; ctx.Err() == nil { // one caller's end is no answer for another
		g.surveyed = time.Now()
	} else {
		g.surveyed = time.Time{}
	}
}

// longestWait notes a partition's end, and tells for how long at most an offset has been there. That keeps a record
// which has just come, with an old timestamp, from counting as lag.
func (g *gauge) longestWait(partition int32, offset, end int64) (_ time.Duration, known bool) {
	marks := g.marks[partition]
	switch last := len(marks) - 1; {
	case g.surveyed.IsZero():
	case last >= 0 && marks[last].end == end || len(marks) == maxMarks:
		marks[last] = mark{end, g.surveyed}
	default:
		marks = append(marks, mark{end, g.surveyed})
	}
	for len(marks) > 1 && marks[1].end <= offset {
		marks = marks[1:]
	}
	if g.marks[partition] = marks; len(marks) == 0 || marks[0].end > max(offset, 0) {
		return 0, false
	}
	return time.Since(marks[0].at), true
}

// seek looks for the first record from an offset on. It remembers, so a reader that stands still costs no requests.
func (g *gauge) seek(ctx context.Context, partition int32, offset, end int64) (head, error) {
	h, ok := g.heads[partition]
	if !ok || offset < h.from || offset > h.to {
		h = head{from: offset, to: max(offset, 0)}
	}
	for n := 0; n < maxPeeks && h.time == nil && h.to < end; n++ {
		client, err := g.connect()
		if err != nil {
			return h, err
		}
		b, err := g.topic.peek(ctx, client, g.layout, partition, h.to)
		if errors.Is(err, kerr.OffsetOutOfRange) { // whether that is a loss is for the reader to say
			var starts map[int32]int64
			starts, err = g.topic.offsets(ctx, client, g.layout, earliest)
			b = batch{next: max(starts[partition], h.to)}
		}
		if err != nil {
			return h, err
		}
		if h.to = b.next; len(b.records) > 0 {
			at := b.records[0].Timestamp
			h.to, h.time = b.records[0].Offset, &at
		}
		g.heads[partition] = h
	}
	return h, nil
}
