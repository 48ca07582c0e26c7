package cli

import (
	"context"
	"os"
	"strings"
	"unicode"

	"golang.org/x/term"
	eastasian "golang.org/x/text/width"
)

// A style is the parameter of the terminal's command that sets it.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	magenta style = "35"
	cyan    style = "36"
)

// A line is a row of a screen. Its pieces hold only text that a terminal prints as it is.
type line []piece

type piece struct {
	style style
	text  string
}

func styled(s style, text string) line { return line{{s, oneLine(text)}} }

func (l line) add(s style, text string) line { return l.join(styled(s, text)) }

func (l line) join(other line) line { return append(l[:len(l):len(l)], other...) }

func (l line) width() (n int) {
	for _, p := range l {
		for _, r := range p.text {
			n += cellsOf(r)
		}
	}
	return n
}

// cellsOf gives the columns that a terminal gives a character. A row that is measured short wraps, and moves all below it.
func cellsOf(r rune) int {
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := eastasian.LookupRune(r).Kind(); kind == eastasian.EastAsianWide || kind == eastasian.EastAsianFullwidth {
		return 2
	}
	return 1
}

// fit pads a line to a width, or cuts it there.
func (l line) fit(width int) line {
	if spare := width - l.width(); spare >= 0 {
		return l.add(plain, strings.Repeat(" ", spare))
	}
	if width < 1 {
		return nil
	}
	var cut line
	for _, p := range l {
		for i, r := range p.text {
			if cellsOf(r) >= width { // which is 2 if half of a wide character would have fitted
				return cut.add(p.style, p.text[:i]+"…"+strings.Repeat(" ", width-1))
			}
			width -= cellsOf(r)
		}
		cut = append(cut, p)
	}
	return cut
}

// spread puts one line at the left of a width and another at its right.
func spread(left, right line, width int) line { return left.fit(width - right.width()).join(right) }

// wrap breaks text into indented lines, at a separator.
func wrap(s style, indent, text, separator string, width int) []line {
	var lines []line
	for word := range strings.SplitSeq(text, separator) {
		next := styled(s, separator+word)
		if last := len(lines) - 1; last >= 0 && lines[last].width()+next.width() <= width {
			lines[last] = lines[last].join(next)
		} else if word != "" {
			lines = append(lines, styled(s, indent+word))
		}
	}
	return lines
}

func (l line) encode(color bool) string {
	var text strings.Builder
	for _, p := range l {
		if color && p.style != plain {
			text.WriteString("\x1b[" + string(p.style) + "m" + p.text + "\x1b[m")
		} else {
			text.WriteString(p.text)
		}
	}
	return strings.TrimRight(text.String(), " ")
}

// A screen is the whole of a terminal, borrowed until close puts back what it showed.
type screen struct {
	console *console
	fd      int
}

// openScreen gives nil if standard output is not a terminal that can be drawn on.
func openScreen(c *console) *screen {
	f, ok := c.stdout.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return nil
	}
	if width, _, err := term.GetSize(int(f.Fd())); err != nil || width == 0 {
		return nil
	}
	c.write("\x1b[?1049h\x1b[?25l") // the alternate screen, with no cursor
	return &screen{c, int(f.Fd())}
}

// draw replaces the screen's content with what render gives for its present size.
func (s *screen) draw(render func(width, height int) []line) {
	width, height, err := term.GetSize(s.fd)
	if err != nil {
		return // it has hung up, and the signal for that is on its way
	}
	// Each row is written over and then cleared to its end, which does not flicker. That takes a spare column.
	var rows []string
	for _, l := range render(width-1, height) {
		rows = append(rows, l.encode(s.console.color)+"\x1b[K")
	}
	s.console.write("\x1b[H" + strings.Join(rows, "\r\n") + "\x1b[J")
}

func (s *screen) close() { s.console.write("\x1b[?25h\x1b[?1049l") }

// untilQuitKey gives a context that q or Ctrl-C ends, and a function that gives the keyboard back. Meanwhile no key
// is echoed. Its reader lasts until one of those keys or the end of the process, since a terminal's read cannot be
// interrupted.
func untilQuitKey(ctx context.Context) (context.Context, func()) {
	const ctrlC = 3
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return ctx, func() {} // there is no keyboard, and a signal ends it as usual
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		defer cancel()
		for key := make([]byte, 1); key[0] != 'q' && key[0] != ctrlC; {
			if _, err := os.Stdin.Read(key); err != nil {
				return
			}
		}
	}()
	return ctx, func() { _ = term.Restore(fd, before) } // which fails only if the terminal has hung up
}
