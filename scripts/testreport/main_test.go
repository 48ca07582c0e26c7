package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// events runs go test on a package whose only test has the given body.
func events(t *testing.T, body string) []byte {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod":    "module sample\n",
		"a_test.go": "package sample\nimport \"testing\"\nfunc TestIt(t *testing.T) {" + body + "}\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("go", "test", "-json", "-vet=off")
	cmd.Dir = dir
	out, err := cmd.Output()
	if len(out) == 0 {
		t.Fatal(err)
	}
	return out
}

func TestReportShowsWhatMattersAndFailsWhenItShould(t *testing.T) {
	for name, c := range map[string]struct {
		body, want       string
		fails, failsInCI bool
	}{
		"pass":    {`t.Log("noise")`, "ok  \tsample", false, false},
		"skip":    {`t.Run("sub", func(t *testing.T) { t.Skip("why") })`, "TestIt/sub\n    a_test.go:3: why", false, true},
		"failure": {`t.Error("wrong")`, "s)\n    a_test.go:3: wrong\nFAIL", true, true},
		"crash":   {`go panic("boom"); select {}`, "panic: boom", true, true},
		"build":   {`missing()`, "undefined: missing", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			in := events(t, c.body)
			for inCI, fails := range map[bool]bool{false: c.fails, true: c.failsInCI} {
				var out strings.Builder
				err := report(bytes.NewReader(in), &out, inCI)
				if got := out.String(); (err != nil) != fails || !strings.Contains(got, c.want) ||
					strings.Contains(got, "noise") || strings.Contains(got, "=== RUN") {
					t.Errorf("in CI %v: got %v and:\n%s", inCI, err, got)
				}
			}
		})
	}
}
