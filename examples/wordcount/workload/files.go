package workload

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
)

// Files is [file.Lines] at a rate. Each file gets a share of it by its number of lines, so that all end together
// and the rate holds until they do.
func Files(path string, rate Rate, options ...file.Option) engine.Source[string, file.Position] {
	if len(rate) == 0 {
		return file.Lines(path, options...)
	}
	return paced[file.Position]{&files{Source: file.Lines(path, options...)}, rate}
}

type files struct {
	engine.Source[string, file.Position]

	mu     sync.Mutex
	shares map[string]share // nil until the files have been counted
}

func (f *files) LinesBefore(p file.Position) int64 { return p.Line }

func (f *files) Share(ctx context.Context, split string) (s share, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.shares == nil {
		f.shares, err = f.deal(ctx)
	}
	return f.shares[split], err
}

func (f *files) deal(ctx context.Context) (map[string]share, error) {
	splits, _, err := f.Splits(ctx)
	if err != nil {
		return nil, err
	}
	lines := make([]int64, len(splits))
	var total int64
	for i, split := range splits {
		if lines[i], err = f.count(&engine.Context{Context: ctx}, split); err != nil {
			return nil, err
		}
		total += lines[i]
	}
	shares := map[string]share{}
	for i, split := range splits {
		// The files start at staggered times, or many small ones would all have their lines due at once.
		stride := float64(total) / float64(max(1, lines[i]))
		shares[split] = share{lines: lines[i], first: stride * float64(i) / float64(len(splits)), stride: stride}
	}
	return shares, nil
}

func (f *files) count(c *engine.Context, split string) (int64, error) {
	reader, err := f.Open(c, split, nil)
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	for err == nil {
		if _, err = reader.Next(c); err == nil {
			err = c.Err()
		}
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	return reader.Position().Line, nil
}
