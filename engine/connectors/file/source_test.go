package file

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/internal/instance"
)

type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func write(t fataler, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

// read gives a file's lines from a position on, and the position after each.
func read(t fataler, path string, from *Position) (lines []string, positions []Position) {
	t.Helper()
	r, err := Lines(path).Open(nil, path, from)
	must(t, err)
	defer r.Close()
	for {
		line, err := r.Next(nil)
		if errors.Is(err, io.EOF) {
			return lines, positions
		}
		must(t, err)
		lines, positions = append(lines, line), append(positions, r.Position())
	}
}

func TestLinesAreReadHoweverTheFileWasSaved(t *testing.T) {
	long, block := strings.Repeat("x", 10<<20), strings.Repeat("x", blockSize-1)
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"LF":                     {"a\n\nb\n", []string{"a", "", "b"}},
		"CRLF":                   {"a\r\n\r\nb\r\n", []string{"a", "", "b"}},
		"CR":                     {"a\r\rb\r", []string{"a", "", "b"}},
		"no last newline":        {"a\nb", []string{"a", "b"}},
		"empty":                  {"", nil},
		"byte-order mark":        {"\uFEFFa\n\uFEFFb", []string{"a", "\uFEFFb"}},
		"only a mark":            {"\uFEFF", nil},
		"Latin-1, a stray zero":  {"caf\xe9\x00\n", []string{"caf\xe9\x00"}},
		"10 MB line":             {"a\n" + long + "\r\nb", []string{"a", long, "b"}},
		"CRLF across two blocks": {block + "\r\nb", []string{block, "b"}},
		"exactly one block":      {block + "\n", []string{block}},
	} {
		if got, _ := read(t, write(t, t.TempDir(), "in", c.text), nil); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %.20q, want %.20q", name, got, c.want)
		}
	}
}

func TestReadingResumesFromAnyPosition(t *testing.T) {
	dir := t.TempDir()
	piece := rapid.SampledFrom([]string{"\n", "\r", "\r\n", "é", "word ", strings.Repeat("y", blockSize/2-1)})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 1, 30).Draw(t, "pieces"), "")
		plain := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
		want := strings.Split(strings.TrimSuffix(plain, "\n"), "\n")
		path := write(t, dir, "in", rapid.SampledFrom([]string{"", byteOrderMark}).Draw(t, "mark")+text)
		got, positions := read(t, path, nil)
		if !slices.Equal(got, want) {
			t.Fatalf("got %.20q, want %.20q", got, want)
		}
		for i, at := range positions {
			if rest, _ := read(t, path, &at); at.Line != int64(i+1) || !slices.Equal(rest, want[i+1:]) {
				t.Fatalf("from %+v: got %.20q, want %.20q", at, rest, want[i+1:])
			}
		}
	})
}

func TestAChangedFileIsNotResumed(t *testing.T) {
	path := write(t, t.TempDir(), "in", "one\ntwo\n")
	_, err := Lines(path).Open(nil, path, &Position{Offset: 9, Line: 2})
	wantError(t, err, path, "shorter than the 9 bytes")
	_, err = Lines(path).Open(nil, path, &Position{Offset: 6, Line: 2})
	wantError(t, err, path, "no longer ends at byte 6")
}

func TestAFileCutShortWhileItIsReadIsAnError(t *testing.T) {
	path := write(t, t.TempDir(), "in", strings.Repeat("a line\n", blockSize))
	r, err := Lines(path).Open(nil, path, nil)
	must(t, err)
	defer r.Close()
	_, err = r.Next(nil)
	must(t, errors.Join(err, os.Truncate(path, 7)))
	for err == nil {
		_, err = r.Next(nil)
	}
	wantError(t, err, path, "cut short")
}

func TestALineThatNoTupleCanHoldIsNamed(t *testing.T) {
	path := write(t, t.TempDir(), "in", "a\n"+strings.Repeat("x", blockSize))
	must(t, os.Truncate(path, 2*maxLine))
	r, err := Lines(path).Open(nil, path, &Position{Offset: 2, Line: 1})
	must(t, err)
	defer r.Close()
	_, err = r.Next(nil)
	wantError(t, err, path+":2:", "64 MiB")
}

func TestSplitsAreTheSameFromEveryFolder(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	books := filepath.Join(root, "my books")
	must(t, os.MkdirAll(filepath.Join(books, "drafts"), 0o755))
	must(t, os.Symlink(books, filepath.Join(root, "link")))
	write(t, books, ".DS_Store", "\x00\x00\x00\x01")
	want := []string{write(t, books, "a.txt", "a"), write(t, books, "empty.txt", "")}
	for from, path := range map[string]string{root: "my books/", filepath.Join(root, "link"): ".", filepath.Join(books, "drafts"): "..", "/": books} {
		t.Chdir(from)
		got, complete, err := Lines(path).Splits(t.Context())
		if err != nil || !complete || !slices.Equal(got, want) {
			t.Errorf("%s from %s: got %q, %v, %v, want %q", path, from, got, complete, err, want)
		}
	}
}

func TestSplitsKeepTheirNamesWhenTheFolderIsMovedBehindALink(t *testing.T) {
	folder, moved := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "big")
	must(t, os.Mkdir(folder, 0o755))
	want := []string{write(t, folder, "a", "a")}
	must(t, os.Rename(folder, moved))
	must(t, os.Symlink(moved, folder))
	if got, _, err := Lines(folder, Follow()).Splits(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v, want %q", got, err, want)
	}
}

func TestInputThatCannotBeReadIsRefusedByName(t *testing.T) {
	dir := t.TempDir()
	pipe := filepath.Join(dir, "pipe")
	must(t, syscall.Mkfifo(pipe, 0o644))
	for path, want := range map[string]string{
		"":                            "path is empty",
		filepath.Join(dir, "missing"): "does not exist",
		t.TempDir():                   "has no files",
		pipe:                          "is a pipe",

		write(t, dir, "little", "\xff\xfea\x00"):                                                       "is UTF-16",
		write(t, dir, "big", "\xfe\xff\x00a"):                                                          "is UTF-16",
		write(t, dir, "unmarked", "a\x00b\x00\n\x00"):                                                  "UTF-16 without a byte-order mark",
		write(t, dir, "wide", "\xff\xfe\x00\x00a\x00\x00"):                                             "is UTF-32",
		write(t, dir, "bz2", "BZh91AY&SY\x81"):                                                         "packed with bzip2",
		write(t, dir, "xz", "\xfd7zXZ\x00\x00"):                                                        "packed with xz",
		write(t, dir, "parquet", "PAR1\x15\x04"):                                                       "is Parquet",
		write(t, dir, "tgz", pack(strings.Repeat("\x00", 257)+"ustar"+strings.Repeat("text\n", 9999))): "packed with tar",
		write(t, dir, "packed", "\x1f\x8b\x08"):                                                        "gzip",
	} {
		_, _, err := Lines(path).Splits(t.Context())
		wantError(t, err, path, want)
	}
}

func TestBacklogIsWhatIsLeftAndHasWaitedSinceActivation(t *testing.T) {
	path := write(t, t.TempDir(), "in", strings.Repeat("seven b\n", 20_000))
	activated := time.Now().Add(-time.Hour)
	ctx := instance.WithActivation(t.Context(), func() time.Time { return activated })
	teller := Lines(path).(engine.Backlogger[Position])
	for at, want := range map[*Position]int64{nil: 20_000, {Offset: 8 * 15_000, Line: 15_000}: 5_000, {Offset: 8 * 20_000, Line: 20_000}: 0} {
		got, err := teller.Backlog(ctx, path, at)
		if err != nil || got.Tuples != want || (got.Age >= time.Hour) != (want > 0) {
			t.Errorf("at %v: got %+v, %v, want %d tuples", at, got, err, want)
		}
	}
	if got, err := teller.Backlog(t.Context(), path, nil); err != nil || got.Age != 0 {
		t.Errorf("before activation: got %+v, %v, want no age", got, err)
	}
}

func TestLinesCostNoAllocationOfTheirOwn(t *testing.T) {
	path := write(t, t.TempDir(), "in", strings.Repeat("a line\n", 20_000))
	r, err := Lines(path).Open(nil, path, nil)
	must(t, err)
	defer r.Close()
	if n := testing.AllocsPerRun(10_000, func() { _, err = r.Next(nil) }); n > 0 || err != nil {
		t.Errorf("%v allocations a line, and the error %v", n, err)
	}
}

func BenchmarkLines(b *testing.B) {
	const line = "the quick brown fox jumps over the lazy dog\n"
	path := write(b, b.TempDir(), "in", strings.Repeat(line, 1<<18))
	r := openAt(b, Lines(path), path, nil)
	b.SetBytes(int64(len(line)))
	for b.Loop() {
		if _, err := r.Next(nil); err != nil {
			r = openAt(b, Lines(path), path, nil)
		}
	}
}
