// Package promise owns the check that what a release has offered is still there. Each kind of promise is a file in the
// module's folder promises, with a line for each thing that users may rely on.
package promise

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Recording reports whether `make promises` is running, which writes down what is new.
func Recording() bool { return os.Getenv("EGRET_RECORD_PROMISES") == "1" }

// Hold fails the test if a line of the file is not among those offered, or one that is offered is not in the file.
// Recording adds lines, and never removes one.
func Hold(t testing.TB, file string, offered []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range without(promised, offered) {
		t.Errorf("this is promised, and has gone or changed: %s", line)
	}
	added := without(offered, promised)
	if len(added) == 0 {
		return
	}
	if !Recording() {
		t.Errorf("these are new; if they are to be promised for good, run make promises:\n%s", strings.Join(added, "\n"))
		return
	}
	all := slices.Compact(slices.Sorted(slices.Values(append(promised, added...))))
	if err := os.WriteFile(file, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
