package storage

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func wantEmpty(t *testing.T, folder string) {
	t.Helper()
	if entries, err := os.ReadDir(folder); err != nil || len(entries) > 0 {
		t.Errorf("%s holds %v, %v", folder, entries, err)
	}
}

func TestProgramRunsFromItsPath(t *testing.T) {
	program, err := NewDir(t.TempDir()).PutProgram(t.Context(), "bin/hello", []byte("#!/bin/sh\necho hello\n"))
	must(t, err)
	if out, err := exec.Command(program.Path).Output(); err != nil || string(out) != "hello\n" {
		t.Errorf("got %q, %v", out, err)
	}
}

func TestWriteThatRunsOutOfRoomLeavesNoFile(t *testing.T) {
	folder := t.TempDir()
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4 << 20, Max: limit.Max}))
	err := NewDir(folder).Put(t.Context(), "big", make([]byte, 5<<20))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	if !errors.Is(err, syscall.EFBIG) {
		t.Errorf("got %v", err)
	}
	wantEmpty(t, folder)
}

func TestDeleteLeavesNoEmptyFolder(t *testing.T) {
	folder := t.TempDir()
	s := NewDir(folder)
	put(t, s, "a/b/c")
	must(t, s.Delete(t.Context(), "a/b/c"))
	wantEmpty(t, folder)
}

func TestSymbolicLinkDoesNotLeadOut(t *testing.T) {
	folder, outside := t.TempDir(), t.TempDir()
	must(t, os.Symlink(outside, filepath.Join(folder, "link")))
	if err := NewDir(folder).Put(t.Context(), "link/file", nil); err == nil {
		t.Error("the write succeeded")
	}
	wantEmpty(t, outside)
}

func TestBrokenStorageDoesNotPassForEmpty(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o644))
	if _, err := NewDir(file).Get(t.Context(), "a"); err == nil || errors.Is(err, ErrNotFound) {
		t.Errorf("Get: %v", err)
	}
	if _, err := NewDir(file).List(t.Context(), "a"); err == nil {
		t.Error("List succeeded")
	}
}

func TestOpenAcceptsAFoldersAddress(t *testing.T) {
	s := NewDir(filepath.Join(t.TempDir(), "odd ?#% name"))
	put(t, s, "a/b")
	folder, err := Open(s.Address("a"), Credentials{})
	must(t, err)
	wantList(t, folder, "", "b")
}

func TestOpenSaysHowToWriteTheURL(t *testing.T) {
	for address, want := range map[string]string{
		"gs://bucket/prefix":          "gs is not supported",
		"s3:///prefix":                "no bucket's name",
		"s3://host:9000/bucket":       "?endpoint=https://host:port",
		"s3://key:secret@bucket":      "holds a login",
		"s3://bucket/a/../b":          "the prefix has",
		"s3://bucket?regoin=a":        `unknown option "regoin"`,
		"s3://bucket?region=a/b":      "is not a region",
		"s3://bucket?endpoint=host":   "write it as https://host:port",
		"s3://bucket?containers=none": "make it keys, temporary-keys or role",
		"":                            "file:///absolute/path",
		"/srv/egret":                  "file:///absolute/path",
		"file://srv/egret":            "file:///absolute/path",
		"file:egret":                  "file:///absolute/path",
		"file:///100%":                "file:///absolute/path",
		"file:///srv/a#b":             "%23",
	} {
		if _, err := Open(address, Credentials{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%q): got %v, want %q", address, err, want)
		}
	}
}
