package scenario

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

const mostTraceMiB = 64

// A Trace is a rate that was recorded.
type Trace struct {
	File  string        `yaml:"file"`
	Step  time.Duration `yaml:"step"`
	Scale float64       `yaml:"scale"`
	Rows  []float64     // not scaled
}

// SetDefaults is for package yamlfile.
func (t *Trace) SetDefaults() { t.Scale = 1 }

// At reads the trace linearly. Its first row is at the start of the run, and its last lasts to the end.
func (t *Trace) At(at time.Duration) float64 {
	row := int(at / t.Step)
	if row >= len(t.Rows)-1 {
		return t.Scale * t.Rows[len(t.Rows)-1]
	}
	return t.Scale * (t.Rows[row] + (t.Rows[row+1]-t.Rows[row])*float64(at%t.Step)/float64(t.Step))
}

// A row is a line of a trace that is not blank, without its empty cells at the end.
type row struct {
	line  int
	cells []string
}

// value is the last cell, without the spaces and apostrophes that group digits.
func (r row) value() string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || c == '\'' || c == '’' {
			return -1
		}
		return c
	}, r.cells[len(r.cells)-1])
}

func (r row) isNumeric() bool {
	v := r.value()
	return strings.ContainsAny(v, "0123456789") && strings.Trim(v, "0123456789.,+-eE") == "" && !strings.Contains(v[1:], "-0") ||
		isFloat(v)
}

func isFloat(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

// parseTrace reads the last column of a CSV file, however a spreadsheet has saved it.
func parseTrace(file, text string) ([]float64, error) {
	separator := findSeparator(text)
	rows, err := splitRows(text, separator)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	header, rows := cutHeader(rows)
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s: no row ends in a number; put the rate in the last column", file)
	}
	fail := func(r row, format string, args ...any) ([]float64, error) {
		return nil, fmt.Errorf("%s:%d: %s", file, r.line, fmt.Sprintf(format, args...))
	}
	if separator == ',' && header == nil && mayBeDecimals(rows) {
		return fail(rows[0], "%q may be two columns or a number with a decimal comma; add a header row, or use a decimal point",
			strings.Join(rows[0].cells, ","))
	}
	mark, doubtful := findDecimalMark(rows, separator)
	if doubtful != nil {
		return fail(*doubtful, "%q may have a decimal mark or a thousands separator; save the file without thousands "+
			"separators, or with other than three decimals", doubtful.value())
	}
	width := len(rows[0].cells)
	if header != nil && len(header.cells) > 1 {
		width = len(header.cells)
	}
	values := make([]float64, len(rows))
	for i, r := range rows {
		label := strings.ToLower(r.cells[0])
		x, ok := parseNumber(r.value(), mark)
		switch {
		case strings.Contains(label, "total") || strings.HasPrefix(label, "sum"):
			return fail(r, "%.40q looks like a total, and not like a step of the trace; remove the row", r.cells[0])
		case len(r.cells) != width:
			return fail(r, "the row ends in column %d, and the rate is in column %d; give each row one number there",
				len(r.cells), width)
		case !ok:
			return fail(r, "%.40q is not a rate; give a number from 0", r.cells[width-1])
		}
		values[i] = x
	}
	return values, nil
}

// findSeparator takes the first that most lines have. A comma comes last, since it may be part of a number, and
// separates nothing in a file whose header is a single name.
func findSeparator(text string) rune {
	lines := strings.FieldsFunc(text[:min(len(text), 1<<16)], func(c rune) bool { return c == '\n' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.ContainsAny(line, "0123456789") })
	for _, separator := range "\t;|" {
		n := 0
		for _, line := range lines {
			n += min(strings.Count(line, string(separator)), 1)
		}
		if 2*n > len(lines) {
			return separator
		}
	}
	rows, _ := splitRows(text[:min(len(text), 1<<16)], ',')
	if header, rows := cutHeader(rows); header != nil && len(header.cells) == 1 && mayBeDecimals(rows) {
		return ';'
	}
	return ','
}

func splitRows(text string, separator rune) (rows []row, err error) {
	in := csv.NewReader(strings.NewReader(text))
	in.Comma, in.FieldsPerRecord, in.LazyQuotes, in.TrimLeadingSpace = separator, -1, true, separator != '\t'
	for {
		cells, err := in.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > 0 && !strings.HasPrefix(cells[0], "# ") {
			line, _ := in.FieldPos(0)
			rows = append(rows, row{line, cells})
		}
	}
}

// cutHeader drops titles, and parts the header, if there is one, from the rows below it.
func cutHeader(rows []row) (header *row, data []row) {
	first := slices.IndexFunc(rows, row.isNumeric)
	if first < 0 {
		return nil, nil
	}
	for first > 0 && rows[first-1].isDamagedStep(len(rows[first].cells), first > 1) {
		first--
	}
	if first > 0 {
		header = &rows[first-1]
	}
	return header, rows[first:]
}

// isDamagedStep tells a row without a usable rate from a header. To drop it as one would shift the whole trace.
func (r row) isDamagedStep(columns int, belowText bool) bool {
	startsWithDigit := func(text string) bool { return strings.IndexFunc(text, unicode.IsDigit) == 0 }
	if columns > 1 {
		return startsWithDigit(r.cells[0])
	}
	words := strings.Fields(strings.ToLower(r.cells[len(r.cells)-1]))
	last := words[len(words)-1]
	return belowText && (startsWithDigit(last) || last[0] == '#' || slices.Contains([]string{"n/a", "na", "null", "-"}, last))
}

// mayBeDecimals reports whether rows that were split at commas could as well be single numbers. They cannot if the
// first column counts up evenly, as times and row numbers do.
func mayBeDecimals(rows []row) bool {
	var firsts []int
	split := false
	for _, r := range rows {
		first, err := strconv.Atoi(r.cells[0])
		if err != nil || len(r.cells) > 2 || strings.Trim(r.cells[len(r.cells)-1], "0123456789") != "" {
			return false
		}
		firsts, split = append(firsts, first), split || len(r.cells) == 2
	}
	for i := 1; i < len(firsts); i++ {
		if step := firsts[i] - firsts[i-1]; step <= 0 || step != firsts[1]-firsts[0] {
			return split
		}
	}
	return false
}

// findDecimalMark goes by the first value that can be read in only one way. If there is none, doubtful is a row
// whose value depends on it.
func findDecimalMark(rows []row, separator rune) (mark string, doubtful *row) {
	eitherWay := regexp.MustCompile(`^\+?[1-9]\d{0,2}[.,]\d{3}$`)
	for i, r := range rows {
		v := r.value()
		last := strings.LastIndexAny(v, ".,")
		switch {
		case last < 0 || !r.isNumeric():
		case eitherWay.MatchString(v):
			// Where commas separate columns, a point is a decimal point.
			if doubtful == nil && (separator != ',' || v[last] == ',') {
				doubtful = &rows[i]
			}
		case strings.Count(v, v[last:last+1]) > 1:
			return otherMark(v[last : last+1]), nil
		default:
			return v[last : last+1], nil
		}
	}
	return ".", doubtful
}

func otherMark(mark string) string { return strings.Replace(".,", mark, "", 1) }

func parseNumber(text, mark string) (float64, bool) {
	whole, fraction, found := strings.Cut(text, mark)
	groups := strings.Split(whole, otherMark(mark))
	if len(groups) > 1 && len(groups[len(groups)-1]) != 3 {
		return 0, false
	}
	if text = strings.Join(groups, ""); found {
		text += "." + fraction
	}
	x, err := strconv.ParseFloat(text, 64)
	return x, err == nil && x >= 0 && x <= mostRate
}
