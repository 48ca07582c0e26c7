package schema

import (
	"encoding/binary"
	"math"
)

// Fields names the values that AppendValues makes of one of this shape.
func (s *Shape) Fields() []string {
	if s.kind != Record {
		return []string{"value"}
	}
	names := []string{}
	for _, f := range s.fields {
		names = append(names, f.name)
	}
	return names
}

// AppendValues appends as dynamic values the fields of the value at the start of data.
func (s *Shape) AppendValues(to, data []byte) (values, rest []byte, err error) {
	c := cursor{rest: data}
	switch s.kind {
	case Row:
		to = append(to, c.take(c.length())...)
	case Record:
		for _, f := range s.fields {
			to = f.tag(to, &c, 0)
		}
	default:
		to = s.tag(to, &c, 0)
	}
	return to, c.rest, c.err
}

// tag appends a value of this shape as a dynamic one.
func (s *Shape) tag(to []byte, c *cursor, depth int) []byte {
	if depth > maxValueDepth {
		c.fail(errValueDepth)
		return to
	}
	switch s.kind {
	case Int8:
		return appendInt(to, int64(int8(c.byte())))
	case Uint8:
		return appendInt(to, int64(c.byte()))
	case Uint16, Uint32, Uint64:
		return appendUint(to, c.uvarint())
	case Float32:
		return appendFloat(to, float64(math.Float32frombits(binary.LittleEndian.Uint32(c.take(4)))))
	case Binary:
		data := c.take(c.length())
		return append(appendCount(append(to, TagBytes), len(data)), data...)
	case Row:
		values, n := c.take(c.length()), 0
		for counter := (cursor{rest: values}); len(counter.rest) > 0; n++ {
			counter.skipValue(0)
		}
		return append(appendCount(append(to, TagList), n), values...)
	case Optional:
		if c.byte() == 0 {
			return append(to, TagNull)
		}
		return s.elem.tag(to, c, depth)
	case Record:
		to = appendCount(append(to, TagMap), len(s.fields))
		for _, f := range s.fields {
			to = f.tag(appendString(append(to, TagString), f.name), c, depth+1)
		}
		return to
	case Array, List, Map:
		return s.tagItems(to, c, depth+1)
	case Bool:
		to = append(to, TagBool)
	case Float64:
		to = append(to, TagFloat)
	case String:
		to = append(to, TagString)
	case Bytes:
		to = append(to, TagBytes)
	case Time:
		to = append(to, TagTime)
	case Duration:
		to = append(to, TagDuration)
	default:
		to = append(to, TagInt)
	}
	return append(to, s.skip(c)...) // these kinds have the same bytes either way
}

func (s *Shape) tagItems(to []byte, c *cursor, depth int) []byte {
	n, tag := s.items(c), TagList
	if s.kind == Array && s.elem.kind == Uint8 {
		return append(appendCount(append(to, TagBytes), n), c.take(n)...)
	} else if s.kind == Map {
		tag = TagMap
	}
	for to = appendCount(append(to, tag), n); n > 0 && c.err == nil; n-- {
		if s.key != nil {
			to = s.key.tag(to, c, depth)
		}
		to = s.elem.tag(to, c, depth)
	}
	return to
}
