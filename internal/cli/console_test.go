package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func testConsole() (c *console, stdout, stderr *strings.Builder) {
	stdout, stderr = new(strings.Builder), new(strings.Builder)
	return &console{stdout: stdout, stderr: stderr, began: time.Now()}, stdout, stderr
}

func TestCleanKeepsTextAndStripsWhatATerminalActsOn(t *testing.T) {
	for text, want := range map[string]string{
		"größe → 4\tok\n":               "größe → 4\tok\n",
		"\x1b[1;31mred\x1b[0m":          "red",
		"\u009b2Jcleared":               "cleared",
		"\x1b]0;title\aafter":           "after",
		"\x1b]8;;http://x\x1b\\link":    "link",
		"\x1b]0;never ended\nnext line": "]0;never ended\nnext line",
		"over\rwritten\b\a\x00":         "overwritten",
		"\u202edesrever":                "desrever",
		"raw \x9b byte":                 "raw \ufffd byte",
	} {
		if got := clean(text); got != want {
			t.Errorf("clean(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestJSONKeepsControlCharactersAsEscapes(t *testing.T) {
	const text = "\x1b[2J \u009b \x7f \u202e <b>"
	c, stdout, _ := testConsole()
	if err := c.json(text); err != nil {
		t.Fatal(err)
	}
	var decoded string
	if err := json.Unmarshal([]byte(stdout.String()), &decoded); err != nil || decoded != text {
		t.Errorf("%q decodes to %q, %v", stdout, decoded, err)
	}
	if strings.ContainsFunc(stdout.String(), unsafe) {
		t.Errorf("%q holds a raw control character", stdout)
	}
}

func TestACellCannotAddRowsOrColumns(t *testing.T) {
	c, stdout, _ := testConsole()
	c.table([][]string{{"A", "B"}, {"x\ty\nz", "\x1b[31m1"}})
	if want := "A      B\nx y z  1\n"; stdout.String() != want {
		t.Errorf("got %q, want %q", stdout, want)
	}
}

func TestProgressShowsOnlyOnATerminalAndIsErased(t *testing.T) {
	c, _, stderr := testConsole()
	c.progress("waiting for a master")
	if stderr.Len() > 0 {
		t.Errorf("without a terminal it printed %q", stderr)
	}
	c.width, c.began = 17, time.Now().Add(-time.Hour)
	c.progress("waiting for a master")
	c.notef("done")
	if want := "[1h] waiting for\r\x1b[Kdone\n"; stderr.String() != want {
		t.Errorf("got %q, want %q", stderr, want)
	}
}

func TestSpanHasAtMostTwoUnits(t *testing.T) {
	for d, want := range map[time.Duration]string{
		-time.Second:                   "0s",
		250400 * time.Microsecond:      "250ms",
		4520 * time.Millisecond:        "4.5s",
		10 * time.Minute:               "10m",
		2*time.Hour + 90*time.Second:   "2h2m",
		76*time.Hour + 10*time.Minute:  "3d4h",
		time.Hour - 1*time.Millisecond: "60m",
	} {
		if got := span(d); got != want {
			t.Errorf("span(%v) = %q, want %q", d, got, want)
		}
	}
}
