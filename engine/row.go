package engine

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/schema"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// A Row is a tuple of dynamic values, as components in other languages send and receive them. It is immutable.
type Row struct{ values schema.Values }

// NewRow makes a row of nil, booleans, numbers, strings, byte slices, times, durations, and slices and maps of those.
func NewRow(values ...any) (Row, error) {
	var encoded []byte
	for i, v := range values {
		var err error
		if encoded, err = schema.AppendValue(encoded, v); err != nil {
			return Row{}, fmt.Errorf("value %d of the row: %w", i, err)
		}
	}
	return Row{schema.Values(encoded)}, nil
}

// Values gives the row's values. Each is nil, a bool, int64, uint64 (if it is too large for that), float64, string,
// []byte, time.Time, time.Duration, []any, map[string]any or, if it has other keys than strings, map[any]any.
func (r Row) Values() []any {
	values := []any{}
	for rest := []byte(r.values); len(rest) > 0; {
		var v any
		v, rest, _ = schema.ReadValue(rest) // a row is checked as it is made
		values = append(values, v)
	}
	return values
}

// MarshalJSON gives the row as an array.
func (r Row) MarshalJSON() ([]byte, error) { return json.Marshal(r.Values()) }

func (r Row) String() string { return fmt.Sprint(r.Values()) }

// AddRowStream gives a component an output stream whose rows have one value for each of some fields.
func AddRowStream(owner Component, name string, fields ...string) *Stream[Row] {
	return withFields(AddStream[Row](owner, name), fields)
}

// AddRowSpout is [AddSpout] for a source whose rows have one value for each of some fields.
func AddRowSpout[P any](t *Topology, name string, source Source[Row, P], fields []string, options ...Option) *Stream[Row] {
	return withFields(AddSpout(t, name, source, options...), fields)
}

func withFields(s *Stream[Row], fields []string) *Stream[Row] {
	for i, field := range fields {
		if field == "" || slices.Contains(fields[:i], field) {
			s.owner.topology.failf("stream %q of %s has a field %q that is empty or repeated; give each its own name", s.name(), s.owner.Name(), field)
		}
	}
	s.fields = append([]string{}, fields...)
	s.owner.plan.Outputs[s.index].Schema += "(" + strings.Join(fields, ",") + ")"
	return s
}

// Fields names the values of the stream's tuples, as a process sees them: a row's fields, a struct's, or else "value".
func (s *Stream[T]) Fields() []string { return slices.Clone(s.fields) }

// RowOf gives a tuple of a stream as a process sees it. A struct within it becomes a map by field name.
func RowOf[T any](s *Stream[T], tuple T) Row {
	if row, ok := any(&tuple).(*Row); ok {
		return *row
	}
	values, _, err := s.shape.AppendValues(nil, s.codec.Append(nil, &tuple))
	if err != nil {
		instance.Refuse("a tuple of stream %q: %w", s.name(), err)
	}
	return Row{schema.Values(values)}
}

// ByFields is the grouping of [Fields] for a key that is named by some of [Stream.Fields]. A key goes to the same
// instance as an equal Go key would.
func ByFields[T any](s *Stream[T], fields ...string) Input[T] {
	var positions []int
	for _, field := range fields {
		if i := slices.Index(s.fields, field); i >= 0 {
			positions = append(positions, i)
		} else if s.fields != nil { // or else the stream itself is the mistake
			s.owner.topology.failf("stream %q of %s has no field %q%s", s.name(), s.owner.Name(), field, yamlfile.Suggest(field, s.fields))
		}
	}
	if len(fields) == 0 {
		s.owner.topology.failf("stream %q of %s is grouped by no fields; name at least one", s.name(), s.owner.Name())
	}
	hashRow := func(row Row) uint64 {
		hash, err := row.values.Hash(positions)
		if err != nil {
			instance.Refuse("the key of stream %q of %s: %w", s.name(), s.owner.Name(), err)
		}
		return hash
	}
	hash, isRow := any(hashRow).(func(T) uint64)
	if !isRow {
		hash = func(tuple T) uint64 { return hashRow(RowOf(s, tuple)) }
	}
	return grouped[T]{s, grouping[T]{kind: byFields, hash: hash, show: func(tuple T) string {
		var key []string
		values := RowOf(s, tuple).Values()
		for _, i := range positions {
			key = append(key, fmt.Sprintf("%#v", values[i]))
		}
		return instance.Clip(strings.Join(key, " "), 64)
	}}}
}
