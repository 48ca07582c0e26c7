package child

import (
	"log/slog"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFailedStartNamesWhatIsMissing(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	for _, c := range []struct{ program, dir, want string }{
		{missing, "", "must be installed on every node"},
		{"true", missing, "working directory " + missing + " does not exist"},
		{"true", "child.go", "working directory child.go is a file"},
	} {
		cmd := exec.Command(c.program)
		cmd.Dir = c.dir
		if _, err := Start(cmd, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in %q: got %v, want %q", c.program, c.dir, err, c.want)
		}
	}
}
