package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/internal/instance"
)

func add(t fataler, path, text string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	must(t, err)
	_, err = f.WriteString(text)
	must(t, errors.Join(err, f.Close()))
}

func backlog[T any](t fataler, s engine.Source[T, Position], split string, at *Position) int64 {
	t.Helper()
	b, err := s.(engine.Backlogger[Position]).Backlog(context.Background(), split, at)
	must(t, err)
	return b.Tuples
}

// followGrowth writes a file a few bytes at a time. At each step, there must be a backlog just if there is a record.
func followGrowth[T comparable](t *testing.T, source func(string, ...Option) engine.Source[T, Position], text string, want []T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		left := rapid.SampledFrom([]string{text, byteOrderMark + text, pack(text[:9]) + pack(text[9:])}).Draw(t, "content")
		path := write(t, dir, "in", "")
		s := source(dir, Follow())
		r := openAt(t, s, path, nil)
		var got yield[T]
		var at *Position
		for left != "" {
			n := min(len(left), rapid.IntRange(1, 25).Draw(t, "bytes"))
			add(t, path, left[:n])
			left = left[n:]
			for more := true; more; {
				if rapid.Bool().Draw(t, "restore") {
					r = openAt(t, s, path, at)
				}
				waiting := backlog(t, s, path, at)
				// A reader that had met the file's end before it grew may be idle once more.
				if more = got.step(t, r); !more {
					more = got.step(t, r)
				}
				if more != (waiting > 0) {
					t.Fatalf("a backlog of %d at %+v, and Next had a record: %v", waiting, at, more)
				}
				at = new(r.Position())
			}
		}
		if !slices.Equal(got.tuples, want) || got.bad != nil {
			t.Fatalf("got %v and the errors %q, want %v", got.tuples, got.bad, want)
		}
	})
}

func TestAFollowedFileGivesWholeRecordsAndAnExactBacklog(t *testing.T) {
	followGrowth(t, Lines, "one\r\n\ntwo\rthree\r\nhalf", []string{"one", "", "two", "three"})
	followGrowth(t, JSONLines[int], "\n12345\r\n \n678\n\n\n90", []int{12345, 678})
	followGrowth(t, CSV[pair], "\"key\";\"value\"\r\na;\"b\r\n\"\"c\"\"\"\r\n;\r\nd;e\nf;\"g\n", []pair{{"a", "b\n\"c\""}, {"d", "e"}})
}

func TestAFollowedFileMayOnlyGrow(t *testing.T) {
	for name, c := range map[string]struct {
		change func(path string) error
		want   string // in the error, if there must be one
	}{
		"deleted":   {os.Remove, ""},
		"truncated": {func(path string) error { return os.Truncate(path, 0) }, "cut short"},
		"replaced":  {func(path string) error { return os.WriteFile(path, []byte("uno\ndos\ntres\n"), 0o644) }, "replaced"},
		"extended by a rename": {func(path string) error {
			return os.Rename(write(t, t.TempDir(), "new", "one\ntwo\nhalf"), path)
		}, ""},
	} {
		path := write(t, t.TempDir(), "in", "one\ntwo\n")
		s := Lines(path, Follow())
		r := openAt(t, s, path, nil)
		for y := new(yield[string]); y.step(t, r); {
		}
		at := r.Position()
		must(t, c.change(path))
		for _, r := range []engine.Reader[string, Position]{r, openAt(t, s, path, &at)} {
			switch _, err := r.Next(nil); {
			case c.want != "" && errors.Is(err, engine.ErrPositionLost):
				wantError(t, err, path, c.want)
			case c.want != "" || !errors.Is(err, engine.ErrIdle) || backlog(t, s, path, new(r.Position())) != 0:
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestAFileDeletedWithRecordsUnreadIsLostButAMissingFolderIsNot(t *testing.T) {
	dir := t.TempDir()
	path := write(t, dir, "in", "one\ntwo\n")
	s := Lines(dir, Follow())
	r := openAt(t, s, path, nil)
	new(yield[string]).step(t, r)
	for _, gone := range []string{path, dir} {
		must(t, os.Remove(gone))
		for _, at := range []*Position{nil, new(r.Position())} {
			if _, err := s.Open(nil, path, at); err == nil || errors.Is(err, engine.ErrPositionLost) != (gone == path) {
				t.Errorf("without %s, at %v: got %v", gone, at, err)
			}
		}
	}
}

func TestReadersHoldNoDescriptors(t *testing.T) {
	dir := t.TempDir()
	count := func() int {
		entries, err := os.ReadDir("/dev/fd")
		must(t, err)
		return len(entries)
	}
	s, before := Lines(dir, Follow()), count()
	for i := range 50 {
		r := openAt(t, s, write(t, dir, fmt.Sprint(i), strings.Repeat("a\n", blockSize)), nil)
		defer r.Close()
		new(yield[string]).step(t, r)
	}
	if after := count(); after > before+5 {
		t.Errorf("%d descriptors were open, and now %d are", before, after)
	}
}

func TestTheLagOfAFollowedFileStartsWhenItsOldestUnreadLineWasWritten(t *testing.T) {
	path, now := write(t, t.TempDir(), "in", ""), time.Now()
	ctx := instance.WithActivation(t.Context(), func() time.Time { return now.Add(-time.Hour) })
	s := Lines(path, Follow())
	wantAge := func(at *Position, want time.Duration) {
		t.Helper()
		if got, err := s.(engine.Backlogger[Position]).Backlog(ctx, path, at); err != nil || got.Age.Truncate(time.Minute) != want {
			t.Errorf("got %+v, %v, want an age of %v", got, err, want)
		}
	}
	for _, ago := range []time.Duration{9 * time.Minute, 2 * time.Minute} {
		add(t, path, "line\n")
		must(t, os.Chtimes(path, now, now.Add(-ago-time.Second)))
		wantAge(nil, 9*time.Minute)
	}
	r := openAt(t, s, path, nil)
	new(yield[string]).step(t, r)
	wantAge(new(r.Position()), 2*time.Minute)
}

func TestATopologyFollowsAFolderThroughRescalesAndCrashes(t *testing.T) {
	dir := t.TempDir()
	out, letters := enginetest.NewSink[int](), enginetest.NewSink[engine.DeadLetter]()
	topology := engine.New("follow")
	topology.DeadLetters(letters)
	engine.AddSink(topology, "out", engine.AddSpout(topology, "in", JSONLines[int](dir, Follow())).Shuffle(), out)
	enginetest.Run(t, topology, func(r *enginetest.Rig) {
		a := write(r.T, dir, "a", "1\n2")
		r.Advance(5 * time.Second)
		write(r.T, dir, "b.gz", pack("3\nx\n4\n"))
		r.Advance(5 * time.Second)
		r.Rescale("in", 2)
		must(r.T, os.Remove(filepath.Join(dir, "b.gz")))
		add(r.T, a, "0\n")
		r.Crash()
		r.Advance(5 * time.Second)
		if got := slices.Sorted(slices.Values(out.Tuples())); !slices.Equal(got, []int{1, 3, 4, 20}) {
			r.T.Errorf("got %v", got)
		}
		if got := letters.Tuples(); len(got) != 1 || got[0].Tuple != "x" || !strings.Contains(got[0].Error, "b.gz:2: ") {
			r.T.Errorf("got the dead letters %+v", got)
		}
	})
}

func TestWholeFilesAreReadToTheirEndsAsTheyCome(t *testing.T) {
	dir := t.TempDir()
	out, topology := enginetest.NewSink[int](), engine.New("whole")
	engine.AddSink(topology, "out", engine.AddSpout(topology, "in", JSONLines[int](dir, FollowWhole())).Shuffle(), out)
	enginetest.Run(t, topology, func(r *enginetest.Rig) {
		a := write(r.T, dir, "a", "1\n2")
		r.Advance(15 * time.Second)
		must(r.T, os.Remove(a))
		r.Crash()
		write(r.T, dir, "b.gz", pack("3\n4"))
		r.Advance(15 * time.Second)
		if got := slices.Sorted(slices.Values(out.Tuples())); !slices.Equal(got, []int{1, 2, 3, 4}) {
			r.T.Errorf("got %v", got)
		}
	})
}
