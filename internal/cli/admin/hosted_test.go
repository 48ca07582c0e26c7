package admin

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func TestAnotherPlatformNeedsTheSameEgretBuiltForIt(t *testing.T) {
	arch := map[bool]string{true: "amd64", false: "arm64"}[runtime.GOARCH == "arm64"]
	platform := runtime.GOOS + "/" + arch
	dir, source := t.TempDir(), echoing(t).Path
	build := func(goarch, to string) []byte {
		cmd := exec.Command("go", "build", "-o", to, ".")
		cmd.Dir, cmd.Env = source, append(os.Environ(), "CGO_ENABLED=0", "GOARCH="+goarch)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		executable, err := os.ReadFile(to)
		must(t, err)
		return executable
	}
	self, other := filepath.Join(dir, "egret"), filepath.Join(dir, "egret-"+runtime.GOOS+"-"+arch)
	refused := func(egret []byte, cause string) {
		t.Helper()
		_, err := egretFor(platform, self, egret)
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "GOARCH="+arch+" go build -o "+other) {
			t.Errorf("got %v, want %q and the way out", err, cause)
		}
	}
	refused(nil, "there is no egret")
	egret := build(runtime.GOARCH, other)
	refused(egret, "is not built for that")
	build(arch, other)
	refused([]byte("another program"), "and this is unknown")

	t.Setenv(envPlatforms, dir)
	if got, err := egretFor(platform, "/elsewhere/egret", egret); err != nil || platformOf(got) != platform {
		t.Errorf("got one for %q, and %v", platformOf(got), err)
	}
}
