package file

import (
	"cmp"
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A field is a part of a struct that takes a column of CSV.
type field struct {
	name     string // of its column
	index    []int
	optional bool
	set      setter
	declared bool // in a struct of the user's, where it can have a tag
}

type setter func(target reflect.Value, cell string) error

// A column is a field with its place in one file's rows.
type column struct {
	field
	number int
}

func fieldsOf(t reflect.Type) (fields []field, err error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("rows of CSV cannot be read into %v; use a struct with a field for each column", t)
	}
	if fields, err = appendFields(nil, t, nil); err == nil && len(fields) == 0 {
		err = fmt.Errorf("%v has no exported fields to read columns of CSV into", t)
	}
	return fields, err
}

func appendFields(fields []field, t reflect.Type, within []int) (_ []field, err error) {
	for f := range t.Fields() {
		tag, index, set := f.Tag.Get("csv"), slices.Concat(within, f.Index), setterOf(f.Type)
		name, option, _ := strings.Cut(tag, ",")
		switch {
		case tag == "-":
		case f.Anonymous && set == nil && f.Type.Kind() == reflect.Struct:
			if fields, err = appendFields(fields, f.Type, index); err != nil {
				return nil, err
			}
		case !f.IsExported():
		case set == nil:
			return nil, fmt.Errorf("%v.%s is a %v, which a cell of CSV cannot hold; "+
				"give that type an UnmarshalText method, or tag the field `csv:\"-\"`", t, f.Name, f.Type)
		case option != "" && option != "optional":
			return nil, fmt.Errorf("the tag of %v.%s has the option %q; the only one is \"optional\"", t, f.Name, option)
		default:
			fields = append(fields, field{cmp.Or(name, f.Name), index, option != "", set, true})
		}
	}
	return fields, nil
}

// match finds the fields' columns. A name that is spelled exactly so goes before one that is only alike.
func match(fields []field, header []string) (columns []column, err error) {
	for _, f := range fields {
		var exact, alike []int
		for i, name := range header {
			if name == f.name {
				exact = append(exact, i)
			} else if plain := fold(name); plain != "" && plain == fold(f.name) {
				alike = append(alike, i)
			}
		}
		if len(exact) > 0 {
			alike = exact
		}
		switch {
		case len(alike) == 1:
			columns = append(columns, column{f, alike[0]})
		case len(alike) > 1:
			return nil, fmt.Errorf("columns %d and %d could both be %q; rename one", alike[0]+1, alike[1]+1, f.name)
		case !f.declared:
			return nil, fmt.Errorf("the header %.40q has no column %q; it must be the file's first row", header[:min(len(header), 30)], f.name)
		case !f.optional:
			return nil, fmt.Errorf("the header %.40q has no column %q; it must be the file's first row, and a field's "+
				"tag can name another column, as in `csv:\"name\"`, or be `csv:\",optional\"`", header[:min(len(header), 30)], f.name)
		}
	}
	if len(columns) == 0 {
		return nil, fmt.Errorf("the header %.40q has none of the fields' columns", header[:min(len(header), 30)])
	}
	return columns, nil
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// setterOf returns nil for a type that a cell cannot hold.
func setterOf(t reflect.Type) setter {
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return parsed("a time such as 2030-01-31T09:00:00Z, 2030-01-31 09:00:00 or 2030-01-31", parseTime,
			func(v reflect.Value, at time.Time) { *v.Addr().Interface().(*time.Time) = at })
	case t == reflect.TypeFor[time.Duration]():
		return parsed("a duration such as 1m30s", time.ParseDuration,
			func(v reflect.Value, d time.Duration) { v.SetInt(int64(d)) })
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return func(v reflect.Value, cell string) error {
			return v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(cell))
		}
	case t.Kind() == reflect.Pointer && t.Elem().Kind() != reflect.Pointer:
		return pointerSetter(t.Elem())
	case t.Kind() == reflect.String:
		return func(v reflect.Value, cell string) error { v.SetString(cell); return nil }
	case t.Kind() == reflect.Bool:
		return parsed("true, false, 1 or 0", strconv.ParseBool, reflect.Value.SetBool)
	case zero.CanInt():
		return parsed("a whole number that fits "+t.Kind().String(),
			func(s string) (int64, error) { return strconv.ParseInt(s, 10, t.Bits()) }, reflect.Value.SetInt)
	case zero.CanUint():
		return parsed("a whole number that fits "+t.Kind().String(),
			func(s string) (uint64, error) { return strconv.ParseUint(s, 10, t.Bits()) }, reflect.Value.SetUint)
	case zero.CanFloat():
		return parsed("a number such as 1234.5",
			func(s string) (float64, error) { return strconv.ParseFloat(s, t.Bits()) }, reflect.Value.SetFloat)
	}
	return nil
}

func parsed[V any](want string, parse func(string) (V, error), set func(reflect.Value, V)) setter {
	mismatch := errors.New("it must be " + want)
	return func(target reflect.Value, cell string) error {
		value, err := parse(strings.TrimSpace(cell))
		if err != nil {
			return mismatch
		}
		set(target, value)
		return nil
	}
}

func pointerSetter(to reflect.Type) setter {
	set := setterOf(to)
	if set == nil {
		return nil
	}
	return func(target reflect.Value, cell string) error {
		if strings.TrimSpace(cell) == "" {
			return nil
		}
		target.Set(reflect.New(to))
		return set(target.Elem(), cell)
	}
}

// parseTime takes a time without a zone to be in UTC, so that it is the same on every node.
func parseTime(cell string) (time.Time, error) {
	const date, clock = len(time.DateOnly), len(time.DateTime)
	if len(cell) <= date {
		return time.Parse(time.DateOnly, cell)
	}
	layout := time.RFC3339
	if cell[date] == ' ' {
		layout = time.DateTime + "Z07:00"
	}
	if !strings.ContainsAny(cell[date:], "Z+-") {
		layout = layout[:clock]
	}
	return time.Parse(layout, cell)
}
