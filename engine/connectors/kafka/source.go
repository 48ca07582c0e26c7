package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/egret-stream/egret/engine"
)

// A Position is a place in a partition.
type Position struct {
	Offset  int64    // the next to read, or -1 for the earliest, wherever that is
	End     int64    // where a bounded read stops; -1 until there has been one
	TopicID [16]byte // tells the topic from a later one of the same name; zero if unknown
}

// orStart stands in for the position of a partition that was added after submission.
func orStart(p *Position) Position {
	if p == nil {
		return Position{Offset: -1, End: -1}
	}
	return *p
}

// Source reads the committed records of a topic. It has a split for each partition, named like "orders/0", and finds
// those that are added. It is an [engine.Backlogger].
func Source(cluster Cluster, topicName string, options ...SourceOption) engine.Source[Record, Position] {
	s := &source{topic: topic{cluster, topicName}, fetchers: map[*engine.Context]*fetcher{}}
	s.gauge = newGauge(s.topic)
	for _, option := range options {
		option(s)
	}
	if s.group != "" {
		return committingSource{s}
	}
	return s
}

type source struct {
	topic   topic
	start   start
	group   string
	bounded bool
	gauge   *gauge

	mu       sync.Mutex
	fetchers map[*engine.Context]*fetcher // of the instances that have a reader open
}

func (s *source) split(partition int32) string { return fmt.Sprintf("%s/%d", s.topic.name, partition) }

func (s *source) partition(split string) (int32, error) {
	number, ok := strings.CutPrefix(split, s.topic.name+"/")
	partition, err := strconv.ParseInt(number, 10, 32)
	if !ok || err != nil {
		return 0, fmt.Errorf("%q is not a partition of topic %q; to read another topic, give the source another name", split, s.topic.name)
	}
	return int32(partition), nil
}

func (s *source) Splits(ctx context.Context) (splits []string, complete bool, err error) {
	err = s.topic.call(ctx, func(ctx context.Context, client *kgo.Client) error {
		l, err := s.topic.describe(ctx, client)
		for _, partition := range slices.Sorted(maps.Keys(l.leaders)) {
			splits = append(splits, s.split(partition))
		}
		return err
	})
	return splits, s.bounded && err == nil, err
}

func (s *source) Start(ctx context.Context, splits []string) (map[string]Position, error) {
	positions := map[string]Position{}
	err := s.topic.call(ctx, func(ctx context.Context, client *kgo.Client) error {
		l, err := s.topic.describe(ctx, client)
		if err != nil {
			return err
		}
		ends, err := s.topic.offsets(ctx, client, l, latest)
		if err != nil {
			return err
		}
		starts, err := s.starts(ctx, client, l, ends)
		for partition, offset := range starts {
			at := Position{offset, -1, l.id}
			if s.bounded {
				at.End = ends[partition]
			}
			positions[s.split(partition)] = at
		}
		return err
	})
	maps.DeleteFunc(positions, func(split string, _ Position) bool { return !slices.Contains(splits, split) })
	return positions, err
}

func (s *source) starts(ctx context.Context, client *kgo.Client, l layout, ends map[int32]int64) (map[int32]int64, error) {
	var (
		starts, chosen = maps.Clone(ends), map[int32]int64(nil)
		err            error
	)
	switch {
	case s.start.latest:
	case s.start.time != nil:
		chosen, err = s.topic.offsets(ctx, client, l, max(s.start.time.UnixMilli(), 0))
	default:
		if starts, err = s.topic.offsets(ctx, client, l, earliest); err == nil && s.start.group != "" {
			chosen, err = s.topic.groupOffsets(ctx, client, s.start.group)
		}
	}
	for partition := range starts {
		switch offset, ok := chosen[partition]; {
		case !ok || offset < 0:
		case s.start.group != "" && offset < starts[partition]:
			return nil, fmt.Errorf("group %q is at offset %d of partition %d, which now starts at %d; "+
				"reset the group's offsets, or use StartAtEarliest", s.start.group, offset, partition, starts[partition])
		default:
			starts[partition] = offset
		}
	}
	return starts, err
}

func (s *source) Open(c *engine.Context, split string, position *Position) (engine.Reader[Record, Position], error) {
	partition, err := s.partition(split)
	if err != nil {
		return nil, err
	}
	at := orStart(position)
	if at.End, err = s.end(c, partition, at); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.fetchers[c]
	if f == nil {
		if f, err = startFetcher(c, s.topic); err != nil {
			return nil, err
		}
		s.fetchers[c] = f
		s.gauge.hold()
	}
	r := &reader{source: s, instance: c, fetcher: f, position: at}
	r.feed = f.add(partition, r.position)
	return r, nil
}

// end gives where a read stops. A bounded one that goes on from an unbounded one stops at the present end.
func (s *source) end(ctx context.Context, partition int32, at Position) (int64, error) {
	if !s.bounded {
		return -1, nil
	} else if at.End >= 0 {
		return at.End, nil
	}
	var ends map[int32]int64
	err := s.topic.call(ctx, func(ctx context.Context, client *kgo.Client) (err error) {
		ends, err = s.topic.offsets(ctx, client, layout{leaders: map[int32]int32{partition: -1}}, latest)
		return err
	})
	return ends[partition], err
}

// close stops an instance's fetcher with its last reader.
func (s *source) close(r *reader) {
	if left := r.fetcher.remove(r.feed); left > 0 {
		return
	}
	s.mu.Lock()
	delete(s.fetchers, r.instance)
	s.mu.Unlock()
	r.fetcher.stop()
	s.gauge.release()
}

func (s *source) Backlog(ctx context.Context, split string, position *Position) (engine.Backlog, error) {
	partition, err := s.partition(split)
	if err != nil {
		return engine.Backlog{}, err
	}
	at := orStart(position)
	var (
		buffered *kgo.Record
		held     bool
	)
	s.mu.Lock()
	for _, f := range s.fetchers {
		if buffered == nil {
			buffered = f.buffered(partition, at.Offset)
		}
		held = held || f.held(partition)
	}
	s.mu.Unlock()
	backlog, err := s.gauge.measure(ctx, partition, at, s.bounded && at.End >= 0, buffered)
	if held && !s.bounded { // records are on their way, so event time must wait for them
		backlog.Tuples = max(backlog.Tuples, 1)
	}
	return backlog, s.topic.explain(err)
}

// A committingSource is a type of its own because the master reads every checkpoint for an [engine.CommitListener].
type committingSource struct{ *source }

func (s committingSource) Committed(ctx context.Context, positions map[string]Position) error {
	var offsets kadm.Offsets
	for split, position := range positions {
		if partition, err := s.partition(split); err == nil && position.Offset >= 0 {
			offsets.AddOffset(s.topic.name, partition, position.Offset, -1)
		}
	}
	if len(offsets) == 0 {
		return nil
	}
	return s.topic.call(ctx, func(ctx context.Context, client *kgo.Client) error {
		responses, err := kadm.NewClient(client).CommitOffsets(ctx, s.group, offsets)
		if err == nil {
			err = responses.Error()
		}
		if errors.Is(err, kerr.UnknownMemberID) {
			return fmt.Errorf("group %q has members (%w); stop them, or commit to another group", s.group, err)
		} else if err != nil {
			return fmt.Errorf("committing to group %q: %w", s.group, err)
		}
		return nil
	})
}
