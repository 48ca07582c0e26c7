package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
)

// A Source is input that comes in splits, such as files or partitions, each of which can be read again from a
// position of type P. The engine deals the splits to the spout's instances, moves them as it sees fit, and keeps
// their positions in its checkpoints. P may be made of what a [Stream]'s tuples may.
type Source[T, P any] interface {
	// Splits names the splits, of which there may be up to 65,536. The master calls it when the topology starts,
	// and every few seconds until it reports that there will be no more.
	Splits(ctx context.Context) (splits []string, complete bool, err error)

	// Open starts reading a split at a position that one of its readers gave, or at its start if that is nil.
	Open(c *Context, split string, position *P) (Reader[T, P], error)
}

// A Reader reads one split.
type Reader[T, P any] interface {
	// Next gives the next tuple, [io.EOF] at the split's end, or [ErrIdle] if there is none yet. It must not wait
	// for input, as the instance has other splits and checkpoints to attend to. After [BadRecord] the reader has
	// moved on; after any other error it has not, and the spout's [ErrorPolicy] may have it try again.
	Next(c *Context) (T, error)

	// Position is the place just after the last record that Next has given.
	Position() P

	Close() error
}

// A Backlogger is a [Source] that can tell how far behind a reader is. That lets the autopilot size a topology in
// one step, and keep its lag in bounds.
type Backlogger[P any] interface {
	// Backlog describes the input that is waiting in a split after a position, or after its start if that is
	// nil. It is called about twice a second, from another goroutine than the split's reader.
	Backlog(ctx context.Context, split string, position *P) (Backlog, error)
}

// A Starter is a [Source] that chooses where a new topology begins, such as at the present end of its splits.
type Starter[P any] interface {
	// Start gives the first positions of the splits that the source has at submission. They are stored, so a restore
	// does not move them. A split that is left out, or found later, is read from its start.
	Start(ctx context.Context, splits []string) (map[string]P, error)
}

// A CommitListener is a [Source] that lets others see how far it has been read.
type CommitListener[P any] interface {
	// Committed is given the splits' positions in a checkpoint that has been committed. The master calls it, and
	// may pass over a checkpoint. An error is logged, and holds nothing up.
	Committed(ctx context.Context, positions map[string]P) error
}

// ErrPositionLost, wrapped in an error of [Source.Open] or [Reader.Next], says that the records at a position are
// gone for good. The topology stops.
var ErrPositionLost = instance.ErrPositionLost

// A Backlog is input that has yet to be read.
type Backlog struct {
	Tuples int64         // an estimate will do
	Age    time.Duration // how long the oldest has waited
}

// ErrIdle says that a spout has no input at present. It is asked again within 50 ms, or when [Context.Wake] is called.
var ErrIdle error = instance.Idle{}

// IdleUntil is [ErrIdle] for a spout that knows when to be asked again.
func IdleUntil(t time.Time) error { return instance.Idle{Until: t} }

// BadRecord says that a spout has passed over a record of which it could make no tuple. The record becomes a dead
// letter, or causes a restore if the topology has no sink for those.
func BadRecord(record string, cause error) error {
	return &instance.BadRecord{Record: record, Err: cause}
}

// AddSpout adds a spout that reads a source, and returns the stream of its tuples, which is named "default".
func AddSpout[T, P any](t *Topology, name string, source Source[T, P], options ...Option) *Stream[T] {
	s := &spout[T, P]{source: source}
	c := t.add(name, plan.Spout, options, func(base operator) (instance.Operator, error) {
		return spoutOperator[T, P]{base, s}, nil
	})
	s.stream, c.definition.Splits = AddStream[T](c, "default"), source.Splits
	var err error
	if s.positions, err = schema.For[P](); err != nil {
		t.failf("the position of %s: %w", name, err)
		return s.stream
	}
	c.plan.State = s.positions.Type().String()
	if _, ok := source.(Backlogger[P]); ok {
		c.definition.Backlog = s.backlog
	}
	if _, ok := source.(Starter[P]); ok {
		c.definition.Start = s.start
	}
	if _, ok := source.(CommitListener[P]); ok {
		c.definition.Committed = s.committed
	}
	return s.stream
}

type spout[T, P any] struct {
	source    Source[T, P]
	stream    *Stream[T]
	positions *schema.Codec[P]
}

func (s *spout[T, P]) decode(data []byte) (*P, error) {
	if data == nil {
		return nil, nil
	}
	position := new(P)
	if _, err := s.positions.Decode(data, position); err != nil {
		return nil, fmt.Errorf("a position cannot be decoded: %w", err)
	}
	return position, nil
}

func (s *spout[T, P]) encode(position P) []byte { return s.positions.Append([]byte{}, &position) }

func (s *spout[T, P]) backlog(ctx context.Context, split string, data []byte) (int64, time.Duration, error) {
	position, err := s.decode(data)
	if err != nil {
		return 0, 0, err
	}
	backlog, err := s.source.(Backlogger[P]).Backlog(ctx, split, position)
	return max(backlog.Tuples, 0), max(backlog.Age, 0), err
}

func (s *spout[T, P]) start(ctx context.Context, splits []string) (map[string][]byte, error) {
	positions, err := s.source.(Starter[P]).Start(ctx, splits)
	encoded := map[string][]byte{}
	for split, position := range positions {
		encoded[split] = s.encode(position)
	}
	return encoded, err
}

func (s *spout[T, P]) committed(ctx context.Context, encoded map[string][]byte) error {
	positions := map[string]P{}
	for split, data := range encoded {
		position, err := s.decode(data)
		if err != nil {
			return err
		}
		positions[split] = *position
	}
	return s.source.(CommitListener[P]).Committed(ctx, positions)
}

type spoutOperator[T, P any] struct {
	operator
	*spout[T, P]
}

func (o spoutOperator[T, P]) OpenSplit(name string, data []byte) (instance.SplitReader, error) {
	position, err := o.decode(data)
	if err != nil {
		return nil, err
	}
	reader, err := o.source.Open(o.c, name, position)
	if err != nil {
		return nil, err
	}
	return &splitReader[T, P]{o.c, o.spout, reader}, nil
}

type splitReader[T, P any] struct {
	c      *Context
	spout  *spout[T, P]
	reader Reader[T, P]
}

func (r *splitReader[T, P]) Read(skip bool) error {
	tuple, err := r.reader.Next(r.c)
	if err != nil || skip {
		return err
	}
	return r.spout.stream.emitRead(r.c, tuple)
}

// emitRead emits what a spout has read. The spout has moved on, so a tuple that cannot be emitted is a bad record:
// to try again would be to skip it.
func (s *Stream[T]) emitRead(c *Context, tuple T) error {
	if err := instance.Guard(func() error { s.Emit(c, tuple); return nil }); err != nil {
		return BadRecord(format(tuple), err)
	}
	return nil
}

func (r *splitReader[T, P]) Position() []byte { return r.spout.encode(r.reader.Position()) }
func (r *splitReader[T, P]) Close() error     { return r.reader.Close() }
