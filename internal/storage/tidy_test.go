package storage

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTidyRemovesWhatADeadWriterLeftAndHarmsNoLiveOne(t *testing.T) {
	root := t.TempDir()
	s, abandoned := NewDir(root), filepath.Join(root, "job", "old", partialPrefix+"x")
	if err := errors.Join(os.MkdirAll(filepath.Dir(abandoned), 0o755), os.WriteFile(abandoned, nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	for range 20 {
		written := make(chan error)
		go func() { written <- s.Put(t.Context(), "job/new/file", make([]byte, 1<<18)) }()
		if err := errors.Join(s.Tidy(t.Context(), "job"), s.Tidy(t.Context(), "job"), <-written); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat(filepath.Dir(abandoned)); err == nil {
		t.Error("the dead writer's folder is left")
	}
	if data, err := s.Get(t.Context(), "job/new/file"); len(data) != 1<<18 {
		t.Errorf("the file has %d bytes (%v)", len(data), err)
	}
}
