package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"
)

// A console is where commands print: results to standard output, and notes and progress to standard error.
// It strips terminal escapes from all text, since much of that comes from topologies.
type console struct {
	stdout, stderr io.Writer
	color          bool // standard output is a terminal that is meant to show it
	width          int  // of the terminal on standard error; 0 if there is none

	mu       sync.Mutex
	began    time.Time
	showing  bool  // a line of progress is on the screen
	writeErr error // the first, on standard output
}

func newConsole(stdout, stderr *os.File) *console {
	c := &console{stdout: stdout, stderr: stderr, began: time.Now()}
	if os.Getenv("TERM") != "dumb" {
		c.color = term.IsTerminal(int(stdout.Fd())) && os.Getenv("NO_COLOR") == ""
		c.width, _, _ = term.GetSize(int(stderr.Fd()))
	}
	return c
}

// printf prints a line of the result.
func (c *console) printf(format string, args ...any) {
	c.write(clean(fmt.Sprintf(format, args...)) + "\n")
}

// write prints text as it is.
func (c *console) write(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseProgress()
	if _, err := io.WriteString(c.stdout, text); c.writeErr == nil {
		c.writeErr = err
	}
}

// err reports whether some of the result was lost, as on a full disk.
func (c *console) err() error {
	if c.writeErr != nil {
		return failure{c.writeErr}
	}
	return nil
}

// notef prints a line that is not part of the result.
func (c *console) notef(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseProgress()
	fmt.Fprintln(c.stderr, clean(fmt.Sprintf(format, args...)))
}

// progress shows on a terminal what a command is doing, until something else is printed or doing is empty.
func (c *console) progress(doing string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.eraseProgress()
	if c.width > 0 && doing != "" {
		line := []rune(fmt.Sprintf("[%s] %s", span(time.Since(c.began).Truncate(time.Second)), oneLine(doing)))
		fmt.Fprint(c.stderr, string(line[:min(len(line), c.width-1)]))
		c.showing = true
	}
}

func (c *console) eraseProgress() {
	if c.showing {
		fmt.Fprint(c.stderr, "\r\x1b[K")
		c.showing = false
	}
}

// json prints a value. What a terminal might act on is escaped rather than stripped, so that no data is lost.
func (c *console) json(value any) error { return c.indentedJSON(value, "  ") }

// indentedJSON is json with a given indent. Without one, the value takes one line.
func (c *console) indentedJSON(value any, indent string) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	var escaped strings.Builder
	for _, r := range encoded.String() {
		if unsafe(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	c.write(escaped.String())
	return nil
}

// table prints rows in columns. The first row is the heading.
func (c *console) table(rows [][]string) { c.write(strings.Join(align(rows), "\n") + "\n") }

// align gives one clean line for each row.
func align(rows [][]string) []string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(columns, oneLine(cell), "\t")
		}
		fmt.Fprintln(columns)
	}
	_ = columns.Flush() // a Builder never fails
	var lines []string
	for line := range strings.Lines(text.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}

// escapeSequence matches a control sequence, or a command string such as a window's title.
var escapeSequence = regexp.MustCompile("(\x1b\\[|\u009b)[0-?]*[ -/]*[@-~]|\x1b[\\]PX^_][^\a\x1b\n]*(\a|\x1b\\\\)")

// clean strips from text whatever a terminal would act on, other than newlines and tabs.
func clean(text string) string {
	text = strings.ToValidUTF8(text, "\ufffd")
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	return strings.Map(func(r rune) rune {
		if unsafe(r) {
			return -1
		}
		return r
	}, escapeSequence.ReplaceAllString(text, ""))
}

func unsafe(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || unicode.Is(unicode.Bidi_Control, r)
}

func oneLine(text string) string {
	return strings.NewReplacer("\n", " ", "\t", " ").Replace(clean(text))
}
