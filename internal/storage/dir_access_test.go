package storage

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
)

func TestModesFollowTheStorageAndNotTheUmask(t *testing.T) {
	for name, c := range map[string]struct {
		umask   int
		own     fs.FileMode // of the storage's folder, if that is there
		private bool
		want    []fs.FileMode // of it, a folder in it, a file and a program
	}{
		"private":         {private: true, want: []fs.FileMode{0o700, 0o700, 0o600, 0o700}},
		"shared":          {umask: 0o077, want: []fs.FileMode{0o755, 0o755, 0o644, 0o755}},
		"of a group":      {umask: 0o022, own: 0o770, want: []fs.FileMode{0o770, 0o775, 0o644, 0o755}},
		"open and sticky": {own: fs.ModeSticky | 0o777, want: []fs.FileMode{0o777, 0o755, 0o644, 0o755}},
	} {
		t.Run(name, func(t *testing.T) {
			folder := filepath.Join(t.TempDir(), "storage")
			if c.own != 0 {
				must(t, os.Mkdir(folder, 0o700))
				must(t, os.Chmod(folder, c.own))
			}
			defer syscall.Umask(syscall.Umask(c.umask))
			s := NewDir(folder)
			if c.private {
				s = Private(s)
			}
			put(t, s, "a/file")
			_, err := s.PutProgram(t.Context(), "a/program", nil)
			must(t, err)
			var got []fs.FileMode
			for _, name := range []string{".", "a", "a/file", "a/program"} {
				info, err := os.Stat(filepath.Join(folder, name))
				must(t, err)
				got = append(got, info.Mode().Perm())
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}
