package workload

import (
	"context"
	"time"

	"github.com/egret-stream/egret/engine"
)

// A paceable source knows how its lines are spread over its splits.
type paceable[P any] interface {
	engine.Source[string, P]
	Share(ctx context.Context, split string) (share, error)
	LinesBefore(position P) int64
}

// A share is a split's part of a rate: its line i, from 0, is due once first + i × stride lines have been offered.
type share struct {
	lines         int64
	first, stride float64
}

// paced lets a source be read no faster than a rate. What is due depends on the clock and the position alone, so
// it is the same in whichever instance reads the split, and after any restore.
type paced[P any] struct {
	paceable[P]
	rate Rate
}

// A timetable says when the lines of one split are due.
type timetable struct {
	share
	rate Rate
}

// due counts the lines that are due within a time.
func (t timetable) due(elapsed time.Duration) int64 {
	offered := t.rate.Offered(elapsed)
	if t.lines == 0 || offered < t.first {
		return 0
	}
	if n := (offered-t.first)/t.stride + 1; n < float64(t.lines) {
		return int64(n)
	}
	return t.lines
}

func (t timetable) timeOf(line int64) time.Duration {
	return t.rate.timeOf(t.first + float64(line)*t.stride)
}

// locate gives a split's timetable, and the number of its lines that lie before a position.
func (p paced[P]) locate(ctx context.Context, split string, position *P) (t timetable, read int64, err error) {
	if position != nil {
		read = p.LinesBefore(*position)
	}
	share, err := p.Share(ctx, split)
	return timetable{share, p.rate}, read, err
}

func (p paced[P]) Open(c *engine.Context, split string, position *P) (engine.Reader[string, P], error) {
	table, read, err := p.locate(c, split, position)
	if err != nil {
		return nil, err
	}
	reader, err := p.paceable.Open(c, split, position)
	if err != nil {
		return nil, err
	}
	return &pacedReader[P]{Reader: reader, table: table, read: read}, nil
}

func (p paced[P]) Backlog(ctx context.Context, split string, position *P) (engine.Backlog, error) {
	table, read, err := p.locate(ctx, split, position)
	start := engine.Activated(ctx)
	if err != nil || start.IsZero() {
		return engine.Backlog{}, err
	}
	return table.backlog(read, time.Since(start)), nil
}

func (t timetable) backlog(read int64, elapsed time.Duration) engine.Backlog {
	if due := t.due(elapsed); due > read {
		return engine.Backlog{Tuples: due - read, Age: elapsed - t.timeOf(read)}
	}
	return engine.Backlog{}
}

type pacedReader[P any] struct {
	engine.Reader[string, P]
	table timetable
	read  int64
	due   int64 // as of the last look at the clock
}

func (r *pacedReader[P]) Next(c *engine.Context) (string, error) {
	if r.read >= r.due && r.read < r.table.lines {
		start := engine.Activated(c)
		if start.IsZero() {
			return "", engine.ErrIdle
		}
		if r.due = r.table.due(time.Since(start)); r.read >= r.due {
			return "", engine.IdleUntil(start.Add(r.table.timeOf(r.read)))
		}
	}
	line, err := r.Reader.Next(c)
	if err == nil {
		r.read++
	}
	return line, err
}
