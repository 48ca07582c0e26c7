package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"
)

var (
	errShort = errors.New("the data ends within a value")
	errRange = errors.New("a number is out of range")
	errCount = errors.New("a count is larger than the data could hold")
	errDeep  = fmt.Errorf("values nest more than %d deep", maxDepth)
)

// A decoder bounds what one input may cost.
type decoder struct {
	depth int
	// unclaimed is how many bytes of the input no list, map or optional has laid claim to. Each claims its items'
	// shortest encoding before it allocates them. Checking counts against the remaining input alone would let
	// every level of a nested value claim the same bytes again.
	unclaimed int
}

// decode fills the n values that start at base, which must be zero.
func (d *decoder) decode(prog *program, b []byte, base unsafe.Pointer, n int) (_ []byte, err error) {
	steps := prog.steps
	if len(steps) == 0 {
		return b, nil
	} else if prog.isText() {
		return decodeTexts(b, unsafe.Slice((*string)(base), n))
	}
	for i := range uintptr(n) {
		for _, s := range steps {
			p := unsafe.Add(base, i*prog.stride+s.offset)
			if s.op > opUint16 {
				if b, err = d.decodeOther(s, b, p); err != nil {
					return nil, err
				}
				continue
			}

			// Strings and integers all begin with a varint. This is readUvarint, which is too large to be inlined.
			u, width := binary.Uvarint(b)
			if width <= 0 {
				return nil, varintError(width)
			}
			b = b[width:]

			switch {
			case s.op == opString:
				if u > uint64(len(b)) {
					return nil, errShort
				}
				if u > 0 {
					*(*string)(p), b = unsafe.String(&b[0], u), b[u:]
				}
			case s.op == opInt64:
				*(*int64)(p) = unzigzag(u)
			case s.op == opUint64:
				*(*uint64)(p) = u
			case s.op == opInt32 && u <= math.MaxUint32:
				*(*int32)(p) = int32(unzigzag(u))
			case s.op == opUint32 && u <= math.MaxUint32:
				*(*uint32)(p) = uint32(u)
			case s.op == opInt16 && u <= math.MaxUint16:
				*(*int16)(p) = int16(unzigzag(u))
			case s.op == opUint16 && u <= math.MaxUint16:
				*(*uint16)(p) = uint16(u)
			default:
				return nil, errRange
			}
		}
	}
	return b, nil
}

func decodeTexts(b []byte, texts []string) ([]byte, error) {
	at := 0
	for i := range texts {
		var size uint64
		var width int
		if at < len(b) && b[at] < 0x80 {
			size, width = uint64(b[at]), 1
		} else if size, width = binary.Uvarint(b[at:]); width <= 0 {
			return nil, varintError(width)
		}
		if at += width; size > uint64(len(b)-at) {
			return nil, errShort
		} else if size > 0 {
			texts[i] = unsafe.String(&b[at], size)
		}
		at += int(size)
	}
	return b[at:], nil
}

func (d *decoder) decodeOther(s step, b []byte, p unsafe.Pointer) ([]byte, error) {
	if len(b) < s.minBytes {
		return nil, errShort
	}
	switch s.op {
	case opBool:
		if b[0] > 1 {
			return nil, errRange
		}
		*(*bool)(p) = b[0] == 1
	case opByte:
		*(*byte)(p) = b[0]
	case opFloat64:
		*(*uint64)(p) = binary.LittleEndian.Uint64(b)
	case opFloat32:
		*(*uint32)(p) = binary.LittleEndian.Uint32(b)
	case opByteArray:
		copy(unsafe.Slice((*byte)(p), s.len), b)
	case opTime:
		return decodeTime(b, (*time.Time)(p))
	case opArray:
		return d.decode(s.elem, b, p, s.len)
	case opBinary:
		return s.unmarshal(b, p)
	default:
		return d.decodeNilable(s, b, p)
	}
	return b[s.minBytes:], nil
}

// decodeNilable decodes the kinds that begin with 0 for nil.
func (d *decoder) decodeNilable(s step, b []byte, p unsafe.Pointer) ([]byte, error) {
	head, b, err := readUvarint(b)
	if err != nil || head == 0 {
		return b, err
	}
	if s.op == opBytes {
		*(*[]byte)(p), b, err = readBytes(b, head-1)
		return b, err
	}

	if d.depth == maxDepth {
		return nil, errDeep
	}
	d.depth++
	switch {
	case s.op == opList:
		b, err = d.decodeList(s.part, b, p, head-1)
	case s.op == opMap:
		b, err = d.decodeMap(s.part, b, p, head-1)
	case head > 1:
		err = errRange
	case !d.claim(1, s.elem.minBytes):
		err = errShort
	default:
		target := reflect.New(s.elem.typ).UnsafePointer()
		*(*unsafe.Pointer)(p) = target
		b, err = d.decode(s.elem, b, target, 1)
	}
	d.depth--
	return b, err
}

func (d *decoder) claim(n uint64, minBytes int) bool {
	if n > math.MaxInt32 || minBytes > 0 && int(n) > d.unclaimed/minBytes {
		return false
	}
	d.unclaimed -= int(n) * minBytes
	return true
}

func (d *decoder) decodeList(c *part, b []byte, p unsafe.Pointer, n uint64) ([]byte, error) {
	if !d.claim(n, c.elem.minBytes) {
		return nil, errCount
	}
	if n == 0 {
		*(*[]struct{})(p) = []struct{}{}
		return b, nil
	}
	reflect.NewAt(c.typ, p).Elem().Grow(int(n))
	list := (*sliceHeader)(p)
	list.len, list.cap = int(n), int(n)
	return d.decode(c.elem, b, list.data, list.len)
}

func (d *decoder) decodeMap(c *part, b []byte, p unsafe.Pointer, n uint64) (_ []byte, err error) {
	if !d.claim(n, c.key.minBytes+c.elem.minBytes) {
		return nil, errCount
	}
	m := reflect.MakeMapWithSize(c.typ, int(n))
	reflect.NewAt(c.typ, p).Elem().Set(m)
	if n == 0 {
		return b, nil
	}
	key, value := reflect.New(c.key.typ), reflect.New(c.elem.typ)
	for range n {
		if b, err = d.decode(c.key, b, key.UnsafePointer(), 1); err != nil {
			return nil, err
		}
		if b, err = d.decode(c.elem, b, value.UnsafePointer(), 1); err != nil {
			return nil, err
		}
		m.SetMapIndex(key.Elem(), value.Elem())
		key.Elem().SetZero()
		value.Elem().SetZero()
	}
	return b, nil
}

func decodeTime(b []byte, t *time.Time) (_ []byte, err error) {
	var parts [3]uint64
	for i := range parts {
		if parts[i], b, err = readUvarint(b); err != nil {
			return nil, err
		}
	}
	seconds, nanos, east := parts[0], parts[1], parts[2]
	if nanos >= 1e9 || east > math.MaxUint32 {
		return nil, errRange
	}
	zone := time.UTC
	if east != 0 {
		zone = time.FixedZone("", int(unzigzag(east)))
	}
	*t = time.Unix(unzigzag(seconds), int64(nanos)).In(zone)
	return b, nil
}

func (c *part) unmarshal(b []byte, p unsafe.Pointer) (_ []byte, err error) {
	n, b, err := readUvarint(b)
	if err != nil {
		return nil, err
	}
	data, b, err := readBytes(b, n)
	if err != nil {
		return nil, err
	}
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("UnmarshalBinary of %v panicked: %v", c.typ, r)
		}
	}()
	if err := c.methodsAt(p).UnmarshalBinary(data); err != nil {
		return nil, fmt.Errorf("UnmarshalBinary of %v: %w", c.typ, err)
	}
	return b, nil
}

func readBytes(b []byte, n uint64) (data, rest []byte, err error) {
	if n > uint64(len(b)) {
		return nil, nil, errShort
	}
	return b[:n:n], b[n:], nil
}

func readUvarint(b []byte) (u uint64, rest []byte, err error) {
	u, width := binary.Uvarint(b)
	if width <= 0 {
		return 0, nil, varintError(width)
	}
	return u, b[width:], nil
}

func varintError(width int) error {
	if width == 0 {
		return errShort
	}
	return errRange
}

func unzigzag(u uint64) int64 {
	return int64(u>>1) ^ -int64(u&1)
}
