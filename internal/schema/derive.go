package schema

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"
)

// kindOf returns the kind that encodes t, or "" if there is none.
func kindOf(t reflect.Type) Kind {
	switch {
	case isTime(t):
		return Time
	case t == reflect.TypeFor[time.Duration]():
		return Duration
	case isRow(t):
		return Row
	case marshalsItself(t):
		return Binary
	}
	switch t.Kind() {
	case reflect.Bool, reflect.String, reflect.Float32, reflect.Float64,
		reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		return Kind(t.Kind().String())
	case reflect.Int:
		return Int64
	case reflect.Uint:
		return Uint64
	case reflect.Array:
		return Array
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 && !marshalsItself(t.Elem()) {
			return Bytes
		}
		return List
	case reflect.Map:
		return Map
	case reflect.Pointer:
		return Optional
	case reflect.Struct:
		return Record
	default:
		return ""
	}
}

func isTime(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]())
}

type marshaler interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// marshalsItself reports whether t's own methods encode it. A struct that may only have inherited them does not
// count, since the methods of an embedded time.Time, say, would drop all the other fields.
func marshalsItself(t reflect.Type) bool {
	want := reflect.TypeFor[marshaler]()
	if !reflect.PointerTo(t).Implements(want) {
		return false
	}
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if f.Anonymous && (f.Type.Implements(want) || reflect.PointerTo(f.Type).Implements(want)) {
				return false
			}
		}
	}
	return true
}

func leftOut(f reflect.StructField) bool {
	return f.Name == "_" || f.Tag.Get("egret") == "-"
}

// describe derives the Type of t, or says why it has none. It is the only judge of what can be encoded. The path
// leads to t from the user's type, through the types in outer.
func describe(t reflect.Type, path string, outer []reflect.Type) (Type, error) {
	if i := slices.Index(outer, t); i >= 0 {
		return Type{Kind: Ref, Up: len(outer) - i}, nil
	}
	outer = append(outer, t)

	desc := Type{Kind: kindOf(t)}
	switch desc.Kind {
	case "":
		return Type{}, fmt.Errorf("%s has type %v, which cannot be encoded; %s", path, t, wayOut(t, len(outer) > 1))
	case Record:
		return describeRecord(t, path, outer)
	case Map:
		key, err := describe(t.Key(), path+"[key]", outer)
		if err != nil {
			return Type{}, err
		}
		if t.Key().Kind() == reflect.Pointer || minBytes(t.Key()) == 0 {
			return Type{}, fmt.Errorf("%s has keys of type %v, which cannot be told apart once encoded; "+
				"key the map by a string, a number or a struct of them", path, t.Key())
		}
		desc.Key, path = &key, path+"[]"
	case List:
		if minBytes(t.Elem()) == 0 && t.Elem().Size() > 0 {
			return Type{}, fmt.Errorf("%s holds items of type %v, of which no field is encoded; "+
				`keep a count instead, or tag the field egret:"-"`, path, t.Elem())
		}
		path += "[]"
	case Array:
		desc.Len, path = t.Len(), path+"[]"
	case Optional:
	default:
		return desc, nil
	}
	elem, err := describe(t.Elem(), path, outer)
	desc.Elem = &elem
	return desc, err
}

func describeRecord(t reflect.Type, path string, outer []reflect.Type) (Type, error) {
	desc := Type{Kind: Record}
	for f := range t.Fields() {
		if leftOut(f) {
			continue
		}
		path := path + "." + f.Name
		if embedsStruct := f.Anonymous && f.Type.Kind() == reflect.Struct; !f.IsExported() && !embedsStruct {
			return Type{}, fmt.Errorf(`%s is not exported, so it cannot be encoded; export it, tag it egret:"-" `+
				"to leave it out, or give %v the methods MarshalBinary and UnmarshalBinary", path, t)
		}
		name := f.Name
		if tag := f.Tag.Get("egret"); tag != "" {
			name = tag
		}
		if strings.ContainsFunc(name, func(r rune) bool { return r != '_' && !unicode.In(r, unicode.L, unicode.Nd) }) {
			return Type{}, fmt.Errorf(`%s is tagged egret:%q; use "-" or a name of letters, digits and _`, path, name)
		}
		if slices.ContainsFunc(desc.Fields, func(other Field) bool { return other.Name == name }) {
			return Type{}, fmt.Errorf("%s has the name %q, as an earlier field does; change its egret tag", path, name)
		}
		field, err := describe(f.Type, path, outer)
		if err != nil {
			return Type{}, err
		}
		desc.Fields = append(desc.Fields, Field{name, field})
	}
	return desc, nil
}

func wayOut(t reflect.Type, nested bool) string {
	way := "use plain data"
	switch t.Kind() {
	case reflect.Interface:
		way = "use a concrete type, such as a struct with a pointer for each case"
	case reflect.Complex64, reflect.Complex128:
		way = "use a struct of two floats"
	}
	if nested {
		way += `, or tag the field egret:"-" to leave it out`
	}
	return way
}

// minBytes is the length of the shortest encoding of a t.
func minBytes(t reflect.Type) int {
	switch kindOf(t) {
	case Float32, Float64:
		return int(t.Size())
	case Time:
		return 3
	case Array:
		return t.Len() * minBytes(t.Elem())
	case Record:
		n := 0
		for f := range t.Fields() {
			if !leftOut(f) {
				n += minBytes(f.Type)
			}
		}
		return n
	default:
		return 1
	}
}
