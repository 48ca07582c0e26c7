package schema

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"
)

// Codec encodes and decodes values of type T. It is safe for concurrent use.
//
// Encoding allocates nothing, and decoding only the slices and pointers of the result, unless T holds a map or a
// BinaryMarshaler. No method makes the variable that v points to escape to the heap.
//
// Append, AppendAll and Size panic with an error on a value that has no encoding: one that points to itself or nests
// too deep, or whose MarshalBinary fails.
type Codec[T any] struct {
	prog *program
	desc Type
	// callsOut means that prog may only be given values on the heap. See hide.
	callsOut bool
}

// For compiles the Codec for T. If T cannot be encoded, the error has the path to the field at fault.
func For[T any]() (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	desc, err := describe(t, rootName(t), nil)
	if err != nil {
		return nil, err
	}
	c := compiler{programs: map[reflect.Type]*program{}}
	prog := c.compile(t)
	return &Codec[T]{prog: prog, desc: desc, callsOut: c.callsOut}, nil
}

// rootName begins the paths in errors about t.
func rootName(t reflect.Type) string {
	if t.Name() == "" {
		return "(" + t.String() + ")"
	}
	return t.String()
}

// Type describes the encoding. The caller must not change what it points to.
func (c *Codec[T]) Type() Type { return c.desc }

// Append appends the encoding of *v to b.
func (c *Codec[T]) Append(b []byte, v *T) []byte {
	if c.callsOut {
		return c.prog.append(b, unsafe.Pointer(new(*v)), 1, 0)
	}
	return c.prog.append(b, hide(unsafe.Pointer(v)), 1, 0)
}

// AppendAll appends the encodings of vs to b, one after another and without their count.
func (c *Codec[T]) AppendAll(b []byte, vs []T) []byte {
	return c.prog.append(b, unsafe.Pointer(unsafe.SliceData(vs)), len(vs), 0)
}

// Size returns an upper bound on the length of the encoding of *v. It reads only lengths, except that it has to call
// the MarshalBinary of a type that has one.
func (c *Codec[T]) Size(v *T) int {
	if c.callsOut {
		return c.prog.size(unsafe.Pointer(new(*v)), 1, 0)
	}
	return c.prog.size(hide(unsafe.Pointer(v)), 1, 0)
}

// A Ruler is Size without a call, for a type whose only parts of varying length are strings and byte slices.
type Ruler struct {
	fixed int
	// The offsets of their lengths. The first stands apart, which saves most types a load.
	first  uintptr
	varies bool
	rest   []uintptr
}

// Ruler gives the Ruler for T, by which every value is as large as can be if T has other parts of varying length.
func (c *Codec[T]) Ruler() Ruler {
	r := Ruler{fixed: c.prog.maxBytes}
	for _, s := range c.prog.variable {
		if s.op != opString && s.op != opBytes {
			return Ruler{fixed: math.MaxInt32}
		}
		if offset := s.offset + unsafe.Offsetof(sliceHeader{}.len); !r.varies { // as in a string's header
			r.first, r.varies = offset, true
		} else {
			r.rest = append(r.rest, offset)
		}
	}
	return r
}

// Simple reports whether SimpleSize will do.
func (r *Ruler) Simple() bool { return len(r.rest) == 0 && r.fixed < math.MaxInt32 }

// SimpleSize is Size for a type with at most one part of varying length.
func (r *Ruler) SimpleSize(p unsafe.Pointer) int {
	if r.varies {
		return r.fixed + *(*int)(unsafe.Add(p, r.first))
	}
	return r.fixed
}

// Size is Codec.Size for the value at p.
func (r *Ruler) Size(p unsafe.Pointer) int {
	size := r.SimpleSize(p)
	for _, offset := range r.rest {
		size += *(*int)(unsafe.Add(p, offset))
	}
	return size
}

// Decode overwrites *v with the value at the start of b, and returns the bytes after it. Strings and byte slices in
// *v share b's memory, so b must never be written to again. After an error, *v is of no use.
func (c *Codec[T]) Decode(b []byte, v *T) (rest []byte, err error) {
	if c.callsOut {
		onHeap := new(T)
		rest, err = c.prog.decode(b, unsafe.Pointer(onHeap), 1)
		*v = *onHeap
		return rest, err
	}
	var zero T
	*v = zero
	return c.prog.decode(b, hide(unsafe.Pointer(v)), 1)
}

// DecodeAll is Decode for exactly len(vs) values. It never reuses the slices, maps or pointers that vs held.
func (c *Codec[T]) DecodeAll(b []byte, vs []T) (rest []byte, err error) {
	clear(vs)
	return c.prog.decode(b, unsafe.Pointer(unsafe.SliceData(vs)), len(vs))
}

func (prog *program) decode(b []byte, base unsafe.Pointer, n int) ([]byte, error) {
	d := decoder{unclaimed: len(b)}
	rest, err := d.decode(prog, b, base, n)
	if err != nil {
		return nil, fmt.Errorf("the data is damaged or is not a %v: %w", prog.typ, err)
	}
	return rest, nil
}

// hide returns p, but so that escape analysis loses track of it. The compiler sees that some programs pass pointers
// on to code that may keep them, and would therefore move every caller's value to the heap. The result must only be
// given to a program that does not.
//
//go:nosplit
//go:norace
//go:nocheckptr
func hide(p unsafe.Pointer) unsafe.Pointer {
	address := uintptr(p)
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}
