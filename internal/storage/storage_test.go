package storage

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
)

// onEach runs a test on every kind of storage.
func onEach(t *testing.T, test func(*testing.T, Storage)) {
	t.Run("dir", func(t *testing.T) { test(t, NewDir(filepath.Join(t.TempDir(), "not", "yet"))) })
	t.Run("memory", func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, NewMemory()) }) })
	t.Run("s3", func(t *testing.T) { test(t, newBucket(t)) })
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// put writes files that hold their own names.
func put(t *testing.T, s Storage, names ...string) {
	t.Helper()
	for _, name := range names {
		must(t, s.Put(t.Context(), name, []byte(name)))
	}
}

func wantList(t *testing.T, s Storage, folder string, want ...string) {
	t.Helper()
	if got, err := s.List(t.Context(), folder); err != nil || !slices.Equal(got, want) {
		t.Errorf("List(%q) = %q, %v; want %q", folder, got, err, want)
	}
}

func TestGetReturnsWhatWasPutEvenTwice(t *testing.T) {
	onEach(t, func(t *testing.T, s Storage) {
		for name, text := range map[string]string{"a/b/c": "text", "empty": "", "odd/ü ?#%": "odd"} {
			for range 2 {
				data := []byte(text)
				must(t, s.Put(t.Context(), name, data))
				clear(data)
			}
			for range 2 {
				got, err := s.Get(t.Context(), name)
				if err != nil || string(got) != text {
					t.Errorf("Get(%q) = %q, %v", name, got, err)
				}
				clear(got)
			}
		}
	})
}

func TestPiecesMakeOneFile(t *testing.T) {
	onEach(t, func(t *testing.T, s Storage) {
		data := random(600 << 10)
		must(t, s.Put(t.Context(), "pieces", data[:1], nil, data[1:300<<10], data[300<<10:]))
		wantFile(t, s, "pieces", data)
		must(t, s.Put(t.Context(), "none"))
		wantFile(t, s, "none", nil)
	})
}

func TestMissingFileIsNotFoundByAddress(t *testing.T) {
	onEach(t, func(t *testing.T, s Storage) {
		if _, err := s.Get(t.Context(), "a"); !errors.Is(err, ErrNotFound) {
			t.Errorf("in new storage: %v", err)
		}
		put(t, s, "a/b")
		for _, name := range []string{"x", "a", "a/b/c"} {
			_, err := s.Get(t.Context(), name)
			_, rangeErr := s.GetRange(t.Context(), name, 0, 0)
			if !errors.Is(err, ErrNotFound) || !errors.Is(rangeErr, ErrNotFound) ||
				!strings.Contains(err.Error(), s.Address(name)) {
				t.Errorf("%s: got %v and %v", name, err, rangeErr)
			}
		}
	})
}

func TestRangeMustLieInsideTheFile(t *testing.T) {
	onEach(t, func(t *testing.T, s Storage) {
		put(t, s, "01234")
		for r, want := range map[[2]int64]string{{0, 5}: "01234", {1, 2}: "12", {5, 0}: ""} {
			if got, err := s.GetRange(t.Context(), "01234", r[0], r[1]); err != nil || string(got) != want {
				t.Errorf("range %v = %q, %v", r, got, err)
			}
		}
		for _, r := range [][2]int64{{0, 6}, {5, 1}, {6, 0}, {1, math.MaxInt64}, {math.MaxInt64, math.MaxInt64}} {
			if _, err := s.GetRange(t.Context(), "01234", r[0], r[1]); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("range %v: %v", r, err)
			}
		}
		for _, r := range [][2]int64{{-1, 1}, {1, -1}} {
			if _, err := s.GetRange(t.Context(), "01234", r[0], r[1]); err == nil {
				t.Errorf("range %v was read", r)
			}
		}
	})
}

func TestListGivesSortedNamesAtAnyDepth(t *testing.T) {
	onEach(t, func(t *testing.T, s Storage) {
		wantList(t, s, "")
		put(t, s, "a/x/1", "a/x-1", "ab", "a/b")
		wantList(t, s, "a", "a/b", "a/x-1", "a/x/1")
		wantList(t, s, "a/x/", "a/x/1")
		wantList(t, s, "", "a/b", "a/x-1", "a/x/1", "ab")
		wantList(t, s, "missing")
		wantList(t, s, "ab")
	})
}

func TestDeleteRemovesOnlyTheNamedFileOrFolder(t *testing.T) {
	onEach(t, func(t *testing.T, s Storage) {
		must(t, s.Delete(t.Context(), "a"))
		put(t, s, "a/b/c", "a/d", "ab", "e/f", "e/g")
		for _, name := range []string{"a", "e/f", "missing/too", "ab/below"} {
			must(t, s.Delete(t.Context(), name))
		}
		wantList(t, s, "", "ab", "e/g")
	})
}

func TestNamesOutsideTheStorageAreRefused(t *testing.T) {
	onEach(t, func(t *testing.T, s Storage) {
		put(t, s, "a/b")
		ctx := t.Context()
		for _, name := range []string{"", ".", "..", "../x", "a/../../x", "a//b", "a/\x00", "a/" + partialPrefix + "x"} {
			_, getErr := s.Get(ctx, name)
			_, programErr := s.PutProgram(ctx, name, nil)
			for _, err := range []error{getErr, programErr, s.Put(ctx, name, nil), s.Delete(ctx, name)} {
				if err == nil || !strings.Contains(err.Error(), "no name in storage") {
					t.Errorf("%q: got %v", name, err)
				}
			}
		}
		if _, err := s.List(ctx, ".."); err == nil {
			t.Error("the parent was listed")
		}
		if err := s.Put(ctx, filepath.Join(t.TempDir(), "absolute"), nil); err == nil {
			t.Error("an absolute name was written")
		}
		wantList(t, s, "", "a/b")
	})
}

func TestEndedContextWritesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, s Storage) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := s.Put(ctx, "a", nil); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		wantList(t, s, "")
	})
}

func TestConcurrentWritersAndDeletersSeeOnlyWholeFiles(t *testing.T) {
	onEach(t, func(t *testing.T, s Storage) {
		data := bytes.Repeat([]byte("x"), 64<<10)
		var workers sync.WaitGroup
		for i := range 4 {
			workers.Go(func() {
				mine := fmt.Sprintf("a/b/%d", i)
				for range 20 {
					putErr := s.Put(t.Context(), mine, data)
					names, listErr := s.List(t.Context(), "a")
					for _, name := range names {
						if got, err := s.Get(t.Context(), name); !errors.Is(err, ErrNotFound) && !bytes.Equal(got, data) {
							t.Errorf("%s has %d bytes, %v", name, len(got), err)
						}
					}
					if err := errors.Join(putErr, listErr, s.Delete(t.Context(), mine)); err != nil {
						t.Error(err)
					}
				}
			})
		}
		workers.Wait()
	})
}
