package file

import (
	"errors"
	"strings"
)

var (
	errOpenQuote  = errors.New("a quoted field is not closed")
	errAfterQuote = errors.New("a quoted field goes on after its closing quote; double the quotes within it")
)

// findRow extends a line to the row of CSV that starts with it, if that has been read in full. A row whose quotes are
// broken is cut to its first line, so that one stray quote does not take the rows after it along.
//
// encoding/csv cannot do this, nor wait for the rest of a row, nor read one without allocating.
func (s *scanner) findRow(line span) (span, bool) {
	if strings.IndexByte(s.rest[:line.length], '"') < 0 {
		return line, true
	}
	for rest := s.rest; ; rest = rest[1:] {
		var err error
		switch _, _, rest, err = cutField(rest, s.delimiter); {
		case errors.Is(err, errOpenQuote):
			return line, s.final() || len(s.rest) > maxLine
		case err != nil:
			return line, true
		case rest != "" && rest[0] == s.delimiter:
			continue
		case (rest == "" || rest == "\r") && !s.final():
			return line, len(s.rest) > maxLine
		}
		row := s.rest[:len(s.rest)-len(rest)]
		next := span{length: len(row), ending: min(1, len(rest)), lines: 1}
		if strings.HasPrefix(rest, "\r\n") {
			next.ending = 2
		}
		if len(row) > line.length {
			next.lines += strings.Count(row, "\n") + strings.Count(row, "\r") - strings.Count(row, "\r\n")
		}
		return next, true
	}
}

// cutField takes the first field off a text, without its outer quotes. The rest is empty, or starts with the
// delimiter or a line ending. A quote that does not start its field is a character like any other.
func cutField(text string, delimiter byte) (field string, quoted bool, rest string, err error) {
	ends := func(b byte) bool { return b == delimiter || b == '\n' || b == '\r' }
	skipSpaces := func(i int) int {
		for i < len(text) && text[i] == ' ' && delimiter != ' ' {
			i++
		}
		return i
	}
	i := skipSpaces(0)
	if i == len(text) || text[i] != '"' {
		for i < len(text) && !ends(text[i]) {
			i++
		}
		return text[:i], false, text[i:], nil
	}
	for first := i + 1; ; i++ {
		n := strings.IndexByte(text[i+1:], '"')
		if n < 0 {
			return "", true, "", errOpenQuote
		}
		if i += 1 + n; strings.HasPrefix(text[i:], `""`) {
			continue
		}
		after := skipSpaces(i + 1)
		if after < len(text) && !ends(text[after]) {
			return "", true, "", errAfterQuote
		}
		return text[first:i], true, text[after:], nil
	}
}

// splitRow appends a row's fields to a slice.
func splitRow(fields []string, row string, delimiter byte) ([]string, error) {
	for {
		field, quoted, rest, err := cutField(row, delimiter)
		if err != nil {
			return fields, err
		}
		if quoted {
			field = strings.ReplaceAll(strings.ReplaceAll(field, `""`, `"`), "\r\n", "\n")
		}
		if fields = append(fields, field); rest == "" {
			return fields, nil
		}
		row = rest[1:]
	}
}
