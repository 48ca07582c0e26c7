package workload

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/scheduler"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, text string) (r Rate) {
	t.Helper()
	must(t, r.Set(text))
	return r
}

func TestRateOffersItsStepsInTurn(t *testing.T) {
	r := parse(t, "50, 20s=400,1m=0.5")
	for seconds, want := range map[int]float64{0: 0, 10: 500, 20: 1000, 30: 5000, 62: 17_001} {
		at := time.Duration(seconds) * time.Second
		if got := r.Offered(at); got != want || r.timeOf(want) != at {
			t.Errorf("within %v: %v lines, want %v, which are due at %v", at, got, want, r.timeOf(want))
		}
	}
	if got := r.String(); got != "50,20s=400,1m0s=0.5" {
		t.Errorf("printed as %q", got)
	}
	if r := parse(t, "0"); len(r) != 0 || r.Opens() {
		t.Errorf("0 gave %v, want no limit", r)
	}
	if r := parse(t, "5,2s=0"); !r.Opens() || !math.IsInf(r.Offered(2*time.Second), 1) || r.timeOf(99) != 2*time.Second {
		t.Errorf("%v does not offer everything at 2s", r)
	}
}

func TestABadRateSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		"":            `"" is not a number`,
		"-1":          `"-1" is not a number`,
		"NaN":         `"NaN" is not a number`,
		"1,000":       "such as 50,20s=400",
		"5s=10":       "such as 50,20s=400",
		"1,20=5":      `"20" is not a time`,
		"1,9s=2,3s=4": "3s must be later",
		"0,5s=10":     "no step can follow",
	} {
		if err := new(Rate).Set(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got the error %v, want one with %q", text, err, want)
		}
	}
}

// backlog gives a paced source's whole backlog at a time, with nothing read.
func backlog[P any](t *testing.T, source engine.Source[string, P], elapsed time.Duration) (lines int64) {
	t.Helper()
	splits, _, err := source.Splits(t.Context())
	must(t, err)
	for _, split := range splits {
		table, _, err := source.(paced[P]).locate(t.Context(), split, nil)
		must(t, err)
		lines += table.backlog(0, elapsed).Tuples
	}
	return lines
}

func TestTheRateHoldsOverFilesOfUnlikeLengthsUntilAllEnd(t *testing.T) {
	dir := t.TempDir()
	for name, lines := range map[string]int{"long": 900, "short": 100, "empty": 0} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.Repeat("a\n", lines)), 0o644))
	}
	source := Files(dir, parse(t, "10,10s=100"))
	for at, want := range map[int]int64{5: 50, 11: 200, 18: 900} {
		if got := backlog(t, source, time.Duration(at)*time.Second); got < want-1 || got > want+1 {
			t.Errorf("after %d s, %d lines are due, want %d", at, got, want)
		}
	}
	if got := backlog(t, source, time.Hour); got != 1000 {
		t.Errorf("in the end %d lines are due, of 1000", got)
	}
}

func TestBacklogIsTheLinesDueAndTheAgeOfTheOldest(t *testing.T) {
	source := Sentences(10, 1001, parse(t, "4,10s=40"))
	if got := backlog(t, source, 12010*time.Millisecond); got != 121 {
		t.Errorf("%d sentences are due, want those numbered 0 to 120", got)
	}
	table, _, err := source.(paced[int64]).locate(t.Context(), "1", nil)
	must(t, err)
	for read, want := range map[int64]engine.Backlog{
		2: {Tuples: 28, Age: 9750 * time.Millisecond}, 29: {Tuples: 1, Age: 75 * time.Millisecond}, 30: {},
	} {
		got := table.backlog(read, 12*time.Second)
		if got.Age = got.Age.Round(time.Microsecond); got != want {
			t.Errorf("with %d read: got %+v, want %+v", read, got, want)
		}
	}
	if got := backlog(t, source, time.Hour); got != 1001 {
		t.Errorf("in the end %d sentences are due, of 1001", got)
	}
	if _, tells := Sentences(10, Endless, nil).(engine.Backlogger[int64]); tells {
		t.Error("unlimited sentences claim to know their backlog")
	}
}

func TestSplitsTakeTheTextInTurnFromAnyPosition(t *testing.T) {
	text := Text(100_000)
	// splitmix64 from seed 1 starts 10451216379200822465, 13757245211066428519.
	if !strings.HasPrefix(text[0], "w22465 w28519 ") || len(strings.Fields(text[0])) != WordsPerSentence {
		t.Errorf("the first sentence is %q", text[0])
	}
	total := 2*len(text) + 3
	source := Sentences(100_000, int64(total), nil)
	r, err := source.Open(nil, "2", new(int64(5)))
	must(t, err)
	for i := 2 + 5*sentenceSplits; i < total; i += sentenceSplits {
		if got, err := r.Next(nil); err != nil || got != text[i%len(text)] {
			t.Fatalf("sentence %d is %q, %v, want %q", i, got, err, text[i%len(text)])
		}
	}
	if _, err := r.Next(nil); !errors.Is(err, io.EOF) {
		t.Errorf("after the last sentence: %v", err)
	}
	r, err = source.Open(nil, "0", nil)
	must(t, err)
	if n := testing.AllocsPerRun(100, func() { _, _ = r.Next(nil) }); n > 0 {
		t.Errorf("%v allocations a sentence", n)
	}
}

func TestOnlyTheNamedHostIsSlowedAndOnlyWhileItsFileIsThere(t *testing.T) {
	dir := t.TempDir()
	t.Setenv(scheduler.EnvNode, "n2")
	synctest.Test(t, func(t *testing.T) {
		s := newSleeper(time.Second, dir)
		wantSleep := func(want time.Duration) {
			t.Helper()
			start := time.Now()
			if err := s.sleep(t.Context()); err != nil || time.Since(start) != want {
				t.Errorf("slept for %v with the error %v, want %v", time.Since(start), err, want)
			}
		}
		must(t, os.WriteFile(filepath.Join(dir, "n1"), []byte("9"), 0o644))
		wantSleep(time.Second)
		must(t, os.WriteFile(filepath.Join(dir, "n2"), []byte("4\n"), 0o644))
		wantSleep(4 * time.Second)
		must(t, os.WriteFile(filepath.Join(dir, "n2"), []byte("slow"), 0o644))
		if err := s.sleep(t.Context()); err == nil || !strings.Contains(err.Error(), `n2 holds "slow"`) {
			t.Errorf("a bad factor gave the error %v", err)
		}
		must(t, os.Remove(filepath.Join(dir, "n2")))
		wantSleep(time.Second)
	})
}

func TestASleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if err := newSleeper(time.Hour, "").sleep(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
