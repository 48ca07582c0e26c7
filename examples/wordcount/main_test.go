package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

// count runs the topology over some files, and gives the lines of all that it leaves in its output folder, sorted.
func count(t *testing.T, rate workload.Rate, texts ...string) []string {
	t.Helper()
	o := options{input: t.TempDir(), output: t.TempDir(), rate: rate, checkpointInterval: time.Second}
	for i, text := range texts {
		if err := os.WriteFile(filepath.Join(o.input, string(rune('a'+i))), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if err := engine.Run(t.Context(), topology(o)); err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob(filepath.Join(o.output, "*"))
	var lines []string
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil || filepath.Ext(path) != ".tsv" {
			t.Fatalf("%s is not published output (%v)", path, err)
		}
		lines = slices.AppendSeq(lines, strings.Lines(string(data)))
	}
	slices.Sort(lines)
	return lines
}

func TestEachWordHasTheLinesFromOneToItsCount(t *testing.T) {
	got := count(t, nil, "\uFEFFto be\r\n\r\nor\u00a0not\u3000to\tbe", "", " to\n")
	want := []string{"be\t1\n", "be\t2\n", "not\t1\n", "or\t1\n", "to\t1\n", "to\t2\n", "to\t3\n"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNoLineIsReadBeforeItIsDue(t *testing.T) {
	start := time.Now()
	got := count(t, workload.Rate{{PerSecond: 100}}, strings.Repeat("a\n", 60), strings.Repeat("b\n", 30), "")
	if took := time.Since(start); len(got) != 90 || took < 880*time.Millisecond {
		t.Errorf("at 100 a second, 90 lines gave %d words in %v", len(got), took)
	}
}
