// Package file connects a topology to files: [Lines], [JSONLines] and [CSV] read them, and [Sink] and [JSONSink]
// write them.
//
// A source reads a file, or the files in a folder, once, or for ever with [Follow] or [FollowWhole].
// Hidden files and folders within
// the folder are left out. Files are UTF-8, with or without a byte-order mark, and may be compressed with gzip,
// whatever their names. Lines end in LF, CRLF or CR, and the last may end in nothing. A record that cannot be
// decoded is an [engine.BadRecord], whose error starts with its file and line. Every source is an [engine.Backlogger].
//
// Every container and the master must see the same files under the same path. A relative path starts from the
// folder in which the topology was submitted.
package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"unicode/utf8"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/plan"
)

// A Position is a place between two records of a split, with what is needed to know its file again.
type Position struct {
	Offset int64 // in bytes from the start of the file's text, after decompression
	Line   int64 // how many of the split's lines lie before it

	End     int64  // the offset at which the split was cut off
	Size    int64  // of the file, when it was last looked at
	Head    uint32 // a checksum of the first of those bytes
	Packed  int64  // about how much of a compressed file lies before the position; 0 for other files
	Drained bool   // at that size, the file had no more records to give
}

// Lines gives each line of the files at a path, without its ending. Apart from a byte-order mark, all bytes are
// passed on as they are.
func Lines(path string, options ...Option) engine.Source[string, Position] {
	return &source[string]{config: newConfig(path, false, options), format: func(*scanner) (decoder[string], error) {
		return func(line string) (string, error) { return line, nil }, nil
	}}
}

// A format tells a scanner that has yet to start how its records are framed, and gives their decoder. It returns
// [io.EOF] if the file is too short for that.
type format[T any] func(*scanner) (decoder[T], error)

type decoder[T any] func(record string) (T, error)

type source[T any] struct {
	config
	format format[T]

	accepted sync.Map // the splits of each path that has passed inspection
	counter  lineCounter
	gauge    gauge
}

func (s *source[T]) Splits(ctx context.Context) ([]string, bool, error) {
	if s.err != nil {
		return nil, false, s.err
	}
	paths, err := s.list()
	if err != nil {
		return nil, false, err
	}
	var splits []string
	for _, path := range paths {
		names, err := s.splitsOf(path)
		if s.watch && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return nil, false, err
		}
		if splits = append(splits, names...); len(splits) > plan.MaxSplits {
			return nil, false, fmt.Errorf("the input %s makes more than the %d splits that a spout can have; "+
				"use fewer files, or a larger SplitSize", s.path, plan.MaxSplits)
		}
	}
	return splits, !s.watch, nil
}

// splitsOf also inspects the file: one that cannot be read is better refused now than after hours of reading others.
func (s *source[T]) splitsOf(path string) ([]string, error) {
	if splits, ok := s.accepted.Load(path); ok && s.watch {
		return splits.([]string), nil
	}
	if !utf8.ValidString(path) {
		return nil, fmt.Errorf("the name %q is not UTF-8, so it cannot be stored; rename it", path)
	}
	r, err := s.newReader(path, nil)
	if err == nil {
		err = r.start()
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	splits := []string{path}
	if r.end != endless {
		splits = cut(path, r.disk.size, s.splitSize)
	}
	s.accepted.Store(path, splits)
	return splits, nil
}

func (s *source[T]) Open(_ *engine.Context, split string, position *Position) (engine.Reader[T, Position], error) {
	r, err := s.newReader(split, position)
	if err != nil {
		return nil, err
	}
	if !r.drained {
		if err := r.start(); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return r, nil
}
