package schema

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// Key hashes, copies and prints keys of type K. It is safe for concurrent use.
type Key[K comparable] struct {
	codec    *Codec[K]
	leaves   []leaf
	isString bool
}

// A leaf is a string, an integer or a byte array within a key.
type leaf struct {
	kind         leafKind
	offset, size uintptr
}

type leafKind uint8

const (
	leafString leafKind = iota
	leafSigned
	leafUnsigned
	leafBytes
)

// KeyFor compiles the Key for K, which must be made of strings, integers and bools, in structs and arrays. For those
// alone, two keys are equal exactly when their encodings are.
func KeyFor[K comparable]() (*Key[K], error) {
	t := reflect.TypeFor[K]()
	leaves, err := appendLeaves(nil, t, 0, rootName(t))
	if err != nil {
		return nil, err
	}
	codec, err := For[K]()
	if err != nil {
		return nil, err
	}
	return &Key[K]{codec: codec, leaves: leaves, isString: t.Kind() == reflect.String}, nil
}

func appendLeaves(leaves []leaf, t reflect.Type, offset uintptr, path string) (_ []leaf, err error) {
	refuse := func(reason string) ([]leaf, error) {
		return nil, fmt.Errorf("%s has type %v, which cannot be a key or part of one: %s", path, t, reason)
	}
	switch t.Kind() {
	case reflect.String:
		return append(leaves, leaf{leafString, offset, t.Size()}), nil
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		return append(leaves, leaf{leafSigned, offset, t.Size()}), nil
	case reflect.Bool, reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return append(leaves, leaf{leafUnsigned, offset, t.Size()}), nil
	case reflect.Array:
		if t.Elem().Kind() == reflect.Uint8 && t.Len() > 0 {
			return append(leaves, leaf{leafBytes, offset, t.Size()}), nil
		}
		for i := 0; i < t.Len() && err == nil; i++ {
			leaves, err = appendLeaves(leaves, t.Elem(), offset+uintptr(i)*t.Elem().Size(), path+"[]")
		}
		return leaves, err
	case reflect.Struct:
		if isTime(t) {
			return refuse("one instant can be many unequal values; use its Unix() or UnixNano()")
		}
		for f := range t.Fields() {
			switch {
			case f.Name == "_":
				continue
			case marshalsItself(t) && !f.IsExported():
				return refuse("its contents are private; use its text or an array of its bytes")
			case leftOut(f):
				return nil, fmt.Errorf(`%s.%s is tagged egret:"-", so unequal keys would merge once encoded; `+
					"remove the tag or the field", path, f.Name)
			}
			if leaves, err = appendLeaves(leaves, f.Type, offset+f.Offset, path+"."+f.Name); err != nil {
				return nil, err
			}
		}
		return leaves, nil
	case reflect.Float32, reflect.Float64:
		return refuse("NaN is unequal to itself and 0 equals -0; round it to an integer or format it as a string")
	case reflect.Pointer:
		return refuse("an address means nothing in another process; use the value that it points to")
	default:
		return refuse("use a string, an integer or a struct of them")
	}
}

// Codec returns the encoding of whole keys, which is not the same as the canonical bytes that are hashed.
func (key *Key[K]) Codec() *Codec[K] { return key.codec }

// Hash returns the hash that the package comment defines. It neither allocates nor makes k escape.
func (key *Key[K]) Hash(k K) uint64 {
	if key.isString {
		return xxh3.HashString(*(*string)(unsafe.Pointer(&k)))
	}
	return hashLeaves(key.leaves, unsafe.Pointer(&k))
}

// HashIdentifies is the greatest length at which two strings of the same length have the same hash only if they are
// equal. Up to there, each step of XXH3 can be undone.
const HashIdentifies = 8

// HashOf gives a function that hashes the key of a tuple, in fewer calls than Hash would take. key may be nil if the
// function is never called.
func HashOf[K comparable, T any](key *Key[K], of func(T) K) func(T) uint64 {
	if text, ok := any(of).(func(T) string); ok {
		return func(tuple T) uint64 { return xxh3.HashString(text(tuple)) }
	}
	return func(tuple T) uint64 { return key.Hash(of(tuple)) }
}

func hashLeaves(leaves []leaf, base unsafe.Pointer) uint64 {
	var buf [128]byte
	b := buf[:0]
	for _, l := range leaves {
		if len(b)+binary.MaxVarintLen64 > len(buf) {
			return hashLongKey(leaves, base)
		}
		p := unsafe.Add(base, l.offset)
		var text string
		switch l.kind {
		case leafString:
			text = *(*string)(p)
			b = binary.AppendUvarint(b, uint64(len(text)))
		case leafBytes:
			text = unsafe.String((*byte)(p), l.size)
		default:
			b = binary.LittleEndian.AppendUint64(b, l.integer(p))
			continue
		}
		if len(b)+len(text) > len(buf) {
			return hashLongKey(leaves, base)
		}
		b = append(b, text...)
	}
	return xxh3.Hash(b)
}

// hashLongKey streams the same bytes as hashLeaves gathers. It takes longer to start, but needs no room.
func hashLongKey(leaves []leaf, base unsafe.Pointer) uint64 {
	var h xxh3.Hasher
	var buf [binary.MaxVarintLen64]byte
	for _, l := range leaves {
		p := unsafe.Add(base, l.offset)
		switch l.kind {
		case leafString:
			text := *(*string)(p)
			_, _ = h.Write(binary.AppendUvarint(buf[:0], uint64(len(text))))
			_, _ = h.WriteString(text)
		case leafBytes:
			_, _ = h.Write(unsafe.Slice((*byte)(p), l.size))
		default:
			_, _ = h.Write(binary.LittleEndian.AppendUint64(buf[:0], l.integer(p)))
		}
	}
	return h.Sum64()
}

// integer widens the integer at p to 64 bits.
func (l leaf) integer(p unsafe.Pointer) (u uint64) {
	switch l.size {
	case 8:
		return *(*uint64)(p)
	case 4:
		u = uint64(*(*uint32)(p))
	case 2:
		u = uint64(*(*uint16)(p))
	default:
		u = uint64(*(*uint8)(p))
	}
	if l.kind == leafSigned {
		shift := 64 - 8*l.size
		u = uint64(int64(u<<shift) >> shift)
	}
	return u
}

// Clone returns a key equal to k that shares no memory with it, so that keeping it pins no decode buffer.
func (key *Key[K]) Clone(k K) K {
	for _, l := range key.leaves {
		if l.kind == leafString {
			s := (*string)(unsafe.Add(unsafe.Pointer(&k), l.offset))
			*s = strings.Clone(*s)
		}
	}
	return k
}
