package hosted

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
)

// An object is a record of JSON, whose integers keep all their digits.
type object struct {
	text    string
	members map[string]any
}

func (o *object) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return errors.New("the record is not a JSON object")
	}
	o.text = string(data)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(&o.members)
}

// row gives the members with some names, and null for each that is missing.
func (o object) row(fields []string) (engine.Row, error) {
	values := make([]any, len(fields))
	for i, field := range fields {
		values[i] = o.members[field]
	}
	return engine.NewRow(values...)
}

// objectsOf gives a function that appends a row as a JSON object, whose members are in the order of the fields.
func objectsOf(fields []string) func([]byte, engine.Row) []byte {
	names := make([][]byte, len(fields))
	for i, field := range fields {
		names[i] = append(appendJSON(nil, field), ':')
	}
	return func(line []byte, r engine.Row) []byte {
		line = append(line, '{')
		for i, value := range r.Values() {
			if i > 0 {
				line = append(line, ',')
			}
			line = appendJSON(append(line, names[i]...), value)
		}
		return append(line, '}')
	}
}

func appendJSON(line []byte, value any) []byte {
	buffer := bytes.NewBuffer(line)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(forJSON(value)) // it fails for none of those
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// forJSON turns into text what JSON has no way to write, so that no value can stop a sink.
func forJSON(value any) any {
	switch v := value.(type) {
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return strconv.FormatFloat(v, 'g', -1, 64)
		}
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case time.Duration:
		return v.String()
	case []any:
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = forJSON(item)
		}
		return list
	case map[string]any:
		return mapForJSON(v)
	case map[any]any:
		return mapForJSON(v)
	}
	return value
}

func mapForJSON[K comparable](m map[K]any) map[string]any {
	members := make(map[string]any, len(m))
	for key, value := range m {
		members[string(appendText(nil, key))] = forJSON(value)
	}
	return members
}

// appendText appends nothing for null, a string as it is, and any other value as its JSON without outer quotes.
func appendText(line []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return line
	case string:
		return append(line, v...)
	case int64:
		return strconv.AppendInt(line, v, 10)
	}
	return append(line, bytes.Trim(appendJSON(nil, value), `"`)...)
}

// appendCells appends a row's values as text, and passes through escape each that has one of the special characters.
func appendCells(line []byte, r engine.Row, delimiter byte, special string, escape func(string) string) []byte {
	for i, value := range r.Values() {
		if i > 0 {
			line = append(line, delimiter)
		}
		start := len(line)
		if line = appendText(line, value); bytes.ContainsAny(line[start:], special) {
			line = append(line[:start], escape(string(line[start:]))...)
		}
	}
	return line
}

func appendTSV(line []byte, r engine.Row) []byte {
	return appendCells(line, r, '\t', "\t\r\n", func(cell string) string {
		return strings.NewReplacer("\t", `\t`, "\r", `\r`, "\n", `\n`).Replace(cell)
	})
}

func appendCSV(line []byte, r engine.Row) []byte {
	return appendCells(line, r, ',', ",\"\r\n", func(cell string) string {
		return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	})
}
