package main

import (
	"context"
	"io"
	"strconv"
	"time"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/engine"
)

// A logSource deals the log's records in turn to its splits. A position is the id of the split's next record.
type logSource struct {
	folder  steer.Folder
	padding int
}

func (logSource) Splits(context.Context) (splits []string, complete bool, err error) {
	for i := range steer.Splits {
		splits = append(splits, strconv.Itoa(i))
	}
	return splits, true, nil
}

func nextID(split string, position *int64) (int64, error) {
	if position != nil {
		return *position, nil
	}
	return strconv.ParseInt(split, 10, 64)
}

func (s logSource) Open(_ *engine.Context, split string, position *int64) (engine.Reader[entry, int64], error) {
	next, err := nextID(split, position)
	return &logReader{logSource: s, next: next}, err
}

func (s logSource) Backlog(_ context.Context, split string, position *int64) (engine.Backlog, error) {
	next, err := nextID(split, position)
	if err != nil {
		return engine.Backlog{}, err
	}
	offered, _, err := s.folder.Offered()
	if err != nil || next >= offered {
		return engine.Backlog{}, err
	}
	since, err := s.folder.OfferedAt(next)
	return engine.Backlog{Tuples: (offered-next-1)/steer.Splits + 1, Age: time.Since(since)}, err
}

type logReader struct {
	logSource
	next    int64
	offered int64 // as of the last look at the log
}

func (r *logReader) Next(*engine.Context) (entry, error) {
	if r.next >= r.offered {
		offered, ended, err := r.folder.Offered()
		if err != nil {
			return entry{}, err
		}
		if r.offered = offered; r.next >= offered && ended {
			return entry{}, io.EOF
		} else if r.next >= offered {
			return entry{}, engine.IdleUntil(time.Now().Add(steer.OfferEvery))
		}
	}
	r.next += steer.Splits
	return newEntry(r.next-steer.Splits, r.padding), nil
}

func (r *logReader) Position() int64 { return r.next }

func (r *logReader) Close() error { return nil }
