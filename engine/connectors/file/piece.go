package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"

	"github.com/egret-stream/egret/internal/plan"
)

const (
	endless = math.MaxInt64

	// No path that list gives has two slashes in a row, so a file's name cannot be taken for a piece's.
	rangeMark = "//bytes="
)

// A piece is the part of a file that is one split: the lines whose first bytes lie in [begin, end).
type piece struct {
	path       string
	begin, end int64
}

// cut names a file's pieces. The first has the file's own name, and no name depends on the file's size, so a file
// that has grown keeps the splits that it had.
func cut(path string, size, splitSize int64) []string {
	names := []string{path}
	for begin := splitSize; begin < size && len(names) <= plan.MaxSplits; begin += splitSize {
		names = append(names, fmt.Sprintf("%s%s%d-%d", path, rangeMark, begin, begin+splitSize))
	}
	return names
}

func (c config) piece(split string) (piece, error) {
	path, span, later := strings.Cut(split, rangeMark)
	p := piece{path: path, end: c.splitSize}
	if later {
		if _, err := fmt.Sscanf(span, "%d-%d", &p.begin, &p.end); err != nil || p.end-p.begin != c.splitSize {
			return p, errRecut(path)
		}
	} else if c.splitSize == 0 {
		p.end = endless
	}
	return p, nil
}

func errRecut(path string) error {
	return fmt.Errorf("%s was cut into other splits when the topology began to read it; "+
		"put SplitSize and Follow back as they were, or submit the topology without its old state", path)
}

// A lineCounter finds how many lines lie before a piece. That means reading all of them, so it is done only when an
// error needs a line's number, and is remembered.
type lineCounter struct {
	mu     sync.Mutex
	counts map[piece]int64
}

func (l *lineCounter) before(ctx context.Context, p piece) (total int64, err error) {
	if p.begin == 0 {
		return 0, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.counts == nil {
		l.counts = map[piece]int64{}
	}
	for begin, size := int64(0), p.end-p.begin; begin < p.begin; begin += size {
		earlier := piece{p.path, begin, begin + size}
		n, known := l.counts[earlier]
		if !known {
			if n, err = countLines(ctx, earlier); err != nil {
				return 0, err
			}
			l.counts[earlier] = n
		}
		total += n
	}
	return total, nil
}

func countLines(ctx context.Context, p piece) (int64, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	s := newScanner(p, false)
	err := s.seek()
	for err == nil && s.offset < s.end {
		if err = s.skipLine(s.end); err == nil {
			s.line++
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return s.line, err
}
