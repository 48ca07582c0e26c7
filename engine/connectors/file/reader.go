package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unsafe"

	"github.com/egret-stream/egret/engine"
)

const (
	blockSize = 64 << 10
	maxLine   = 64 << 20 // a tuple can hold no more
)

// A reader cuts lines out of immutable blocks, so that a line costs neither an allocation nor a copy.
type reader struct {
	file *os.File
	at   Position
	rest string // read from the file, and not yet given; it starts at at.Offset
	toLF int    // the start of rest up to here is known to hold no LF; with CR endings, that saves searching it again
	last bool   // rest reaches to the end of the file
}

// seek checks the file and goes to a position, or to the first line if that is nil.
func (r *reader) seek(position *Position) error {
	head, err := readHead(r.file)
	if err != nil {
		return err
	}
	if position == nil || position.Line == 0 {
		if strings.HasPrefix(head, byteOrderMark) {
			r.at.Offset = int64(len(byteOrderMark))
		}
		return nil
	}
	r.at = *position
	const remedy = "put the original file back, or submit the topology without its old state"
	var around [2]byte
	switch n, err := r.file.ReadAt(around[:], r.at.Offset-1); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case n == 0:
		return fmt.Errorf("%s is now shorter than the %d bytes (%d lines) that were read from it; %s",
			r.file.Name(), r.at.Offset, r.at.Line, remedy)
	case n == 2 && around[0] != '\n' && around[0] != '\r':
		return fmt.Errorf("%s has changed since it was read: line %d no longer ends at byte %d; %s",
			r.file.Name(), r.at.Line, r.at.Offset, remedy)
	}
	return nil
}

func (r *reader) Next(*engine.Context) (string, error) {
	for {
		if length, ending, ok := r.findLine(); ok {
			line, taken := r.rest[:length], length+ending
			r.rest, r.toLF = r.rest[taken:], max(0, r.toLF-taken)
			r.at = Position{Offset: r.at.Offset + int64(taken), Line: r.at.Line + 1}
			return line, nil
		}
		if r.last {
			return "", io.EOF
		}
		if err := r.fill(); err != nil {
			return "", err
		}
	}
}

// findLine gives the lengths of the next line and of its ending, if both have been read in full.
func (r *reader) findLine() (length, ending int, ok bool) {
	if i := strings.IndexByte(r.rest[r.toLF:], '\n'); i >= 0 {
		r.toLF += i
	} else {
		r.toLF = len(r.rest)
	}
	hasLF := r.toLF < len(r.rest)
	switch cr := strings.IndexByte(r.rest[:r.toLF], '\r'); {
	case cr < 0 && hasLF:
		return r.toLF, 1, true
	case cr < 0:
		return len(r.rest), 0, r.last && r.rest != ""
	case cr == r.toLF-1 && hasLF:
		return cr, 2, true
	default:
		return cr, 1, r.last || cr < len(r.rest)-1 // or else the next block may start with its LF
	}
}

// fill reads on. The block doubles while a line fills it, so that a long line is copied only a few times.
func (r *reader) fill() error {
	if len(r.rest) > maxLine {
		return fmt.Errorf("%s:%d: the line is longer than the %d MiB that a tuple can hold; break it up",
			r.file.Name(), r.at.Line+1, maxLine>>20)
	}
	block := make([]byte, min(max(blockSize, 2*len(r.rest)), maxLine+1))
	kept := copy(block, r.rest)
	n, err := r.file.ReadAt(block[kept:], r.at.Offset+int64(kept))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err != nil {
		if info, err := r.file.Stat(); err == nil && info.Size() < r.at.Offset+int64(kept) {
			return fmt.Errorf("%s was cut short while it was being read, at line %d", r.file.Name(), r.at.Line+1)
		}
	}
	r.rest, r.last = unsafe.String(&block[0], kept+n), err != nil // block is never written again
	return nil
}

func (r *reader) Position() Position { return r.at }

func (r *reader) Close() error { return r.file.Close() }
