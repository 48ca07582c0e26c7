package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sort"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/egret-stream/egret/engine"
)

const (
	fetchBytes = 1 << 20                // for each partition
	fetchWait  = 250 * time.Millisecond // also how long a partition that has just been opened may wait its turn
)

// A fetcher reads ahead for all the readers of one instance, with one client, and one request at a time to each
// leader. It lasts from the instance's first reader to its last.
type fetcher struct {
	topic   topic
	client  *kgo.Client
	wake    func()
	logger  *slog.Logger
	cancel  context.CancelFunc
	running sync.WaitGroup
	astray  chan struct{} // says that a feed has no leader

	mu      sync.Mutex
	feeds   map[int32]*feed
	leaders map[int32]chan struct{} // those that have a goroutine, which this tells that a feed has room
	warned  time.Time
}

// A feed is one partition's place in the fetcher, whose mutex guards it.
type feed struct {
	partition int32
	leader    int32 // negative until the router has found it
	id        [16]byte
	offset    int64  // the next to fetch, or -1 for the earliest
	taken     batch  // the one that the reader is at
	ready     *batch // the one after it; nothing is fetched until that is taken
	held      bool   // as of the last fetch
	err       error  // for the reader; nothing is fetched until it has seen it
}

func startFetcher(c *engine.Context, t topic) (*fetcher, error) {
	client, err := t.cluster.connect()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(c)
	f := &fetcher{
		topic: t, client: client, wake: c.Wake, logger: c.Logger(), cancel: cancel, astray: make(chan struct{}, 1),
		feeds: map[int32]*feed{}, leaders: map[int32]chan struct{}{},
	}
	f.running.Go(func() { f.route(ctx) })
	return f, nil
}

func (f *fetcher) stop() {
	f.cancel()
	f.client.Close()
	f.running.Wait()
}

func raise(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (f *fetcher) add(partition int32, at Position) *feed {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := &feed{partition: partition, leader: -1, id: at.TopicID, offset: at.Offset}
	f.feeds[partition] = p
	raise(f.astray)
	return p
}

func (f *fetcher) remove(p *feed) (left int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.feeds, p.partition)
	return len(f.feeds)
}

// take gives a feed's next batch and its topic's id, or [engine.ErrIdle].
func (f *fetcher) take(p *feed) (batch, [16]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if p.ready != nil {
		p.taken, p.ready = *p.ready, nil
		raise(f.leaders[p.leader])
		return p.taken, p.id, nil
	}
	err := p.err
	if err == nil {
		return batch{}, p.id, engine.ErrIdle
	}
	p.err = nil
	raise(f.astray)
	return batch{}, p.id, err
}

// buffered gives the first record at or after an offset among those in memory, or nil.
func (f *fetcher) buffered(partition int32, offset int64) *kgo.Record {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.feeds[partition]
	if p == nil {
		return nil
	}
	for _, b := range []*batch{&p.taken, p.ready} {
		if b == nil {
			continue
		}
		if i := sort.Search(len(b.records), func(i int) bool { return b.records[i].Offset >= offset }); i < len(b.records) {
			return b.records[i]
		}
	}
	return nil
}

// held reports whether an open transaction keeps records of a partition back.
func (f *fetcher) held(partition int32) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	p := f.feeds[partition]
	return p != nil && p.held
}

// route finds the leaders of the feeds that have none.
func (f *fetcher) route(ctx context.Context) {
	for {
		select {
		case <-f.astray:
		case <-ctx.Done():
			return
		}
		l, err := f.topic.describe(ctx, f.client)
		f.mu.Lock()
		for _, p := range f.feeds {
			if p.leader < 0 && p.err == nil && ctx.Err() == nil {
				f.assign(ctx, p, l, err)
			}
		}
		f.mu.Unlock()
		sleep(ctx, retryEvery)
	}
}

func (f *fetcher) assign(ctx context.Context, p *feed, l layout, err error) {
	leader, ok := l.leaders[p.partition]
	switch {
	case err != nil:
		f.setBack(p, err)
	case l.replaces(p.id):
		f.fail(p, fmt.Errorf("%w: topic %q was deleted and created again, so offset %d of partition %d means nothing; %s",
			engine.ErrPositionLost, f.topic.name, p.offset, p.partition, startAnew))
	case !ok || leader < 0:
		f.setBack(p, kerr.LeaderNotAvailable)
	default:
		p.leader, p.id = leader, l.id
		if f.leaders[leader] == nil {
			room := make(chan struct{}, 1)
			f.leaders[leader] = room
			f.running.Go(func() { f.follow(ctx, leader, room) })
		}
		raise(f.leaders[leader])
	}
}

const startAnew = "submit the topology anew, or upgrade it with another name for the source"

// setBack has a feed routed again, unless the error is one for its reader.
func (f *fetcher) setBack(p *feed, err error) {
	if lasting(err) {
		f.fail(p, f.topic.explain(fmt.Errorf("partition %d: %w", p.partition, err)))
		return
	}
	if !errors.Is(err, kerr.NotLeaderForPartition) && time.Since(f.warned) > time.Minute {
		f.warned = time.Now()
		f.logger.Warn("waiting for Kafka", "partition", p.partition, "error", f.topic.explain(err))
	}
	p.leader = -1
	raise(f.astray)
}

func (f *fetcher) fail(p *feed, err error) {
	p.leader, p.err = -1, err
	f.wake()
}

// follow fetches from one leader.
func (f *fetcher) follow(ctx context.Context, leader int32, room chan struct{}) {
	for ctx.Err() == nil {
		feeds, from, id, wait := f.wanting(leader)
		if len(feeds) > 0 {
			batches, err := f.topic.fetch(ctx, f.client, id, leader, from, fetchBytes, wait)
			for _, p := range feeds {
				b, answered := batches[p.partition]
				switch {
				case ctx.Err() != nil:
				case errors.Is(b.err, kerr.OffsetOutOfRange):
					f.locate(ctx, p, from[p.partition])
				case answered || err != nil:
					f.deliver(p, b, err)
				}
			}
			if wait > 0 {
				continue
			}
		}
		select {
		case <-room:
		case <-time.After(fetchWait):
		case <-ctx.Done():
		}
	}
}

// wanting gives a leader's feeds that have room. While another is full, the request must not wait at the broker,
// since that one could not join it.
func (f *fetcher) wanting(leader int32) (feeds []*feed, from map[int32]int64, id [16]byte, wait time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	from, wait = map[int32]int64{}, fetchWait
	for _, p := range f.feeds {
		switch {
		case p.leader != leader:
		case p.ready != nil:
			wait = 0
		case len(feeds) == 0 || p.id == id:
			feeds, from[p.partition], id = append(feeds, p), max(p.offset, 0), p.id
		}
	}
	return feeds, from, id, wait
}

func (f *fetcher) deliver(p *feed, b batch, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, refused := errors.AsType[*kerr.Error](b.err)
	if err == nil && !refused {
		p.held = b.held
	}
	switch {
	case err != nil:
		f.setBack(p, err)
	case refused:
		f.setBack(p, b.err)
	case b.next > p.offset && (b.err == nil || len(b.records) > 0):
		p.ready, p.offset = &b, b.next
		f.wake()
	case b.err != nil:
		f.fail(p, fmt.Errorf("offset %d of partition %d of topic %q cannot be decoded: %w", p.offset, p.partition, f.topic.name, b.err))
	}
}

// locate deals with an offset that its leader has called out of range.
func (f *fetcher) locate(ctx context.Context, p *feed, offset int64) {
	l := layout{leaders: map[int32]int32{p.partition: -1}}
	starts, err := f.topic.offsets(ctx, f.client, l, earliest)
	var ends map[int32]int64
	if err == nil {
		ends, err = f.topic.offsets(ctx, f.client, l, latest)
	}
	first, end := starts[p.partition], ends[p.partition]
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case err != nil:
		f.setBack(p, err)
	case p.offset < 0:
		p.ready, p.offset = &batch{next: first}, first
		f.wake()
	case offset < first || offset > end:
		f.fail(p, fmt.Errorf("%w: partition %d of topic %q is to be read from offset %d, but now starts at %d and ends at %d; %s",
			engine.ErrPositionLost, p.partition, f.topic.name, offset, first, end, startAnew))
	default: // the leader has changed meanwhile
		f.setBack(p, kerr.NotLeaderForPartition)
	}
}
