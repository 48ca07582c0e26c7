package schema

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
)

// A dynamic value is one of these tags, and then the bytes of the kind that it names.
const (
	TagNull byte = iota
	TagBool
	TagInt
	TagUint // only above the largest int64
	TagFloat
	TagString
	TagBytes
	TagTime
	TagDuration
	TagList
	TagMap
)

const maxValueDepth = 100

var errValueDepth = fmt.Errorf("a value nests more than %d deep", maxValueDepth)

// Values is dynamic values, end to end. A struct whose only field has this type is of the kind Row.
type Values string

func isRow(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() == 1 && t.Field(0).Type == reflect.TypeFor[Values]()
}

// AppendValue appends a Go value as a dynamic one.
func AppendValue(to []byte, v any) ([]byte, error) { return appendValue(to, v, 0) }

func appendValue(to []byte, v any, depth int) (_ []byte, err error) {
	switch v := v.(type) {
	case nil:
		return append(to, TagNull), nil
	case []byte:
		return append(appendCount(append(to, TagBytes), len(v)), v...), nil
	case time.Duration:
		return binary.AppendVarint(append(to, TagDuration), int64(v)), nil
	case time.Time:
		_, east := v.Zone()
		to = binary.AppendVarint(append(to, TagTime), v.Unix())
		return binary.AppendVarint(binary.AppendUvarint(to, uint64(v.Nanosecond())), int64(east)), nil
	case json.Number:
		return appendNumber(to, v)
	}
	switch r := reflect.ValueOf(v); {
	case depth > maxValueDepth:
		return nil, errValueDepth
	case r.Kind() == reflect.Bool && r.Bool():
		return append(to, TagBool, 1), nil
	case r.Kind() == reflect.Bool:
		return append(to, TagBool, 0), nil
	case r.CanInt():
		return appendInt(to, r.Int()), nil
	case r.CanUint():
		return appendUint(to, r.Uint()), nil
	case r.CanFloat():
		return appendFloat(to, r.Float()), nil
	case r.Kind() == reflect.String:
		return appendString(append(to, TagString), r.String()), nil
	case r.Kind() == reflect.Slice, r.Kind() == reflect.Array:
		to = appendCount(append(to, TagList), r.Len())
		for i := 0; i < r.Len() && err == nil; i++ {
			to, err = appendValue(to, r.Index(i).Interface(), depth+1)
		}
		return to, err
	case r.Kind() == reflect.Map:
		return appendMapValue(to, r, depth+1)
	}
	return nil, fmt.Errorf("a %T cannot be a dynamic value; use nil, a bool, number, string, time or duration, "+
		"or a slice or map of those", v)
}

func appendMapValue(to []byte, m reflect.Value, depth int) ([]byte, error) {
	to = appendCount(append(to, TagMap), m.Len())
	var entries [][]byte
	for key, value := range m.Seq2() {
		entry, err := appendValue(nil, key.Interface(), depth)
		if err == nil {
			entry, err = appendValue(entry, value.Interface(), depth)
		}
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, bytes.Compare)
	for _, entry := range entries {
		to = append(to, entry...)
	}
	return to, nil
}

func appendNumber(to []byte, n json.Number) ([]byte, error) {
	if i, err := n.Int64(); err == nil {
		return appendInt(to, i), nil
	} else if u := uint64(0); json.Unmarshal([]byte(n), &u) == nil {
		return appendUint(to, u), nil
	}
	f, err := n.Float64()
	return appendFloat(to, f), err
}

func appendInt(to []byte, i int64) []byte { return binary.AppendVarint(append(to, TagInt), i) }

func appendUint(to []byte, u uint64) []byte {
	if u <= math.MaxInt64 {
		return appendInt(to, int64(u))
	}
	return binary.AppendUvarint(append(to, TagUint), u)
}

func appendFloat(to []byte, f float64) []byte {
	return binary.LittleEndian.AppendUint64(append(to, TagFloat), math.Float64bits(f))
}

// ReadValue decodes the dynamic value at the start of data. It is nil, a bool, int64, uint64, float64, string, []byte
// (which shares data's memory), time.Time, time.Duration, []any, map[string]any or, with other keys, map[any]any.
func ReadValue(data []byte) (v any, rest []byte, err error) {
	c := cursor{rest: data}
	v = c.value(0)
	return v, c.rest, c.err
}

func (c *cursor) value(depth int) any {
	if depth > maxValueDepth {
		c.fail(errValueDepth)
	}
	switch tag := c.byte(); tag {
	case TagNull:
	case TagBool:
		return c.byte() != 0
	case TagInt:
		return c.varint()
	case TagUint:
		return c.uvarint()
	case TagFloat:
		return math.Float64frombits(binary.LittleEndian.Uint64(c.take(8)))
	case TagString:
		return string(c.take(c.length()))
	case TagBytes:
		return c.take(c.count())
	case TagTime:
		t := time.Unix(c.varint(), int64(c.uvarint())).UTC()
		if east := c.varint(); east != 0 {
			t = t.In(time.FixedZone("", int(east)))
		}
		return t
	case TagDuration:
		return time.Duration(c.varint())
	case TagList:
		list := []any{}
		for n := c.count(); n > 0 && c.err == nil; n-- {
			list = append(list, c.value(depth+1))
		}
		return list
	case TagMap:
		return c.mapValue(depth + 1)
	default:
		c.fail(fmt.Errorf("%d is not the tag of a value", tag))
	}
	return nil
}

func (c *cursor) mapValue(depth int) any {
	byText, byOther := map[string]any{}, map[any]any{}
	for n := c.count(); n > 0 && c.err == nil; n-- {
		switch key, value := c.value(depth), c.value(depth); key := key.(type) {
		case string:
			byText[key] = value
		case []byte:
			byText[string(key)] = value
		case []any, map[string]any, map[any]any: // which Go cannot use as a key
			byText[fmt.Sprint(key)] = value
		default:
			byOther[key] = value
		}
	}
	if len(byOther) == 0 {
		return byText
	}
	for key, value := range byText {
		byOther[key] = value
	}
	return byOther
}

// CutValue parts the dynamic value at the start of data from what follows, having checked it.
func CutValue(data []byte) (value, rest []byte, err error) {
	// Every value to and from a process comes by here, and most are short strings or integers.
	if len(data) >= 2 && data[0] == TagString && data[1] < 0x80 && 2+int(data[1]) <= len(data) {
		return data[:2+data[1]], data[2+data[1]:], nil
	} else if len(data) >= 2 && data[0] == TagInt {
		if _, size := binary.Uvarint(data[1:]); size > 0 {
			return data[:1+size], data[1+size:], nil
		}
	}
	c := cursor{rest: data}
	c.skipValue(0)
	return c.since(data), c.rest, c.err
}

func (c *cursor) skipValue(depth int) {
	start := c.rest
	switch tag := c.byte(); {
	case tag == TagString:
		c.take(c.length())
	case tag == TagInt:
		c.uvarint()
	case depth < maxValueDepth && (tag == TagList || tag == TagMap):
		for n := c.count() * int(1+tag-TagList); n > 0 && c.err == nil; n-- {
			c.skipValue(depth + 1)
		}
	case c.err == nil:
		c.rest = start
		c.value(depth)
	}
}
