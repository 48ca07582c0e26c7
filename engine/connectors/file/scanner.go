package file

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unsafe"
)

const (
	blockSize = 64 << 10
	maxLine   = 64 << 20 // a tuple can hold no more
)

var errTooLong = fmt.Errorf("the line is longer than the %d MiB that a tuple can hold; break it up", maxLine>>20)

// A scanner cuts records out of immutable blocks, so that one costs neither an allocation nor a copy.
type scanner struct {
	piece
	disk      *disk
	text      io.ReaderAt // the disk, or an unpacker of it; nil until the first seek
	growing   bool        // the end of the file does not end a line
	blank     string      // a record of nothing but these characters is passed over; if empty, none is
	delimiter byte        // if not 0, records are rows of CSV

	offset, line int64
	rest         string // read from the file, and not yet given; it starts at offset
	toLF         int    // the start of rest up to here is known to hold no LF; with CR endings, that saves searching it again
	last         bool   // rest reaches to the end of the file
}

// A span measures the record at the start of a scanner's rest.
type span struct{ length, ending, lines int }

func newScanner(p piece, growing bool) scanner {
	return scanner{piece: p, disk: &disk{path: p.path}, growing: growing}
}

// seek checks the file and goes to the offset, or to the piece's first line if none has been read.
func (s *scanner) seek() error {
	s.forget()
	if s.text == nil || s.line == 0 {
		h, err := readHead(s.disk, s.growing)
		if err != nil {
			return err
		}
		if s.growing && s.line == 0 && len(h.text) <= len(byteOrderMark) && !strings.ContainsAny(h.text, "\r\n") {
			return io.EOF // it may yet turn out to start with a mark, or to be compressed
		}
		if s.text = s.disk; h.compressed {
			s.text, s.end = &unpacker{disk: s.disk, growing: s.growing}, endless
		}
		if s.line == 0 {
			s.offset = int64(len(h.text) - len(strings.TrimPrefix(h.text, byteOrderMark)))
		}
	}
	switch {
	case s.line > 0:
		return s.checkOffset()
	case s.begin > 0:
		s.offset = s.begin - 1 // the line that holds this byte belongs to an earlier piece
		return s.skipLine(s.end)
	}
	return nil
}

func (s *scanner) checkOffset() error {
	if s.compressed() {
		return nil
	}
	var around [2]byte
	switch n, err := s.disk.ReadAt(around[:], s.offset-1); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case n == 0:
		return s.disk.lost("is now shorter than the %d bytes that were read from it", s.offset)
	case n == 2 && around[0] != '\n' && around[0] != '\r':
		return s.disk.lost("has changed since it was read: a line no longer ends at byte %d", s.offset)
	}
	return nil
}

func (s *scanner) compressed() bool {
	_, ok := s.text.(*unpacker)
	return ok
}

// forget drops what has been read ahead.
func (s *scanner) forget() { s.rest, s.toLF, s.last = "", 0, false }

// final reports whether nothing can come after rest.
func (s *scanner) final() bool { return s.last && !s.growing }

// peek finds the next record, or returns [io.EOF] if there is no whole one.
func (s *scanner) peek() (span, error) {
	for s.offset < s.end {
		next, ok := s.findLine()
		if ok && s.delimiter != 0 {
			next, ok = s.findRow(next)
		}
		switch {
		case ok && (s.blank == "" || strings.TrimLeft(s.rest[:next.length], s.blank) != ""):
			return next, nil
		case ok:
			s.take(next)
		case s.last:
			return span{}, io.EOF
		default:
			if err := s.fill(); err != nil {
				return span{}, err
			}
		}
	}
	return span{}, io.EOF
}

func (s *scanner) take(next span) string {
	record, taken := s.rest[:next.length], next.length+next.ending
	s.rest, s.toLF = s.rest[taken:], max(0, s.toLF-taken)
	s.offset += int64(taken)
	s.line += int64(next.lines)
	return record
}

// skipLine goes past the next line ending, or some way past an offset, without holding on to the line or counting it.
func (s *scanner) skipLine(limit int64) error {
	for began := s.offset; s.offset < limit; {
		next, ok := s.findLine()
		switch {
		case ok:
			s.take(span{length: next.length, ending: next.ending})
			return nil
		case s.final() && s.offset > began:
			return nil
		case s.last:
			return io.EOF
		}
		s.take(span{length: len(strings.TrimSuffix(s.rest, "\r"))})
		if err := s.fill(); err != nil {
			return err
		}
	}
	return nil
}

// findLine measures the next line, if it and its ending have been read in full.
func (s *scanner) findLine() (span, bool) {
	if i := strings.IndexByte(s.rest[s.toLF:], '\n'); i >= 0 {
		s.toLF += i
	} else {
		s.toLF = len(s.rest)
	}
	hasLF := s.toLF < len(s.rest)
	switch cr := strings.IndexByte(s.rest[:s.toLF], '\r'); {
	case cr < 0 && hasLF:
		return span{s.toLF, 1, 1}, true
	case cr < 0:
		return span{len(s.rest), 0, 1}, s.final() && s.rest != ""
	case cr == s.toLF-1 && hasLF:
		return span{cr, 2, 1}, true
	default:
		return span{cr, 1, 1}, s.final() || cr < len(s.rest)-1 // or else its LF may be yet to come
	}
}

// fill reads on. The block doubles while a record fills it, so that a long one is copied only a few times.
func (s *scanner) fill() error {
	if len(s.rest) > maxLine {
		return errTooLong
	}
	block := make([]byte, min(max(blockSize, 2*len(s.rest)), maxLine+1))
	kept := copy(block, s.rest)
	n, err := s.text.ReadAt(block[kept:], s.offset+int64(kept))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	s.rest, s.last = unsafe.String(&block[0], kept+n), err != nil // block is never written again
	return nil
}
