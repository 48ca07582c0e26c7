package schema

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

// A Shape is a Type made ready for walking its bytes without the Go type: each Ref has become a pointer.
type Shape struct {
	kind      Kind
	text      string // as Type.String gives it
	len       int
	key, elem *Shape
	fields    []shapeField
}

type shapeField struct {
	name string
	*Shape
}

// Parse reads what Type.String has written.
func Parse(text string) (*Shape, error) {
	p := parser{rest: text}
	s := p.shape(nil)
	if p.failed || p.rest != "" {
		return nil, fmt.Errorf("%q is not a type", text)
	}
	return s, nil
}

// Shape gives the shape of a type that was derived.
func (t Type) Shape() *Shape { return (&parser{rest: t.String()}).shape(nil) }

func (s *Shape) String() string { return s.text }

type parser struct {
	rest   string
	failed bool
}

func (p *parser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

func (p *parser) expect(prefix string) { p.failed = !p.take(prefix) || p.failed }

func (p *parser) word() (w string) {
	end := strings.IndexAny(p.rest+",", ",:{}[]*^ ")
	w, p.rest = p.rest[:end], p.rest[end:]
	return w
}

func (p *parser) number() int {
	n, err := strconv.Atoi(p.word())
	p.failed = p.failed || err != nil || n < 0
	return n
}

func (p *parser) shape(outer []*Shape) *Shape {
	s, start := new(Shape), p.rest
	inner := append(outer, s)
	switch {
	case p.take("^"):
		if up := p.number(); up >= 1 && up <= len(outer) {
			return outer[len(outer)-up]
		}
		p.failed = true
	case p.take("*"):
		s.kind, s.elem = Optional, p.shape(inner)
	case p.take("[]"):
		s.kind, s.elem = List, p.shape(inner)
	case p.take("["):
		s.kind, s.len = Array, p.number()
		p.expect("]")
		s.elem = p.shape(inner)
	case p.take("map["):
		s.kind, s.key = Map, p.shape(inner)
		p.expect("]")
		s.elem = p.shape(inner)
	case p.take("{"):
		for s.kind = Record; !p.failed && !p.take("}"); p.take(",") {
			name := p.word()
			p.expect(":")
			s.fields = append(s.fields, shapeField{name, p.shape(inner)})
		}
	default:
		switch s.kind = Kind(p.word()); s.kind {
		case Bool, Int8, Int16, Int32, Int64, Uint8, Uint16, Uint32, Uint64, Float32, Float64, String, Bytes, Duration, Time, Binary, Row:
		default:
			p.failed = true
		}
	}
	s.text = start[:len(start)-len(p.rest)]
	return s
}

// skip passes over one value, and gives its bytes.
func (s *Shape) skip(c *cursor) []byte {
	start := c.rest
	switch s.kind {
	case Bool, Int8, Uint8:
		c.take(1)
	case Float32:
		c.take(4)
	case Float64:
		c.take(8)
	case String, Binary, Row:
		c.take(c.length())
	case Bytes:
		c.take(c.count())
	case Time:
		c.uvarint()
		c.uvarint()
		c.uvarint()
	case Record:
		for _, f := range s.fields {
			f.skip(c)
		}
	case Array, List, Map, Optional:
		for n := s.items(c); n > 0 && c.err == nil; n-- {
			if s.key != nil {
				s.key.skip(c)
			}
			s.elem.skip(c)
		}
	default:
		c.uvarint()
	}
	return c.since(start)
}

// items reads how many items a collection has.
func (s *Shape) items(c *cursor) int {
	switch s.kind {
	case Array:
		return s.len
	case Optional:
		return int(c.byte())
	}
	return c.count()
}

// appendZero appends the encoding of the zero value.
func (s *Shape) appendZero(to []byte) []byte {
	switch s.kind {
	case Float32:
		return append(to, make([]byte, 4)...)
	case Float64:
		return append(to, make([]byte, 8)...)
	case Time:
		const yearOne = -62135596800
		return append(binary.AppendVarint(to, yearOne), 0, 0)
	case Array:
		for range s.len {
			to = s.elem.appendZero(to)
		}
	case Record:
		for _, f := range s.fields {
			to = f.appendZero(to)
		}
	default:
		return append(to, 0)
	}
	return to
}

// A cursor reads bytes. After an error it has none left, and gives zeros.
type cursor struct {
	rest []byte
	err  error
}

func (c *cursor) fail(err error) {
	if c.rest = nil; c.err == nil {
		c.err = err
	}
}

func (c *cursor) since(start []byte) []byte { return start[:len(start)-len(c.rest)] }

func (c *cursor) take(n int) (b []byte) {
	if n > len(c.rest) {
		c.fail(errShort)
		return make([]byte, min(n, 8))
	}
	b, c.rest = c.rest[:n:n], c.rest[n:]
	return b
}

func (c *cursor) byte() byte { return c.take(1)[0] }

func (c *cursor) uvarint() uint64 {
	u, size := binary.Uvarint(c.rest)
	if size <= 0 {
		c.fail(errShort)
		return 0
	}
	c.rest = c.rest[size:]
	return u
}

func (c *cursor) varint() int64 {
	u := c.uvarint()
	return int64(u>>1) ^ -int64(u&1)
}

func (c *cursor) length() int { return int(min(c.uvarint(), 1<<31-1)) }
func (c *cursor) count() int  { return max(c.length()-1, 0) }
