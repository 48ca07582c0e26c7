package process

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/schema"
)

// A Layout is how a process likes its tuples.
type Layout string

// The layouts.
const (
	Native  Layout = "native"
	Rows    Layout = "rows"
	Columns Layout = "columns"
)

// The forms of a column. The last three are for a language that can convert a whole column in one call.
const (
	asValues byte = iota
	asText
	asIntegers
	asFloats
)

// A packer lays tuples out, in memory that it uses again.
type packer struct {
	native, rows, columns []byte
	cells                 []span // row by row
	forms                 []byte // for each field, the best that all its values allow
}

// A span is where a value lies in the rows.
type span struct{ start, end int }

// pack lays out some tuples of an input. The result lasts until the next call.
func (p *packer) pack(l Layout, in Input, tuples stmgr.Values, from, to int) (_ []byte, err error) {
	rows := tuples.Rows()
	if l == Native || rows == nil {
		p.native = tuples.Encode(p.native[:0], from, to)
	}
	if l == Native {
		return p.native, nil
	}
	p.rows, p.columns, p.cells, p.forms = p.rows[:0], p.columns[:0], p.cells[:0], p.forms[:0]
	for i, native := from, p.native; i < to; i++ {
		start := len(p.rows)
		if rows != nil {
			p.rows = append(p.rows, rows[i]...)
		} else if p.rows, native, err = in.Shape.AppendValues(p.rows, native); err != nil {
			return nil, err
		}
		if l == Rows && (rows == nil || in.Checked) {
			continue
		}
		if got, err := p.cut(start, l == Columns); err != nil {
			return nil, err
		} else if got != len(in.Fields) {
			return nil, fmt.Errorf("a tuple has %d values, and its stream has %d fields", got, len(in.Fields))
		}
	}
	if l == Rows {
		return p.rows, nil
	}
	for field := range p.forms {
		p.columns = p.appendColumn(p.columns, field)
	}
	return p.columns, nil
}

// cut counts the values of the last row, and notes them if they are to go into columns.
func (p *packer) cut(start int, note bool) (field int, err error) {
	for ; start < len(p.rows); field++ {
		value, _, err := schema.CutValue(p.rows[start:])
		if err != nil {
			return 0, err
		}
		if start += len(value); !note {
			continue
		}
		if form := formOf(value); field == len(p.forms) {
			p.forms = append(p.forms, form)
		} else if form != p.forms[field] {
			p.forms[field] = asValues
		}
		p.cells = append(p.cells, span{start - len(value), start})
	}
	return field, nil
}

func (p *packer) appendColumn(to []byte, field int) []byte {
	form, start := p.forms[field], len(to)
	to = append(to, form, 0, 0, 0, 0)
	for i := field; i < len(p.cells); i += len(p.forms) {
		switch value := p.rows[p.cells[i].start:p.cells[i].end]; form {
		case asText:
			if i > field {
				to = append(to, 0)
			}
			to = append(to, textOf(value)...)
		case asIntegers:
			n, _ := binary.Varint(value[1:])
			to = binary.LittleEndian.AppendUint64(to, uint64(n))
		case asFloats:
			to = append(to, value[1:]...)
		default:
			to = append(to, value...)
		}
	}
	binary.LittleEndian.PutUint32(to[start+1:], uint32(len(to)-start-5))
	return to
}

func formOf(cell []byte) byte {
	switch {
	case cell[0] == schema.TagString && bytes.IndexByte(textOf(cell), 0) < 0:
		return asText
	case cell[0] == schema.TagInt:
		return asIntegers
	case cell[0] == schema.TagFloat:
		return asFloats
	}
	return asValues
}

func textOf(cell []byte) []byte {
	_, size := binary.Uvarint(cell[1:])
	return cell[1+size:]
}

var errCount = errors.New("the tuples are not as many as n says, or do not have a value for each field")

// unpack reverses pack. The tuples point into data, and are rows unless the layout is native.
func (l Layout) unpack(tuples stmgr.Values, fields int, data []byte, n int) error {
	if l == Native {
		return tuples.Decode(data, n)
	} else if fields > 0 && n > len(data) {
		return errCount
	}
	tuples.Reserve(n)
	if tuples.Resize(n); l == Rows {
		return cutRows(tuples.Rows(), fields, data)
	}
	return joinColumns(tuples.Rows(), fields, data)
}

func cutRows(rows []schema.Values, fields int, data []byte) (err error) {
	for i := range rows {
		rest := data
		for range fields {
			if len(rest) == 0 {
				return errCount
			} else if _, rest, err = schema.CutValue(rest); err != nil {
				return err
			}
		}
		rows[i], data = schema.ValuesIn(data[:len(data)-len(rest)]), rest
	}
	if len(data) > 0 {
		return errCount
	}
	return nil
}

func joinColumns(rows []schema.Values, fields int, data []byte) error {
	columns, err := cutColumns(data, fields)
	if err != nil {
		return err
	}
	joined := make([]byte, 0, len(data)+len(rows)*fields)
	for i := range rows {
		start := len(joined)
		for field := range fields {
			if joined, err = columns[field].next(joined); err != nil {
				return err
			}
		}
		rows[i] = schema.ValuesIn(joined[start:])
	}
	for _, c := range columns {
		if len(c.rest) > 0 || c.more && len(rows) > 0 {
			return errCount
		}
	}
	return nil
}

// A column is being read.
type column struct {
	form byte
	rest []byte
	more bool // of text, whose last string may be empty
}

func cutColumns(data []byte, fields int) ([]column, error) {
	var columns []column
	for len(data) >= 5 && data[0] <= asFloats && int(binary.LittleEndian.Uint32(data[1:])) <= len(data)-5 {
		end := 5 + binary.LittleEndian.Uint32(data[1:])
		columns, data = append(columns, column{data[0], data[5:end], data[0] == asText}), data[end:]
	}
	if len(data) > 0 || len(columns) != fields {
		return nil, fmt.Errorf("the tuples are not %d columns of a known form", fields)
	}
	return columns, nil
}

// next appends the column's next value.
func (c *column) next(to []byte) (_ []byte, err error) {
	var cell []byte
	switch {
	case c.form == asValues && len(c.rest) > 0:
		cell, c.rest, err = schema.CutValue(c.rest)
		return append(to, cell...), err
	case c.more:
		if end := bytes.IndexByte(c.rest, 0); end >= 0 {
			cell, c.rest = c.rest[:end], c.rest[end+1:]
		} else {
			cell, c.rest, c.more = c.rest, nil, false
		}
		return append(binary.AppendUvarint(append(to, schema.TagString), uint64(len(cell))), cell...), nil
	case len(c.rest) < 8:
		return nil, errCount
	}
	if cell, c.rest = c.rest[:8], c.rest[8:]; c.form == asFloats {
		return append(append(to, schema.TagFloat), cell...), nil
	}
	return binary.AppendVarint(append(to, schema.TagInt), int64(binary.LittleEndian.Uint64(cell))), nil
}
