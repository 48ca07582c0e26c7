package schema

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// append encodes the n values that start at base.
func (prog *program) append(b []byte, base unsafe.Pointer, n, depth int) []byte {
	steps := prog.steps
	if len(steps) == 0 {
		return b
	} else if prog.isText() {
		for _, s := range unsafe.Slice((*string)(base), n) {
			b = appendString(b, s)
		}
		return b
	}
	for i := range uintptr(n) {
		for _, s := range steps {
			p := unsafe.Add(base, i*prog.stride+s.offset)
			switch s.op {
			case opString:
				b = appendString(b, *(*string)(p))
			case opInt64:
				b = binary.AppendVarint(b, *(*int64)(p))
			case opInt32:
				b = binary.AppendVarint(b, int64(*(*int32)(p)))
			case opInt16:
				b = binary.AppendVarint(b, int64(*(*int16)(p)))
			case opUint64:
				b = binary.AppendUvarint(b, *(*uint64)(p))
			case opUint32:
				b = binary.AppendUvarint(b, uint64(*(*uint32)(p)))
			case opUint16:
				b = binary.AppendUvarint(b, uint64(*(*uint16)(p)))
			case opByte, opBool:
				b = append(b, *(*byte)(p))
			case opFloat64:
				b = binary.LittleEndian.AppendUint64(b, *(*uint64)(p))
			case opFloat32:
				b = binary.LittleEndian.AppendUint32(b, *(*uint32)(p))
			default:
				b = s.appendComposite(b, p, depth)
			}
		}
	}
	return b
}

func (s step) appendComposite(b []byte, p unsafe.Pointer, depth int) []byte {
	switch s.op {
	case opBytes:
		v := *(*[]byte)(p)
		if v == nil {
			return append(b, 0)
		}
		return append(appendCount(b, len(v)), v...)
	case opTime:
		t := *(*time.Time)(p)
		_, east := t.Zone()
		b = binary.AppendVarint(b, t.Unix())
		b = binary.AppendUvarint(b, uint64(t.Nanosecond()))
		return binary.AppendVarint(b, int64(int32(east)))
	case opByteArray:
		return append(b, unsafe.Slice((*byte)(p), s.len)...)
	case opArray:
		return s.elem.append(b, p, s.len, depth)
	case opList:
		list := (*sliceHeader)(p)
		if list.data == nil {
			return append(b, 0)
		}
		return s.elem.append(appendCount(b, list.len), list.data, list.len, s.deeper(depth))
	case opOptional:
		target := *(*unsafe.Pointer)(p)
		if target == nil {
			return append(b, 0)
		}
		return s.elem.append(append(b, 1), target, 1, s.deeper(depth))
	case opMap:
		return s.appendMap(b, p, depth)
	default:
		data := s.marshal(p)
		return append(binary.AppendUvarint(b, uint64(len(data))), data...)
	}
}

// isText reports whether a value is one string and nothing else, as words, lines and rows are.
func (prog *program) isText() bool {
	return len(prog.steps) == 1 && prog.steps[0].op == opString && prog.stride == unsafe.Sizeof("")
}

func appendString(b []byte, s string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(s))), s...)
}

func appendCount(b []byte, n int) []byte {
	return binary.AppendUvarint(b, uint64(n)+1)
}

func (c *part) appendMap(b []byte, p unsafe.Pointer, depth int) []byte {
	m := reflect.NewAt(c.typ, p).Elem()
	if m.IsNil() {
		return append(b, 0)
	}
	depth = c.deeper(depth)
	b = appendCount(b, m.Len())

	// The entries are encoded in place in the map's random order, and then written over in sorted order.
	start := len(b)
	ends := make([]int, 0, m.Len())
	c.eachEntry(m, func(key, value unsafe.Pointer) {
		b = c.elem.append(c.key.append(b, key, 1, depth), value, 1, depth)
		ends = append(ends, len(b)-start)
	})
	if len(ends) < 2 {
		return b
	}
	unsorted, entries, from := bytes.Clone(b[start:]), make([][]byte, len(ends)), 0
	for i, end := range ends {
		entries[i], from = unsorted[from:end], end
	}
	slices.SortFunc(entries, bytes.Compare)
	b = b[:start]
	for _, entry := range entries {
		b = append(b, entry...)
	}
	return b
}

// eachEntry calls visit with copies of each key and value, which are valid until it returns.
func (c *part) eachEntry(m reflect.Value, visit func(key, value unsafe.Pointer)) {
	key, value := reflect.New(c.key.typ), reflect.New(c.elem.typ)
	for it := m.MapRange(); it.Next(); {
		key.Elem().SetIterKey(it)
		value.Elem().SetIterValue(it)
		visit(key.UnsafePointer(), value.UnsafePointer())
	}
}

func (c *part) marshal(p unsafe.Pointer) []byte {
	data, err := c.methodsAt(p).MarshalBinary()
	if err != nil {
		panic(fmt.Errorf("cannot encode a %v: its MarshalBinary failed: %w", c.typ, err))
	}
	return data
}

func (c *part) deeper(depth int) int {
	if depth == maxDepth {
		panic(fmt.Errorf("cannot encode a %v: it points to itself or nests more than %d deep; "+
			"keep long chains in a slice", c.typ, maxDepth))
	}
	return depth + 1
}

// size bounds the encoded length of the n values that start at base.
func (prog *program) size(base unsafe.Pointer, n, depth int) int {
	size := n * prog.maxBytes
	if len(prog.variable) == 0 {
		return size
	}
	for i := range uintptr(n) {
		for _, s := range prog.variable {
			p := unsafe.Add(base, i*prog.stride+s.offset)
			if s.op == opString {
				size += len(*(*string)(p))
			} else {
				size += s.sizeComposite(p, depth)
			}
		}
	}
	return size
}

func (s step) sizeComposite(p unsafe.Pointer, depth int) (size int) {
	switch s.op {
	case opBytes:
		size = len(*(*[]byte)(p))
	case opArray:
		size = s.elem.size(p, s.len, depth)
	case opList:
		if list := (*sliceHeader)(p); list.data != nil {
			size = s.elem.size(list.data, list.len, s.deeper(depth))
		}
	case opOptional:
		if target := *(*unsafe.Pointer)(p); target != nil {
			size = s.elem.size(target, 1, s.deeper(depth))
		}
	case opMap:
		m := reflect.NewAt(s.typ, p).Elem()
		if m.Len() == 0 || len(s.key.variable)+len(s.elem.variable) == 0 {
			return m.Len() * (s.key.maxBytes + s.elem.maxBytes)
		}
		depth = s.deeper(depth)
		s.eachEntry(m, func(key, value unsafe.Pointer) {
			size += s.key.size(key, 1, depth) + s.elem.size(value, 1, depth)
		})
	default:
		size = len(s.marshal(p))
	}
	return size
}
