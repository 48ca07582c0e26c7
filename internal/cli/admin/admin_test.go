package admin

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/scheduler"
	"github.com/egret-stream/egret/scheduler/local"
)

// The command's scripts test these operations on real topologies. The tests here start from states that no command
// leads to.

func TestMain(m *testing.M) {
	local.Supervise()
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openLocal(t *testing.T) *Client {
	t.Setenv("EGRET_HOME", t.TempDir())
	c, err := Open("local")
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(c.Scheduler.Kill(context.Background(), c.Topology("t").Job()), c.Close())) })
	return c
}

// echoing is a package that describes a topology named t, which it is given in its environment, and does no more.
func echoing(t *testing.T) Program {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "go.mod"), []byte("module echoing\n"), 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(`package main
import "os"
func main() { os.WriteFile(os.Getenv("`+launch.EnvDescribe+`"), []byte(os.Getenv("DESCRIPTION")), 0o600) }
`), 0o644))
	spout := plan.Component{Name: "s", Kind: plan.Spout, Parallelism: 1, Resources: plan.Resources{CPU: 1, Memory: 1}}
	description := launch.Description{
		Logical: &plan.Logical{Name: "t", Guarantee: plan.AtLeastOnce, Components: []plan.Component{spout}},
	}
	return Program{Path: dir, Env: map[string]string{"DESCRIPTION": string(record.Encode(&description))}}
}

func TestAPackageIsBuiltForTheClustersPlatformAndABinaryIsNot(t *testing.T) {
	other := runtime.GOOS + "/" + map[bool]string{true: "amd64", false: "arm64"}[runtime.GOARCH == "arm64"]
	program := echoing(t)
	description, executable, err := program.load(t.Context(), other, nil)
	must(t, err)
	if got := platformOf(executable); got != other || description.Logical.Name != "t" {
		t.Errorf("got %s for %s, want t for %s", description.Logical.Name, got, other)
	}

	program.Path = filepath.Join(t.TempDir(), "binary")
	must(t, os.WriteFile(program.Path, executable, 0o755))
	if _, _, err := program.load(t.Context(), "", nil); err == nil || !strings.Contains(err.Error(), "is built for "+other) {
		t.Errorf("got %v, want a refusal that names the platform", err)
	}
}

func TestAJobWithoutARecordSurvivesASubmitAndCanBeKilled(t *testing.T) {
	c, ctx := openLocal(t), t.Context()
	job := c.Topology("t").Job()
	must(t, c.Scheduler.Submit(ctx, scheduler.Job{
		Name: job, Command: "/bin/sleep", Args: []string{"600"}, Containers: []scheduler.Container{{Name: "c1"}},
	}))

	if _, err := c.Submit(ctx, SubmitRequest{Program: echoing(t)}); !errors.Is(err, scheduler.ErrExists) {
		t.Fatalf("Submit: %v, want ErrExists", err)
	}
	if _, err := c.Scheduler.Inspect(ctx, job); err != nil {
		t.Errorf("the job was harmed: %v", err)
	}
	if _, err := c.Record(ctx, "t"); !errors.Is(err, ErrNotFound) {
		t.Errorf("a record is left: %v", err)
	}

	_, err := c.Kill(ctx, "t", false)
	must(t, err)
	if _, err := c.Scheduler.Inspect(ctx, job); !errors.Is(err, scheduler.ErrNotFound) {
		t.Errorf("the job is left: %v", err)
	}
}

func TestARecordWithoutAJobIsReportedAtOnce(t *testing.T) {
	c, ctx := openLocal(t), t.Context()
	_, err := c.State.Create(ctx, c.Topology("t").Node(), record.Encode(&record.Record{
		Submission: "s", Term: 1, Phase: record.Running,
	}))
	must(t, err)

	const cause = "no longer has the job"
	if err := c.Activate(ctx, "t"); err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("Activate: %v", err)
	}
	status, err := c.Status(ctx, "t")
	if err != nil || !strings.Contains(status.Away[AwayMaster], cause) || status.Away[AwayStorage] == "" {
		t.Errorf("Status: %+v, %v", status, err)
	}
}

func TestAnUnreadableRecordHidesNoOtherAndCanBeKilled(t *testing.T) {
	c, ctx := openLocal(t), t.Context()
	_, err := c.State.Create(ctx, c.Topology("t").Node(), []byte("{"))
	must(t, err)
	_, err = c.State.Create(ctx, c.Topology("u").Node(), record.Encode(&record.Record{
		Submission: "s", Phase: record.Finished,
	}))
	must(t, err)

	if listed, err := c.List(ctx); err == nil || len(listed) != 1 || listed[0].Name != "u" {
		t.Errorf("List: %+v, %v; want u, and an error", listed, err)
	}
	_, err = c.Kill(ctx, "t", false)
	must(t, err)
	if _, err := c.List(ctx); err != nil {
		t.Errorf("List after the kill: %v", err)
	}
}

// Restoring a checkpoint that was never committed would publish output that the kill has discarded.
func TestKillDropsAnUncommittedCheckpointAndKeepsOlderFilesThatAreNeeded(t *testing.T) {
	c, ctx := openLocal(t), t.Context()
	folder := func(id uint64) string {
		return c.Topology("t").Folder("s").Checkpoints() + "/" + checkpoint.Folder(id, 1)
	}
	var builder checkpoint.Builder
	builder.Add(0, []byte("state"))
	file, err := builder.Write(ctx, c.Storage, folder(1), "task-1")
	must(t, err)
	file.Name = checkpoint.Folder(1, 1) + "/" + file.Name
	for id := range uint64(3) {
		component := checkpoint.Component{Name: "b", KeyGroups: 1, Files: []checkpoint.File{file}}
		m := checkpoint.Manifest{Components: []checkpoint.Component{component}}
		must(t, m.Write(ctx, c.Storage, folder(id+1)))
	}
	_, err = c.State.Create(ctx, c.Topology("t").Node(), record.Encode(&record.Record{
		Submission: "s", Phase: record.Failed, Checkpoints: []record.Checkpoint{{ID: 2, Folder: folder(2)}},
	}))
	must(t, err)

	killed, err := c.Kill(ctx, "t", false)
	must(t, err)
	want := c.Storage.Address(folder(2))
	left, err := c.Snapshots(ctx, "t")
	if err != nil || len(left) != 1 || left[0].Address != want || killed.Checkpoint != want {
		t.Fatalf("got %+v and %+v, %v; want only checkpoint 2", killed, left, err)
	}
	kept, err := c.openCheckpoint(ctx, killed.Checkpoint)
	must(t, err)
	must(t, checkRestore(ctx, kept))
}
