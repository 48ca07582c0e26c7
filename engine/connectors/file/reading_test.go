package file

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/internal/instance"
)

func pack(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

// A yield is what a source has given.
type yield[T any] struct {
	tuples []T
	bad    []string // the errors
}

// step calls Next once, and reports whether there was a record.
func (y *yield[T]) step(t fataler, r engine.Reader[T, Position]) bool {
	t.Helper()
	tuple, err := r.Next(nil)
	if bad, ok := errors.AsType[*instance.BadRecord](err); ok {
		y.bad = append(y.bad, bad.Err.Error())
		return true
	}
	if errors.Is(err, io.EOF) || errors.Is(err, engine.ErrIdle) {
		return false
	}
	must(t, err)
	y.tuples = append(y.tuples, tuple)
	return true
}

func openAt[T any](t fataler, s engine.Source[T, Position], split string, at *Position) engine.Reader[T, Position] {
	t.Helper()
	r, err := s.Open(nil, split, at)
	must(t, err)
	return r
}

// readAll reads each split, and restores its reader from its position after every so many records.
func readAll[T any](t fataler, s engine.Source[T, Position], every int) (y yield[T]) {
	t.Helper()
	splits, _, err := s.Splits(context.Background())
	must(t, err)
	for _, split := range splits {
		for r, n := openAt(t, s, split, nil), 1; y.step(t, r); n++ {
			if n%every == 0 {
				r = openAt(t, s, split, new(r.Position()))
			}
		}
	}
	return y
}

func TestEachLineIsInOneSplitHoweverTheFileIsCutOrPacked(t *testing.T) {
	dir := t.TempDir()
	piece := rapid.SampledFrom([]string{"\n", "\r", "\r\n", "a", strings.Repeat("x", 1021), strings.Repeat("y", 1023),
		strings.Repeat("z", 3000)})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 1, 16).Draw(t, "pieces"), "")
		want := strings.Split(strings.TrimSuffix(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n"), "\n")
		text = rapid.SampledFrom([]string{"", byteOrderMark}).Draw(t, "mark") + text
		if at := rapid.IntRange(-len(text), len(text)).Draw(t, "second gzip member"); at > len(text)/2 {
			text = pack(text[:at]) + pack(text[at:])
		}
		s := Lines(write(t, dir, "in", text), SplitSize(rapid.Int64Range(1024, 1027).Draw(t, "size")))
		if got := readAll(t, s, rapid.IntRange(1, 4).Draw(t, "every")).tuples; !slices.Equal(got, want) {
			t.Fatalf("got %.20q, want %.20q", got, want)
		}
	})
}

func TestSplitsKeepTheirNamesWhenAFileGrowsAndGzipIsNotCut(t *testing.T) {
	dir := t.TempDir()
	var numbers strings.Builder
	for i := range 5000 {
		fmt.Fprintln(&numbers, i*i)
	}
	packed := write(t, dir, "a", pack(numbers.String()))
	write(t, dir, "ignored.tmp", "x")
	for size, later := range map[int][]string{1024: nil, 2049: {"1024-2048", "2048-3072"}} {
		want := []string{packed, write(t, dir, "b", numbers.String()[:size])}
		for _, span := range later {
			want = append(want, want[1]+"//bytes="+span)
		}
		if got, _, err := Lines(dir, SplitSize(1024), Match("?")).Splits(t.Context()); err != nil || !slices.Equal(got, want) {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
	}
}

func TestAnotherSplitSizeIsRefused(t *testing.T) {
	path := write(t, t.TempDir(), "in", strings.Repeat("line\n", 1000))
	at := openAt(t, Lines(path, SplitSize(1024)), path, nil).Position()
	for split, at := range map[string]*Position{path: &at, path + "//bytes=1024-2048": nil} {
		_, err := Lines(path, SplitSize(2048)).Open(nil, split, at)
		wantError(t, err, path, "put SplitSize")
	}
}

func TestABadLineOfJSONHasItsTrueNumberInEverySplit(t *testing.T) {
	type event struct{ N int }
	var text strings.Builder
	var want []event
	var bad []int
	for line := 1; line <= 2000; line++ {
		switch {
		case line%97 == 0:
			text.WriteString([]string{`{"n":`, `null`, `{"n":"x"}`}[line%3])
			bad = append(bad, line)
		case line%10 != 0:
			fmt.Fprintf(&text, `{"n":%d}`, line)
			want = append(want, event{line})
		}
		text.WriteString("\r\n")
	}
	for _, content := range []string{byteOrderMark + text.String(), pack(text.String())} {
		path := write(t, t.TempDir(), "in", content)
		got := readAll(t, JSONLines[event](path, SplitSize(1024)), 31)
		if !slices.Equal(got.tuples, want) || len(got.bad) != len(bad) {
			t.Fatalf("got %d tuples and the errors %q, want %d and %d", len(got.tuples), got.bad, len(want), len(bad))
		}
		for i, line := range bad {
			wantError(t, errors.New(got.bad[i]), fmt.Sprintf("%s:%d: ", path, line))
		}
	}
}

func TestReadingGoesOnAfterALineThatNoTupleCanHold(t *testing.T) {
	path := write(t, t.TempDir(), "in", "a\n"+strings.Repeat("x", blockSize))
	must(t, os.Truncate(path, maxLine+2*blockSize))
	add(t, path, "\nb\n")
	if got := readAll(t, Lines(path), 100); !slices.Equal(got.tuples, []string{"a", "b"}) || len(got.bad) != 1 {
		t.Errorf("got %.20q and the errors %q", got.tuples, got.bad)
	}
}

func TestAGzipFileThatBreaksOffIsAnErrorEachTime(t *testing.T) {
	packed := pack(strings.Repeat("a line\n", blockSize))
	path := write(t, t.TempDir(), "in", packed[:len(packed)-10])
	r := openAt(t, Lines(path), path, nil)
	for range 2 {
		var err error
		for err == nil {
			_, err = r.Next(nil)
		}
		wantError(t, err, path, "damaged gzip")
	}
}

func TestTheBacklogOfAGzipFileIsInLines(t *testing.T) {
	var text strings.Builder
	for i := range 100_000 {
		fmt.Fprintf(&text, "%08x\n", uint32(i)*2654435761)
	}
	path := write(t, t.TempDir(), "in", pack(text.String()))
	s := Lines(path)
	var y yield[string]
	for r := openAt(t, s, path, nil); y.step(t, r); {
		if left := int64(100_000 - len(y.tuples)); left%25_000 == 0 {
			if got := backlog(t, s, path, new(r.Position())); got < left*6/10 || got > left*14/10 {
				t.Errorf("got a backlog of %d, want about %d", got, left)
			}
		}
	}
}

func TestMistakesInOptionsAreNamed(t *testing.T) {
	path := write(t, t.TempDir(), "in", "a\n")
	for want, options := range map[string][]Option{
		"too small":           {SplitSize(64)},
		"leave out SplitSize": {SplitSize(1 << 20), Follow()},
		"leave out Delimiter": {Delimiter(',')},
		"cannot be a delim":   {Delimiter('"')},
		"not a pattern":       {Match("[")},
	} {
		_, _, err := Lines(path, options...).Splits(t.Context())
		wantError(t, err, want)
	}
}
