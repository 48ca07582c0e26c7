//go:build long

package nomad

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
	st "github.com/egret-stream/egret/internal/scheduler/schedtest"
	"github.com/egret-stream/egret/scheduler"
)

func TestContainerOfADeadNodeIsPlacedAnew(t *testing.T) {
	cluster := clustertest.Nomad(t, devcluster.NomadOptions{Clients: 2, HeartbeatGrace: 3 * time.Second})
	j := st.NewJob(t, connect(t, Config{Address: cluster.Address}), st.Small("a"))
	j.Secrets = map[string]string{"A": "a"}
	first := j.Submit().Running("a")
	dead := first.Env[scheduler.EnvNode]
	st.Must(t, cluster.KillClient(t.Context(), dead))
	second := j.Running("a", first)
	if st.Alive(first.PID) || j.Terminated(first) || second.Env[scheduler.EnvNode] == dead || second.Env["A"] != "a" {
		t.Errorf("the container went from %s to %s, with the secret %q", dead, second.Env[scheduler.EnvNode], second.Env["A"])
	}
}

// smallChroot gives a client's setting for a chroot of just some programs and their libraries. Nomad's default copies
// gigabytes for each task.
func smallChroot(t *testing.T, programs ...string) string {
	files := make(map[string]string) // by their paths on the node
	for _, name := range programs {
		path, err := exec.LookPath(name)
		st.Must(t, err)
		files[path] = "/bin/" + name
		libraries, err := exec.Command("ldd", path).Output()
		st.Must(t, err)
		for _, library := range regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1) {
			files[library] = library
		}
	}
	var setting strings.Builder
	for path, inside := range files {
		target, err := filepath.EvalSymlinks(path)
		st.Must(t, err)
		fmt.Fprintf(&setting, "%q = %q\n", target, inside)
	}
	return "chroot_env {\n" + setting.String() + "}"
}

func TestExecRunsAProgramFromS3InIsolation(t *testing.T) {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("the driver exec needs root on Linux")
	}
	chroot := smallChroot(t, "sh", "curl", "grep", "sha256sum", "chmod", "mv", "sleep")
	cluster := clustertest.Nomad(t, devcluster.NomadOptions{
		Clients: 1, Exec: true, ClientSettings: map[string]string{"n1": chroot},
	})
	download := upload(t, []byte("#!/bin/sh\n"+`[ -e "$1" ] || echo "isolated, with $A"; exec sleep 3600`))
	j := st.NewJob(t, connect(t, Config{Address: cluster.Address, Driver: DriverExec}), st.Small("a"))
	j.Command, j.Download, j.Args, j.Secrets = "", &download, []string{t.TempDir()}, map[string]string{"A": "a secret"}
	j.Submit()
	st.Eventually(t, "the program has spoken", func() bool { return j.Logs("a") != "" })
	if got := j.Logs("a"); got != "isolated, with a secret\n" {
		t.Errorf("the log is %q", got)
	}
}
