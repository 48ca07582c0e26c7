package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
)

// The book run offers 40 lines a second at first, and 400 from riseAt on. Each word takes count a millisecond.
const (
	copies   = 3
	riseAt   = 10 * time.Second
	highRate = 400
)

// A bookRun is the word count over three copies of Newton's Opticks, on the default policy.
type bookRun struct {
	*topology
	book string
}

func startBookRun(t *testing.T, s *site) bookRun {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	must(t, err)
	book, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(root)), "src/testdata/Isaac.Newton-Opticks.txt"))
	must(t, err)
	must(t, os.Mkdir(s.path("books"), 0o755))
	for i := range copies {
		must(t, os.WriteFile(s.path("books", fmt.Sprint(i, ".txt")), book, 0o644))
	}
	top := s.submit("wordcount", "--component-parallelism", "count:1", "--",
		"--input", s.path("books"), "--output", s.path("counts"), "--rate", "40,10s=400", "--count-cost", "1ms")
	return bookRun{top, string(book)}
}

// awaitGrown waits until count has more instances, and a checkpoint has been taken with them.
func (b bookRun) awaitGrown() control.Status {
	b.t.Helper()
	grown := b.await("count to grow", func(s control.Status) bool { return s.Components["count"].Parallelism > 1 })
	return b.await("a checkpoint", func(s control.Status) bool { return s.Checkpoint > grown.Checkpoint })
}

// checkCounts checks that a word that occurs n times has exactly the lines 1 to n.
func (b bookRun) checkCounts() {
	b.t.Helper()
	occurs := map[string]int{}
	for word := range strings.FieldsSeq(b.book) {
		occurs[word] += copies
	}
	counts := map[string][]int{}
	for _, line := range publishedLines(b.t, b.path("counts")) {
		word, count, _ := strings.Cut(line, "\t")
		n, err := strconv.Atoi(count)
		if err != nil || occurs[word] == 0 {
			b.t.Fatalf("the output has the line %q", line)
		}
		counts[word] = append(counts[word], n)
	}
	for word, n := range occurs {
		want := make([]int, n)
		for i := range want {
			want[i] = i + 1
		}
		if got := slices.Sorted(slices.Values(counts[word])); !slices.Equal(got, want) {
			b.t.Fatalf("%q occurs %d times, and has %d lines: %.200s", word, n, len(got), fmt.Sprint(got))
		}
	}
}

// publishedLines reads the output of a topology that has finished, and so may have no unpublished files.
func publishedLines(t *testing.T, folder string) (lines []string) {
	t.Helper()
	files, err := os.ReadDir(folder)
	must(t, err)
	for _, file := range files {
		if filepath.Ext(file.Name()) != ".tsv" {
			t.Errorf("%s is left in the output folder", file.Name())
			continue
		}
		text, err := os.ReadFile(filepath.Join(folder, file.Name()))
		must(t, err)
		for line := range strings.Lines(string(text)) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

// checkMetrics compares a container's /metrics, and egret query, with what the workload is known to be.
func (b bookRun) checkMetrics(s control.Status) {
	b.t.Helper()
	host := hostOf(b.t, s, "count-0")
	labels := []string{"topology=" + b.Name, "task=count-0", fmt.Sprint("container=", host.ID), "node=" + host.Node}
	page := b.scrape(host)
	words, busy := page.sum("egret_tuples_in_total", labels...), page.sum("egret_busy_seconds_total", labels...)
	if each := busy / words; !(words > 1000 && each > 0.0009 && each < 0.002) {
		b.t.Errorf("/metrics says that count-0 was busy for %v s with %v words, which cost 1 ms each", busy, words)
	}

	read := b.query(`sum(egret_tuples_in_total{component="sentences"})`)
	offered := 40*riseAt.Seconds() + highRate*time.Since(b.record().Activated.Add(riseAt)).Seconds()
	if read < 40*riseAt.Seconds() || read > offered+copies {
		b.t.Errorf("egret query says that %v lines have been read, of %.0f that were offered", read, offered)
	}
	// The book's lines grow longer after its title pages, so the ratio depends on how evenly the copies have been read.
	least, most := b.wordsPerLine(int(read)/copies), b.wordsPerLine(int(read))
	perLine := b.query(`sum(rate(egret_tuples_out_total{component="split"}[1m]))
		/ sum(rate(egret_tuples_in_total{component="split"}[1m]))`)
	if !(perLine > 0.85*least && perLine < 1.15*most) {
		b.t.Errorf("egret query says that split makes %v words of a line, and the book has %v to %v", perLine, least, most)
	}
}

// wordsPerLine gives the mean of the book's first lines.
func (b bookRun) wordsPerLine(lines int) float64 {
	all := slices.Collect(strings.Lines(b.book))
	first := all[:min(lines, len(all))]
	return float64(len(strings.Fields(strings.Join(first, "")))) / float64(len(first))
}

func TestAutopilotSizesTheBookRunWithoutARestore(t *testing.T) {
	onBothClusters(t, func(t *testing.T, s *site) {
		b := startBookRun(t, s)
		rise := b.record().Activated.Add(riseAt)
		b.await("count to grow", func(s control.Status) bool { return s.Components["count"].Parallelism > 1 })
		took := time.Since(rise)
		if took < 0 || took > 15*time.Second {
			t.Errorf("count grew %v after the load rose, want within 15s", took)
		}
		b.checkMetrics(b.awaitGrown())

		end := b.awaitFinished()
		if end.Restores != 0 {
			t.Errorf("there were %d restores, the last for: %v", end.Restores, end.Failure)
		}
		scaleUps := slices.DeleteFunc(b.journal(), func(r healthmgr.Record) bool {
			return r.Diagnosis != healthmgr.UnderProvisioned || r.Action != healthmgr.Scale
		})
		if len(scaleUps) < 1 || len(scaleUps) > 3 {
			t.Errorf("there were %d scale-ups, want 1 to 3", len(scaleUps))
		}
		for _, r := range scaleUps {
			if r.Outcome != healthmgr.Helped {
				t.Errorf("the outcome of the scale-up to %v is %s: %s", r.Parallelism, r.Outcome, r.Measured)
			}
		}
		b.checkCounts()
		t.Logf("count grew %.1f s after the rise, and to %d in %d scale-ups",
			took.Seconds(), end.Components["count"].Parallelism, len(scaleUps))
	})
}

func TestBookRunIsExactAfterAContainerIsKilled(t *testing.T) {
	onBothClusters(t, func(t *testing.T, s *site) {
		b := startBookRun(t, s)
		b.signal(syscall.SIGKILL, hostOf(t, b.awaitGrown(), "count-0").PID)
		if end := b.awaitFinished(); end.Restores == 0 {
			t.Error("the kill caused no restore")
		}
		b.checkCounts()
	})
}
