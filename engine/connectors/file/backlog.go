package file

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine"
)

func (s *source[T]) Backlog(ctx context.Context, split string, position *Position) (engine.Backlog, error) {
	var at Position
	if position != nil {
		at = *position
	}
	p, err := s.piece(split)
	if err != nil {
		return engine.Backlog{}, err
	}
	info, err := os.Stat(p.path)
	if at.Drained && (errors.Is(err, fs.ErrNotExist) || err == nil && (info.Size() == at.Size || !s.follow)) {
		s.gauge.forgetArrivals(split)
		return engine.Backlog{}, nil
	}
	if err != nil {
		return engine.Backlog{}, err
	}
	// Bytes are not yet records: they may be a header, blank lines or half a line. A reader's position says whether
	// there is a record after it, unless the file has grown since.
	if at.Drained || at.Size == 0 {
		if more, err := s.hasRecord(split, position); !more {
			return engine.Backlog{}, err
		}
	}
	sample, err := s.gauge.sample(p.path, s.follow)
	if err != nil {
		return engine.Backlog{}, err
	}
	read, end := max(at.Offset, p.begin), min(info.Size(), p.end)
	if sample.compressed {
		read, end = at.Packed, info.Size()
	}
	backlog := engine.Backlog{Tuples: max(1, int64(math.Round(float64(end-read)/sample.lineLength)))}
	if since := engine.Activated(ctx); !since.IsZero() {
		if backlog.Age = time.Since(since); s.watch {
			backlog.Age = min(backlog.Age, time.Since(s.gauge.arrived(split, read, info)))
		}
	}
	return backlog, nil
}

func (s *source[T]) hasRecord(split string, position *Position) (bool, error) {
	r, err := s.newReader(split, position)
	if err == nil {
		err = r.start()
	}
	if err == nil {
		_, err = r.peek()
	}
	if errors.Is(err, errTooLong) {
		err = r.skipLine(endless)
	}
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil, err
}

// A gauge keeps what turns unread bytes into tuples and seconds.
type gauge struct {
	samples sync.Map // path → sample

	mu       sync.Mutex
	arrivals map[string][]arrival // by split, oldest first
}

type sample struct {
	lineLength float64 // in bytes of the file
	compressed bool
}

// An arrival says that a file had been written up to a size by a time.
type arrival struct {
	size int64
	at   time.Time
}

// sample estimates from a file's head. Once that is whole it never revises the estimate, since a backlog that changes
// without being read would look like input arriving.
func (g *gauge) sample(path string, growing bool) (sample, error) {
	if known, ok := g.samples.Load(path); ok {
		return known.(sample), nil
	}
	h, err := readHead(&disk{path: path}, growing)
	if err != nil {
		return sample{}, err
	}
	lines := max(1, strings.Count(h.text, "\n"), strings.Count(h.text, "\r"))
	s := sample{float64(max(1, h.stored)) / float64(lines), h.compressed}
	if !growing || len(h.text) == blockSize {
		g.samples.Store(path, s)
	}
	return s, nil
}

// arrived notes a file's size, and gives the time by which the byte at an offset had been written.
func (g *gauge) arrived(split string, offset int64, info fs.FileInfo) time.Time {
	const most = 1 << 10
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.arrivals == nil {
		g.arrivals = map[string][]arrival{}
	}
	known := g.arrivals[split]
	if len(known) == 0 || known[len(known)-1].size < info.Size() {
		known = append(known, arrival{info.Size(), info.ModTime()})
	}
	for len(known) > 1 && known[0].size <= offset {
		known = known[1:]
	}
	if len(known) > most { // merge the two that are closest in time
		gap := func(i int) time.Duration { return known[i+1].at.Sub(known[i].at) }
		closest := 1
		for i := 2; i < len(known)-1; i++ {
			if gap(i) < gap(closest) {
				closest = i
			}
		}
		known = slices.Delete(known, closest, closest+1)
	}
	g.arrivals[split] = known
	return known[0].at
}

func (g *gauge) forgetArrivals(split string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.arrivals, split)
}
