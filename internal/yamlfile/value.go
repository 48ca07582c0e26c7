package yamlfile

import (
	"fmt"
	"reflect"
	"slices"
)

// Unmarshaler is implemented by a type that decodes itself, such as one for a key that takes a number or a table.
// It is not called for a null.
type Unmarshaler interface {
	UnmarshalValue(v Value)
}

// Defaulter is implemented by a type whose new values, in a list, in a map or behind a pointer, do not start as zero.
type Defaulter interface {
	SetDefaults()
}

// Value is one value in a File. A field of this type keeps its value undecoded for later; if the file leaves it out,
// the zero Value remains, which is Null and belongs to no File.
type Value struct {
	file *File
	node *node
	path Path
	unit string // the option in the field's tag: "share", "bytes" or ""
}

// File returns the file that v is in.
func (v Value) File() *File { return v.file }

// Path returns the path of v, followed by any further steps, for [File.Errorf] and [File.Has].
func (v Value) Path(steps ...any) Path { return slices.Concat(v.path, steps) }

// Kind returns the shape of v.
func (v Value) Kind() Kind {
	if v.node == nil {
		return Null
	}
	return v.node.kind
}

// Text returns a Scalar as it is written, without its quotes, and "" for other kinds.
func (v Value) Text() string {
	if v.Kind() != Scalar {
		return ""
	}
	return v.node.text
}

// Keys returns the keys of a Map in the order of the file, which a Go map would lose.
func (v Value) Keys() (keys []string) {
	if v.Kind() == Map {
		for _, e := range v.node.entries {
			keys = append(keys, e.key)
		}
	}
	return keys
}

// Errorf adds a mistake at v, after the name of its key. Later ones for the same value are dropped.
func (v Value) Errorf(format string, args ...any) {
	if v.node.refused {
		return
	}
	v.node.refused = true
	text := fmt.Sprintf(format, args...)
	for _, step := range slices.Backward(v.path) {
		if key, ok := step.(string); ok {
			if quoted := quote(key); quoted != `"`+key+`"` {
				key = quoted
			}
			text = key + ": " + text
			break
		}
	}
	v.file.errorAt(v.node.position, "%s", text)
}

// Decode stores v in what into points to, and reports whether it found no mistake. Whatever the file leaves out, sets
// to null or gets wrong stays as it was, so into may hold defaults.
//
//	struct          by `yaml:"name"` tags; `yaml:",inline"` lifts a struct's keys; untagged fields are not set
//	map             with string or integer keys; entries are added, or decoded over the ones that are there
//	slice           replaced
//	array           from a list of exactly that length
//	pointer         allocated if nil
//	string          any scalar, as it is written, so that off and 1.10 stay what they are
//	bool            true or false, yes or no, on or off
//	integer         decimal, 1_000 and 1e3 too; with the tag option bytes, also 512MiB or 1GB
//	float           finite; with the tag option share, also 70%
//	time.Duration   see ParseDuration
//	any             a string, bool, int64, float64, []any or map[string]any
//
// A tag option also holds for what the field contains. An [Unmarshaler], or else an encoding.TextUnmarshaler, decodes
// itself. Decode panics on any other type, since that is the caller's mistake and not the user's.
func (v Value) Decode(into any) bool {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		panic(fmt.Sprintf("yamlfile: Decode needs a pointer, not %T", into))
	}
	if v.node == nil {
		return true
	}
	before := len(v.file.mistakes)
	v.decode(target.Elem())
	return len(v.file.mistakes) == before && !v.node.refused
}

func (v Value) child(step any, n *node) Value {
	return Value{file: v.file, node: n, path: v.Path(step), unit: v.unit}
}

// expect reports whether v has the given kind, and adds a mistake if not.
func (v Value) expect(kind Kind, wanted string) bool {
	if v.node.kind == kind {
		return true
	}
	found := map[Kind]string{Scalar: quote(v.node.text), List: "a list", Map: "a map"}[v.node.kind]
	v.Errorf("expected %s, found %s%s", wanted, found, v.shapeHint(kind))
	return false
}

func (v Value) shapeHint(wanted Kind) string {
	switch {
	case v.node.kind == Scalar && wanted == Map:
		return punctuationHint(v.node.text)
	case v.node.kind == Scalar && wanted == List:
		return "; put it in [brackets]"
	case v.node.kind == List && wanted == Map:
		return "; remove the dashes or brackets"
	case v.node.kind == Map && wanted == List:
		return `; begin each item with "- "`
	}
	return ""
}
