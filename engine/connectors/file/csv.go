package file

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"

	"github.com/egret-stream/egret/engine"
)

// CSV gives a struct T for each row of the files at a path. Each file starts with a header, from which its
// delimiter is found: a comma, a semicolon or a tab. Quoted fields may hold line breaks, so files are not cut into
// splits. Blank rows are passed over.
//
// Each exported field takes the column with its name, or with the name in its tag, regardless of case, spaces,
// hyphens and underscores. Other columns are ignored.
//
//	ID    int64     `csv:"order no"`
//	Note  string    `csv:",optional"` // the column may be missing, or empty
//	Cache []byte    `csv:"-"`
//
// A field is a string, a bool, a number, a [time.Time], a [time.Duration], an [encoding.TextUnmarshaler], or a pointer
// to one of those, which is nil for an empty cell.
func CSV[T any](path string, options ...Option) engine.Source[T, Position] {
	c := newConfig(path, true, options)
	fields, err := fieldsOf(reflect.TypeFor[T]())
	c.err = errors.Join(c.err, err)
	return &source[T]{config: c, format: func(s *scanner) (decoder[T], error) {
		t, err := readHeader(s, fields, c.delimiter)
		if err != nil {
			return nil, err
		}
		var tuple, zero T // reflection would move a local one to the heap for each row
		target := reflect.ValueOf(&tuple).Elem()
		return func(row string) (T, error) {
			tuple = zero
			err := t.decode(row, target)
			return tuple, err
		}, nil
	}}
}

// A Column is one that [CSVColumns] reads. Its Type is any that a field of [CSV] may have.
type Column struct {
	Name string
	Type reflect.Type
}

// CSVColumns is [CSV] for columns that are not known when the program is compiled. It gives each row's values in the
// order of the columns. For a pointer type that is the value pointed to, or nil for an empty cell.
func CSVColumns(path string, columns []Column, options ...Option) engine.Source[[]any, Position] {
	c := newConfig(path, true, options)
	fields, members := make([]field, len(columns)), make([]reflect.StructField, len(columns))
	for i, column := range columns {
		fields[i] = field{name: column.Name, index: []int{i}, set: setterOf(column.Type)}
		members[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: column.Type}
		if fields[i].set == nil {
			c.fail("column %q is a %v, which a cell of CSV cannot hold", column.Name, column.Type)
		}
	}
	rowType := reflect.StructOf(members)
	return &source[[]any]{config: c, format: func(s *scanner) (decoder[[]any], error) {
		t, err := readHeader(s, fields, c.delimiter)
		if err != nil {
			return nil, err
		}
		target := reflect.New(rowType).Elem()
		return func(row string) ([]any, error) {
			target.SetZero()
			if err := t.decode(row, target); err != nil {
				return nil, err
			}
			values := make([]any, len(fields))
			for i := range values {
				if v := reflect.Indirect(target.Field(i)); v.IsValid() {
					values[i] = v.Interface()
				}
			}
			return values, nil
		}, nil
	}}
}

// A table is the layout of one file.
type table struct {
	delimiter byte
	header    []string
	columns   []column
	cells     []string // of the current row
}

// readHeader sets a scanner to read rows, from after the header if it is not further already.
func readHeader(s *scanner, fields []field, given byte) (*table, error) {
	probe := scanner{piece: s.piece, disk: s.disk, growing: s.growing, blank: " \t,;"}
	if err := probe.seek(); err != nil {
		return nil, err
	}
	first, err := probe.peek()
	if err != nil {
		return nil, headerError(&probe, err)
	}
	delimiters := ",;\t"
	if hint, ok := strings.CutPrefix(probe.rest[:first.length], "sep="); ok && len(hint) == 1 { // as Excel has it
		delimiters = hint
		probe.take(first)
	}
	if given != 0 {
		delimiters = string(rune(given))
	}

	// The delimiter is the one that finds the fields' columns, and of several, the one that makes the most.
	var (
		best     *table
		header   span
		mismatch error
		partial  bool // with some delimiter, the header has yet to be written in full
	)
	for _, probe.delimiter = range []byte(delimiters) {
		next, err := probe.peek()
		if errors.Is(err, io.EOF) {
			partial = true
			continue
		} else if err != nil {
			return nil, headerError(&probe, err)
		}
		t := &table{delimiter: probe.delimiter}
		if t.header, err = splitRow(nil, probe.rest[:next.length], t.delimiter); err == nil {
			t.columns, err = match(fields, t.header)
		}
		if best == nil || err == nil && mismatch != nil || (err == nil) == (mismatch == nil) && len(t.header) > len(best.header) {
			best, header, mismatch = t, next, err
		}
	}
	if partial && (best == nil || mismatch != nil) {
		return nil, io.EOF
	} else if mismatch != nil {
		return nil, headerError(&probe, mismatch)
	}
	if probe.take(header); s.line < probe.line {
		s.offset, s.line = probe.offset, probe.line
	}
	s.delimiter, s.blank = best.delimiter, " "+string(rune(best.delimiter))
	return best, nil
}

func headerError(s *scanner, err error) error {
	if errors.Is(err, io.EOF) {
		return err
	}
	return fmt.Errorf("%s:%d: %w", s.path, s.line+1, err)
}

func (t *table) decode(row string, target reflect.Value) (err error) {
	if t.cells, err = splitRow(t.cells[:0], row, t.delimiter); err != nil {
		return err
	}
	defer clear(t.cells) // or an idle reader would keep their block alive
	if width(t.cells) > len(t.header) || len(t.cells) < width(t.header) {
		return fmt.Errorf("the row has %d fields, and the header has %d", len(t.cells), len(t.header))
	}
	for _, c := range t.columns {
		cell := t.cells[c.number]
		if c.optional && strings.TrimSpace(cell) == "" {
			continue
		}
		if err := c.set(target.FieldByIndex(c.index), cell); err != nil {
			return fmt.Errorf("column %q has %.100q: %w", t.header[c.number], cell, err)
		}
	}
	return nil
}

// width counts cells, but not the empty ones that spreadsheets leave at the end.
func width(cells []string) int {
	n := len(cells)
	for n > 0 && strings.TrimSpace(cells[n-1]) == "" {
		n--
	}
	return n
}
