package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/egret-stream/egret/engine"
)

// A reader gives the tuples of one split.
type reader[T any] struct {
	scanner
	source *source[T]
	decode decoder[T] // nil until the format has seen enough of the file
	from   Position   // at which it was opened

	started bool
	drained bool      // a followed file has no more records at the size that disk knows
	quiet   time.Time // since when it has been so
}

func (s *source[T]) newReader(split string, position *Position) (*reader[T], error) {
	p, err := s.piece(split)
	if err := errors.Join(s.err, err); err != nil {
		return nil, err
	}
	r := &reader[T]{scanner: newScanner(p, s.follow), source: s}
	if position != nil {
		r.from, r.drained = *position, s.follow && position.Drained
		r.offset, r.line, r.disk.size, r.disk.mark = position.Offset, position.Line, position.Size, position.Head
	}
	return r, nil
}

// start makes the scanner ready to go on from its offset.
func (r *reader[T]) start() (err error) {
	if r.decode == nil {
		if r.decode, err = r.source.format(&r.scanner); err != nil {
			return err
		}
	}
	if err := r.seek(); err != nil {
		return err
	}
	if was := r.from.End; was != 0 && was != r.end && r.from.Size > min(was, r.end) {
		return errRecut(r.path)
	}
	r.started = true
	return nil
}

func (r *reader[T]) Next(c *engine.Context) (tuple T, err error) {
	if !r.started {
		if err := r.resume(); err != nil {
			return tuple, r.stopped(c, err)
		}
	}
	next, err := r.peek()
	if err != nil {
		return tuple, r.stopped(c, err)
	}
	if tuple, err = r.decode(r.rest[:next.length]); err != nil {
		place, failed := r.locate(c)
		if failed != nil {
			return tuple, failed
		}
		return tuple, engine.BadRecord(r.take(next), fmt.Errorf("%s: %w", place, err))
	}
	r.take(next)
	return tuple, nil
}

func (r *reader[T]) resume() error {
	if r.drained {
		switch grown, err := r.disk.grown(); {
		case grown:
			r.drained, r.quiet = false, time.Time{}
		case err == nil || errors.Is(err, fs.ErrNotExist):
			return io.EOF // a deleted file's split stays, so that another file by its name is not silently ignored
		default:
			return err
		}
	}
	return r.start()
}

// stopped turns what kept the scanner from finding a record into the error of Next.
func (r *reader[T]) stopped(c *engine.Context, err error) error {
	if errors.Is(err, errTooLong) && r.started {
		err = r.skipLongLine(c)
	}
	if !r.growing || !errors.Is(err, io.EOF) && (!errors.Is(err, fs.ErrNotExist) || !r.atEnd()) {
		return err
	}
	r.forget()
	if r.started, r.drained = false, true; r.quiet.IsZero() {
		r.quiet = time.Now()
	}
	// Most files in a followed folder will never grow again, and each look at one is a system call.
	if quiet := time.Since(r.quiet); quiet > time.Second {
		return engine.IdleUntil(time.Now().Add(min(quiet/20, time.Second)))
	}
	return engine.ErrIdle
}

// atEnd reports whether all that an uncompressed file was last seen to have has been given.
func (r *reader[T]) atEnd() bool { return r.text == r.disk && r.offset == r.disk.size }

func (r *reader[T]) skipLongLine(c *engine.Context) error {
	place, err := r.locate(c)
	if err != nil {
		return err
	}
	offset, beginning := r.offset, r.rest[:1<<10]
	if err := r.skipLine(endless); err != nil {
		r.offset, r.started = offset, false
		return err
	}
	r.line++
	return engine.BadRecord(beginning, fmt.Errorf("%s: %w", place, errTooLong))
}

// locate gives the file and line of the next record.
func (r *reader[T]) locate(c *engine.Context) (string, error) {
	ctx := context.Background()
	if c != nil && c.Context != nil {
		ctx = c
	}
	before, err := r.source.counter.before(ctx, r.piece)
	return fmt.Sprintf("%s:%d", r.path, before+r.line+1), err
}

func (r *reader[T]) Position() Position {
	if r.text == nil && r.from.Size == r.disk.size && r.from.Drained {
		return r.from
	}
	p := Position{Offset: r.offset, Line: r.line, Drained: r.drained}
	// Looking ahead costs the reader nothing that Next would not spend, and spares Backlog a second reader. Next will
	// meet any error again.
	if r.started {
		_, err := r.peek()
		p.Drained = errors.Is(err, io.EOF) || err != nil && r.atEnd()
	}
	if r.text != nil {
		p.End = r.end
	}
	if u, ok := r.text.(*unpacker); ok {
		p.Packed = max(1, u.packed, r.from.Packed)
	}
	p.Size, p.Head = r.disk.size, r.disk.mark
	return p
}

func (r *reader[T]) Close() error { return nil }
