package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Migration turns values of one type into those of another, in a way that only the user knows.
type Migration struct {
	From string `json:"from"` // as Type.String gives it
	To   string `json:"to"`
	// Apply appends the new encoding of a value. It is nil in a migration that is only described.
	Apply func(to, old []byte) ([]byte, error) `json:"-"`
}

// A Conversion rewrites stored values for a later version of their type. Records may gain, lose and reorder fields,
// at any depth, and any other change takes a Migration.
type Conversion struct {
	Changes []string // what it does, such as "gains Total.Cents"

	migrations []Migration
	known      map[[2]*Shape]*converter
	root       converter
}

type converter func(to []byte, c *cursor) []byte

// Convert makes the conversion between two shapes, or says what stands in its way.
func Convert(from, to *Shape, migrations []Migration) (_ *Conversion, err error) {
	v := &Conversion{migrations: migrations, known: map[[2]*Shape]*converter{}}
	v.root, err = v.between(from, to, "")
	return v, err
}

// Append appends the new encoding of the value at the start of data.
func (v *Conversion) Append(to, data []byte) (converted, rest []byte, err error) {
	c := cursor{rest: data}
	to = v.root(to, &c)
	return to, c.rest, c.err
}

// Entry gives the shapes of a map's keys and values, or nil for another kind.
func (s *Shape) Entry() (key, value *Shape) {
	if s.kind != Map {
		return nil, nil
	}
	return s.key, s.elem
}

// Cut parts the value at the start of data from what follows.
func (s *Shape) Cut(data []byte) (value, rest []byte, err error) {
	c := cursor{rest: data}
	value = s.skip(&c)
	return value, c.rest, c.err
}

func (v *Conversion) between(from, to *Shape, path string) (converter, error) {
	if found := v.known[[2]*Shape{from, to}]; found != nil { // a recursive type, whose converter is in the making
		return func(b []byte, c *cursor) []byte { return (*found)(b, c) }, nil
	}
	made := new(converter)
	v.known[[2]*Shape{from, to}] = made
	var err error
	i := slices.IndexFunc(v.migrations, func(m Migration) bool { return m.From == from.text && m.To == to.text })
	switch {
	case from.text == to.text && !strings.Contains(from.text, "^"): // or else it may refer to a type that has changed
		*made = func(b []byte, c *cursor) []byte { return append(b, from.skip(c)...) }
	case i >= 0:
		*made, v.Changes = migrate(from, v.migrations[i]), append(v.Changes, strings.TrimSpace("migrates "+path))
	case from.kind == Record && to.kind == Record:
		*made, err = v.betweenRecords(from, to, path)
	case from.kind == to.kind && from.elem != nil && from.len == to.len && (from.key == nil || from.key.text == to.key.text):
		*made, err = v.betweenCollections(from, to, path)
	default:
		err = changed(from, to, path)
	}
	return *made, err
}

func changed(from, to *Shape, path string) error {
	if path == "" {
		return fmt.Errorf("it was %v, and is now %v", from, to)
	}
	return fmt.Errorf("%s was %v, and is now %v", path, from, to)
}

func migrate(from *Shape, m Migration) converter {
	return func(b []byte, c *cursor) []byte {
		old := from.skip(c)
		if c.err != nil {
			return b
		}
		b, err := m.Apply(b, old)
		if err != nil {
			c.fail(fmt.Errorf("its migration: %w", err))
		}
		return b
	}
}

func (v *Conversion) betweenCollections(from, to *Shape, path string) (converter, error) {
	item, err := v.between(from.elem, to.elem, path)
	return func(b []byte, c *cursor) []byte {
		start := c.rest
		n := from.items(c)
		for b = append(b, c.since(start)...); n > 0 && c.err == nil; n-- {
			if from.key != nil { // a map stays in order, as its keys decide that
				b = append(b, from.key.skip(c)...)
			}
			b = item(b, c)
		}
		return b
	}, err
}

func (v *Conversion) betweenRecords(from, to *Shape, path string) (converter, error) {
	var errs []error
	sources, converters := make([]int, len(to.fields)), make([]converter, len(to.fields))
	named := func(f shapeField) string { return strings.TrimPrefix(path+"."+f.name, ".") }
	for i, f := range to.fields {
		var err error
		if sources[i] = slices.IndexFunc(from.fields, func(old shapeField) bool { return old.name == f.name }); sources[i] >= 0 {
			converters[i], err = v.between(from.fields[sources[i]].Shape, f.Shape, named(f))
		} else if v.Changes = append(v.Changes, "gains "+named(f)); !f.hasZero() {
			err = fmt.Errorf("the new field %s marshals itself, so its zero value is unknown; make it a pointer", named(f))
		}
		errs = append(errs, err)
	}
	kept := 0
	for i, f := range from.fields {
		if slices.Contains(sources, i) {
			kept++
		} else {
			v.Changes = append(v.Changes, "loses "+named(f))
		}
	}
	if kept == 0 && len(from.fields) > 0 && len(to.fields) > 0 { // that is another type, and not a later version
		return nil, changed(from, to, path)
	}
	return func(b []byte, c *cursor) []byte {
		old := make([][]byte, len(from.fields))
		for i, f := range from.fields {
			old[i] = f.skip(c)
		}
		for i, source := range sources {
			if source < 0 {
				b = to.fields[i].appendZero(b)
			} else if field := (cursor{rest: old[source]}); c.err == nil {
				if b = converters[i](b, &field); field.err != nil {
					c.fail(field.err)
				}
			}
		}
		return b
	}, errors.Join(errs...)
}

func (s *Shape) hasZero() bool {
	switch s.kind {
	case Array:
		return s.elem.hasZero()
	case Record:
		return !slices.ContainsFunc(s.fields, func(f shapeField) bool { return !f.hasZero() })
	}
	return s.kind != Binary
}
