package yamlfile

import (
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// decode stores v in out, which is addressable.
func (v Value) decode(out reflect.Value) {
	if v.node.kind == Null || v.node.refused {
		return
	}
	switch target := out.Addr().Interface().(type) {
	case *Value:
		*target = v
		return
	case Unmarshaler:
		target.UnmarshalValue(v)
		return
	case encoding.TextUnmarshaler:
		if v.expect(Scalar, "text") {
			if err := target.UnmarshalText([]byte(v.node.text)); err != nil {
				v.Errorf("%v", err)
			}
		}
		return
	case *any:
		*target = v.plain()
		return
	}
	switch out.Kind() {
	case reflect.Pointer:
		if out.IsNil() {
			out.Set(fresh(out.Type()))
		}
		v.decode(out.Elem())
	case reflect.Struct:
		v.decodeStruct(out)
	case reflect.Map:
		v.decodeMap(out)
	case reflect.Slice, reflect.Array:
		v.decodeList(out)
	default:
		v.decodeScalar(out)
	}
}

// fresh returns an addressable t that holds its defaults, or points to them.
func fresh(t reflect.Type) reflect.Value {
	out := reflect.New(t)
	if t.Kind() == reflect.Pointer {
		out.Elem().Set(fresh(t.Elem()).Addr())
	} else if d, ok := out.Interface().(Defaulter); ok {
		d.SetDefaults()
	}
	return out.Elem()
}

type field struct {
	name, unit string
	value      reflect.Value
}

func fieldsOf(out reflect.Value) (fields []field) {
	for f, value := range out.Fields() {
		name, rest, _ := strings.Cut(f.Tag.Get("yaml"), ",")
		options := strings.Split(rest, ",")
		switch {
		case slices.Contains(options, "inline"):
			if value.Kind() == reflect.Pointer && value.IsNil() {
				value.Set(fresh(f.Type))
			}
			fields = append(fields, fieldsOf(reflect.Indirect(value))...)
		case name == "" || name == "-":
		case slices.Contains(options, "share"):
			fields = append(fields, field{name, "share", value})
		case slices.Contains(options, "bytes"):
			fields = append(fields, field{name, "bytes", value})
		default:
			fields = append(fields, field{name, "", value})
		}
	}
	return fields
}

func (v Value) decodeStruct(out reflect.Value) {
	fields := fieldsOf(out)
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	wanted := "a map"
	if len(names) > 0 {
		wanted = fmt.Sprintf("keys such as %q", names[0]+": ...")
	}
	if !v.expect(Map, wanted) {
		return
	}
	for _, e := range v.node.entries {
		if i := slices.Index(names, e.key); i >= 0 {
			child := v.child(e.key, e.value)
			child.unit = fields[i].unit
			child.decode(fields[i].value)
		} else if holdsAnchor := strings.HasPrefix(e.key, "x-") && e.value.anchored; !holdsAnchor {
			v.file.errorAt(e.at, "unknown key %s%s", quote(e.key), keyHint(e, names, fields))
		}
	}
}

func (v Value) decodeMap(out reflect.Value) {
	if !v.expect(Map, `a map of "name: value"`) {
		return
	}
	t := out.Type()
	if out.IsNil() {
		out.Set(reflect.MakeMap(t))
	}
	seen := map[any]position{}
	for _, e := range v.node.entries {
		key := reflect.New(t.Key()).Elem()
		keyValue := Value{file: v.file, node: &node{position: e.at, kind: Scalar, text: e.key}, path: v.path}
		if keyValue.decode(key); keyValue.node.refused {
			continue
		}
		if first, repeated := seen[key.Interface()]; repeated {
			v.file.errorAt(e.at, "the key %v is already set on line %d; keep one of the two", key, first.line)
			continue
		}
		seen[key.Interface()] = e.at

		if hint := splitValueHint(e); hint != "" {
			v.file.errorAt(e.at, "the key %s has no value%s", quote(e.key), hint)
			continue
		}
		if e.value.kind == Null && !isStruct(t.Elem()) {
			continue
		}
		elem := fresh(t.Elem())
		if old := out.MapIndex(key); old.IsValid() {
			elem.Set(old)
		}
		if v.child(e.key, e.value).decode(elem); !e.value.refused || isStruct(t.Elem()) {
			out.SetMapIndex(key, elem)
		}
	}
}

// isStruct tells the map entries that mean something even when they are empty, as "sink:" does among components.
func isStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Pointer && isStruct(t.Elem())
}

func (v Value) decodeList(out reflect.Value) {
	if !v.expect(List, "a list") {
		return
	}
	items := v.node.items
	if out.Kind() == reflect.Slice {
		out.Set(reflect.MakeSlice(out.Type(), len(items), len(items)))
	} else if len(items) != out.Len() {
		v.Errorf("expected a list of %d items, found %d", out.Len(), len(items))
		return
	}
	for i, item := range items {
		child := v.child(i, item)
		if item.kind == Null {
			child.Errorf("this item is empty; fill it in or remove it")
		}
		out.Index(i).Set(fresh(out.Type().Elem()))
		child.decode(out.Index(i))
	}
}

// plain returns v as the type that YAML itself gives it.
func (v Value) plain() any {
	switch {
	case v.node.kind == List:
		return decodeAs[[]any](v)
	case v.node.kind == Map:
		return decodeAs[map[string]any](v)
	case v.node.tag == "!!bool":
		return decodeAs[bool](v)
	case v.node.tag == "!!float":
		return decodeAs[float64](v)
	case v.node.tag == "!!int":
		// Such spellings as 007 and 0x1f would not survive as numbers.
		if n, err := strconv.ParseInt(v.node.text, 10, 64); err == nil && strconv.FormatInt(n, 10) == v.node.text {
			return n
		}
	}
	return v.node.text
}

func decodeAs[T any](v Value) (out T) {
	v.Decode(&out)
	return out
}
