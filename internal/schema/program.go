package schema

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// maxDepth bounds the nesting of lists, maps and optionals. Encoding enforces it too, so that nothing is
// checkpointed that could not be restored.
const maxDepth = 10_000

// maxLenBytes is the most that a length or a count takes, for anything under 32 GiB.
const maxLenBytes = 5

// A program encodes one Go type. Structs within it are flattened into one list of steps, and a loop with a switch
// runs those for a whole batch, so that a flat tuple costs no call at all.
type program struct {
	typ    reflect.Type
	stride uintptr // bytes from one value to the next in memory
	steps  []step

	minBytes int    // the length of the shortest encoding
	maxBytes int    // the most that a value takes, apart from what the steps in variable add
	variable []step // the steps whose length depends on the value
}

// A step encodes the part of a value that lies at an offset.
type step struct {
	op     op
	offset uintptr
	*part
}

// A part is what steps need beyond their op. It lies behind a pointer to keep the steps small.
type part struct {
	typ       reflect.Type
	minBytes  int
	len       int // of an array
	key, elem *program
	methods   marshaler // holds a nil pointer to typ; see methodsAt
}

type op uint8

// The ops up to opUint16 are those that begin with a varint.
const (
	opString op = iota
	opInt64
	opInt32
	opInt16
	opUint64
	opUint32
	opUint16
	opByte
	opBool
	opFloat64
	opFloat32
	opBytes
	opTime
	opByteArray
	opArray
	opList
	opMap
	opOptional
	opBinary
)

// A compiler builds the programs for a type that describe has accepted.
type compiler struct {
	programs map[reflect.Type]*program // includes unfinished ones, which ends recursion
	// callsOut is set once a program hands pointers to a map iterator or a user's method, which may keep them.
	callsOut bool
}

func (c *compiler) compile(t reflect.Type) *program {
	if prog, ok := c.programs[t]; ok {
		return prog
	}
	prog := &program{typ: t, stride: t.Size(), minBytes: minBytes(t)}
	c.programs[t] = prog
	c.addSteps(prog, t, 0)
	return prog
}

func (c *compiler) addSteps(prog *program, t reflect.Type, offset uintptr) {
	s := step{offset: offset, part: &part{typ: t, minBytes: minBytes(t)}}
	fixed := func(op op, maxBytes int) {
		s.op = op
		prog.steps = append(prog.steps, s)
		prog.maxBytes += maxBytes
	}
	variable := func(op op, headerBytes int) {
		fixed(op, headerBytes)
		prog.variable = append(prog.variable, s)
	}

	switch kindOf(t) {
	case Bool:
		fixed(opBool, 1)
	case Int8, Uint8:
		fixed(opByte, 1)
	case Int16, Int32, Int64, Duration:
		fixed(bySize(t, opInt16, opInt32, opInt64), (t.Bits()+6)/7)
	case Uint16, Uint32, Uint64:
		fixed(bySize(t, opUint16, opUint32, opUint64), (t.Bits()+6)/7)
	case Float32:
		fixed(opFloat32, 4)
	case Float64:
		fixed(opFloat64, 8)
	case Time:
		fixed(opTime, binary.MaxVarintLen64+2*binary.MaxVarintLen32)
	case String, Row:
		variable(opString, maxLenBytes)
	case Bytes:
		variable(opBytes, maxLenBytes)
	case Array:
		s.len = t.Len()
		if kindOf(t.Elem()) == Uint8 && s.len > 0 {
			fixed(opByteArray, s.len)
		} else if minBytes(t) > 0 {
			s.elem = c.compile(t.Elem())
			variable(opArray, 0)
		}
	case List:
		s.elem = c.compile(t.Elem())
		variable(opList, maxLenBytes)
	case Optional:
		s.elem = c.compile(t.Elem())
		variable(opOptional, 1)
	case Map:
		s.key, s.elem, c.callsOut = c.compile(t.Key()), c.compile(t.Elem()), true
		variable(opMap, maxLenBytes)
	case Binary:
		s.methods, c.callsOut = reflect.Zero(reflect.PointerTo(t)).Interface().(marshaler), true
		variable(opBinary, maxLenBytes)
	case Record:
		for f := range t.Fields() {
			if !leftOut(f) {
				c.addSteps(prog, f.Type, offset+f.Offset)
			}
		}
	}
}

func bySize(t reflect.Type, two, four, eight op) op {
	switch t.Size() {
	case 2:
		return two
	case 4:
		return four
	default:
		return eight
	}
}

// sliceHeader is the layout of a slice of any type.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// methodsAt returns the methods of the value at p, by swapping the data word of an interface that has its type.
func (c *part) methodsAt(p unsafe.Pointer) marshaler {
	m := c.methods
	(*[2]unsafe.Pointer)(unsafe.Pointer(&m))[1] = p
	return m
}
