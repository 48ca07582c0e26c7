// Command testreport turns the output of `go test -json` into that of plain `go test`, and adds what that leaves
// out: which tests were skipped, and why.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

func main() {
	forbidSkips := flag.Bool("forbid-skips", false, "fail if a test was skipped")
	flag.Parse()
	if err := report(os.Stdin, os.Stdout, *forbidSkips); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type event struct {
	Action, Package, Test, Output string
}

// A reporter holds back a test's output until it knows how the test ended.
type reporter struct {
	out     io.Writer
	held    map[string][]event // by package
	skipped []string
	failed  bool
}

func report(in io.Reader, out io.Writer, forbidSkips bool) error {
	r := reporter{out: out, held: map[string][]event{}}
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 16<<20)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			fmt.Fprintln(out, lines.Text())
			continue
		}
		r.handle(e)
	}
	for name := range r.held { // go test was interrupted
		r.handle(event{Action: "fail", Package: name})
	}
	if len(r.skipped) > 0 {
		fmt.Fprintf(out, "\nSkipped tests:\n%s", strings.Join(r.skipped, ""))
	}
	switch {
	case lines.Err() != nil:
		return lines.Err()
	case r.failed:
		return errors.New("tests failed")
	case forbidSkips && len(r.skipped) > 0:
		return errors.New("with CI=true, a skipped test is a failure")
	}
	return nil
}

func (r *reporter) handle(e event) {
	switch e.Action {
	case "build-output":
		fmt.Fprint(r.out, e.Output)
	case "output":
		if !isProgress(e.Output) {
			r.held[e.Package] = append(r.held[e.Package], e)
		}
	case "pass", "skip", "fail":
		r.failed = r.failed || e.Action == "fail"
		if e.Test == "" {
			r.endPackage(e)
		} else {
			r.endTest(e)
		}
	}
}

func isProgress(line string) bool {
	return line == "PASS\n" || slices.ContainsFunc([]string{"=== RUN", "=== PAUSE", "=== CONT", "=== NAME"},
		func(prefix string) bool { return strings.HasPrefix(line, prefix) })
}

func (r *reporter) endTest(end event) {
	var verdict, log strings.Builder
	r.held[end.Package] = slices.DeleteFunc(r.held[end.Package], func(e event) bool {
		if e.Test != end.Test {
			return false
		}
		if strings.HasPrefix(strings.TrimSpace(e.Output), "--- ") && strings.Contains(e.Output, ": "+end.Test+" (") {
			verdict.WriteString(e.Output)
		} else {
			log.WriteString(e.Output)
		}
		return true
	})
	switch end.Action {
	case "fail":
		fmt.Fprint(r.out, verdict.String(), log.String())
	case "skip":
		r.skipped = append(r.skipped, fmt.Sprintf("  %s %s\n%s", end.Package, end.Test, log.String()))
	}
}

// endPackage prints the package's line. After a failure it also prints what tests that never ended had written.
func (r *reporter) endPackage(end event) {
	held := r.held[end.Package]
	if end.Action != "fail" {
		held = held[max(0, len(held)-1):]
	}
	for _, e := range held {
		fmt.Fprint(r.out, e.Output)
	}
	delete(r.held, end.Package)
}
