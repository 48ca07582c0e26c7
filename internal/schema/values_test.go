package schema

import (
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestAStructReachesAProcessAsItsFieldsValues(t *testing.T) {
	type order struct {
		ID    uint16
		Price float32
		Tags  []string
		Top   wordCount
		Note  *string
		Wait  time.Duration
	}
	codec := mustCodec[order](t)
	shape := codec.Type().Shape()
	data, rest, err := shape.AppendValues(nil, codec.Append(nil, &order{7, 1.5, []string{"a"}, wordCount{"the", 3}, nil, time.Second}))
	var got []any
	for len(data) > 0 && err == nil {
		var v any
		v, data, err = ReadValue(data)
		got = append(got, v)
	}
	want := []any{int64(7), 1.5, []any{"a"}, map[string]any{"Word": "the", "Count": int64(3)}, nil, time.Second}
	if err != nil || len(rest) > 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, %v", got, err)
	}
	if fields := shape.Fields(); !slices.Equal(fields, []string{"ID", "Price", "Tags", "Top", "Note", "Wait"}) {
		t.Errorf("the fields are %q", fields)
	}
}

// FuzzValues checks that whatever a process sends is refused, or read and skipped alike.
func FuzzValues(f *testing.F) {
	for _, v := range []any{nil, -3, 2.5, "text", []byte{1}, time.Unix(5, 6), []any{1, []any{}}, map[any]any{1: "one", "two": true}} {
		data, err := AppendValue(nil, v)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
		f.Add(data[:len(data)-1])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = Values(data).Hash([]int{0, 1}) // which must not panic
		_, rest, err := ReadValue(data)
		if _, skipped, skipErr := CutValue(data); err == nil && (skipErr != nil || len(skipped) != len(rest)) {
			t.Errorf("reading leaves %x, and skipping %x, %v", rest, skipped, skipErr)
		}
	})
}
