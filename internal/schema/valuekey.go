package schema

import (
	"encoding/binary"
	"errors"
	"math"
	"time"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// ValuesIn gives the values that make up data, which must have been checked and must never be written to again.
func ValuesIn(data []byte) Values { return Values(unsafe.String(unsafe.SliceData(data), len(data))) }

// Bytes gives the values' own memory, which must not be written to.
func (v Values) Bytes() []byte { return unsafe.Slice(unsafe.StringData(string(v)), len(v)) }

// at gives the values from a position on.
func (v Values) at(position int) cursor {
	c := cursor{rest: v.Bytes()}
	for range position {
		c.skipValue(0)
	}
	return c
}

// Hash hashes the values at some positions as Key.Hash does a Go value of the same kind, or a struct of them.
func (v Values) Hash(positions []int) (uint64, error) {
	if len(positions) == 1 { // before there is a buffer, which is on the heap
		if positions[0] == 0 && len(v) >= 2 && v[0] == TagString && v[1] < 0x80 && 2+int(v[1]) <= len(v) {
			return xxh3.HashString(string(v[2 : 2+v[1]])), nil
		}
		if c := v.at(positions[0]); len(c.rest) > 0 && c.byte() == TagString {
			text := c.take(c.length())
			return xxh3.Hash(text), c.err
		}
	}
	key := make([]byte, 0, 32)
	for _, position := range positions {
		c := v.at(position)
		if len(c.rest) == 0 {
			return 0, errors.New("the tuple has fewer values than its stream has fields")
		}
		if key = c.appendKey(key, len(positions) > 1); c.err != nil {
			return 0, c.err
		}
	}
	return xxh3.Hash(key), nil
}

// appendKey appends a dynamic value's canonical bytes.
func (c *cursor) appendKey(to []byte, nested bool) []byte {
	integer := binary.LittleEndian.AppendUint64
	if len(c.rest) > 0 && c.rest[0] == TagList {
		c.byte()
		for n := c.count(); n > 0 && c.err == nil; n-- {
			to = c.appendKey(to, true)
		}
		return to
	}
	switch v := c.value(0).(type) {
	case nil:
		return to
	case bool:
		if v {
			return integer(to, 1)
		}
		return integer(to, 0)
	case int64:
		return integer(to, uint64(v))
	case uint64:
		return integer(to, v)
	case time.Duration:
		return integer(to, uint64(v))
	case time.Time:
		return integer(to, uint64(v.UnixNano()))
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<63 { // in Python, 1.0 and 1 are one key
			return integer(to, uint64(int64(v)))
		}
		return integer(to, math.Float64bits(v))
	case string:
		return appendText(to, v, nested)
	case []byte:
		return appendText(to, string(v), nested)
	}
	c.fail(errors.New("a map cannot be a key; group by a string, a number, or a list of those"))
	return to
}

func appendText(to []byte, s string, nested bool) []byte {
	if nested {
		return appendString(to, s)
	}
	return append(to, s...)
}
