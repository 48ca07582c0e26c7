package schema

import (
	"fmt"
	"strings"
)

// Kind names one row of the table in the package comment.
type Kind string

// The kinds. Their spellings are stored with checkpoints.
const (
	Bool     Kind = "bool"
	Int8     Kind = "int8"
	Int16    Kind = "int16"
	Int32    Kind = "int32"
	Int64    Kind = "int64"
	Uint8    Kind = "uint8"
	Uint16   Kind = "uint16"
	Uint32   Kind = "uint32"
	Uint64   Kind = "uint64"
	Float32  Kind = "float32"
	Float64  Kind = "float64"
	String   Kind = "string"
	Bytes    Kind = "bytes"
	Duration Kind = "duration"
	Time     Kind = "time"
	Array    Kind = "array"
	List     Kind = "list"
	Map      Kind = "map"
	Optional Kind = "optional"
	Record   Kind = "record"
	Binary   Kind = "binary"
	Row      Kind = "row"
	// Ref stands for a type that encloses it, which is how a recursive type is written down.
	Ref Kind = "ref"
)

// Type describes an encoding fully enough to read or skip a value without the Go type that wrote it.
type Type struct {
	Kind   Kind    `json:"kind"`
	Len    int     `json:"len,omitempty"`    // of an Array
	Key    *Type   `json:"key,omitempty"`    // of a Map
	Elem   *Type   `json:"elem,omitempty"`   // of an Array, List, Map or Optional
	Fields []Field `json:"fields,omitempty"` // of a Record, in the order of their bytes
	Up     int     `json:"up,omitempty"`     // of a Ref: how many types outwards its target is; 1 is the parent
}

// Field is one field of a Record.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// String is canonical: two types are the same exactly when their strings are. It reads like Go, with ^N for a Ref:
//
//	{Word:string,Counts:map[string]int64,Next:*^2}
func (t Type) String() string {
	switch t.Kind {
	case Array:
		return fmt.Sprintf("[%d]%v", t.Len, t.Elem)
	case List:
		return fmt.Sprintf("[]%v", t.Elem)
	case Map:
		return fmt.Sprintf("map[%v]%v", t.Key, t.Elem)
	case Optional:
		return fmt.Sprintf("*%v", t.Elem)
	case Ref:
		return fmt.Sprintf("^%d", t.Up)
	case Record:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = f.Name + ":" + f.Type.String()
		}
		return "{" + strings.Join(fields, ",") + "}"
	default:
		return string(t.Kind)
	}
}
