package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"go.yaml.in/yaml/v3"

	"github.com/egret-stream/egret/internal/devcluster"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newHome gives the place of the cluster file in a new EGRET_HOME.
func newHome(t *testing.T) string {
	home := t.TempDir()
	t.Setenv("EGRET_HOME", home)
	t.Setenv("PATH", os.Getenv("PATH")) // run changes it
	must(t, os.Mkdir(filepath.Join(home, "clusters"), 0o755))
	return filepath.Join(home, "clusters", "dev.yaml")
}

func TestClusterFileNamesTheClusterWhileItRuns(t *testing.T) {
	file := newHome(t)
	ended := exec.Command("true")
	must(t, ended.Run())
	must(t, os.WriteFile(file, fmt.Appendf(nil, header+"left: behind\n", ended.Process.Pid), 0o644))

	ctx, interrupt := context.WithCancel(t.Context())
	output, out := io.Pipe()
	var runErr error
	go func() {
		defer out.Close()
		runErr = run(ctx, out, "", 1)
	}()
	lines := bufio.NewScanner(output)
	stop := func() {
		interrupt()
		for lines.Scan() {
		}
	}
	defer stop()
	for !strings.Contains(lines.Text(), "is ready") {
		if lines.Scan() {
			continue
		}
		if errors.Is(runErr, devcluster.ErrNotInstalled) && os.Getenv("EGRET_REQUIRE_SERVERS") != "1" {
			t.Skip(runErr)
		}
		t.Fatal(runErr)
	}

	var settings struct{ Nomad struct{ Address string } }
	data, err := os.ReadFile(file)
	must(t, err)
	must(t, yaml.Unmarshal(data, &settings))
	if settings.Nomad.Address == "" {
		t.Fatalf("the cluster file is:\n%s", data)
	}
	client, err := api.NewClient(&api.Config{Address: settings.Nomad.Address})
	must(t, err)
	defer client.Close()
	if nodes, _, err := client.Nodes().List(nil); err != nil || len(nodes) != 1 {
		t.Errorf("got %d nodes, %v", len(nodes), err)
	}
	if err := run(ctx, io.Discard, "", 1); err == nil || !strings.Contains(err.Error(), "runs as process") {
		t.Errorf("a second cluster: got %v", err)
	}

	stop()
	must(t, runErr)
	if _, err := os.Stat(file); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the cluster file stays: %v", err)
	}
	if _, err := client.Status().Leader(); err == nil {
		t.Error("Nomad still answers")
	}
}

func TestAnotherClustersFileIsKept(t *testing.T) {
	const theirs = "scheduler: nomad\n"
	file := newHome(t)
	must(t, os.WriteFile(file, []byte(theirs), 0o644))
	if err := run(t.Context(), io.Discard, "", 1); err == nil || !strings.Contains(err.Error(), file+" describes another") {
		t.Errorf("got %v", err)
	}
	if data, err := os.ReadFile(file); err != nil || string(data) != theirs {
		t.Errorf("the file is now %q, %v", data, err)
	}
}
