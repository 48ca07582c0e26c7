//go:build long

package stored

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// With EGRET_NEW_FORMAT=N, which `make stored-format` sets, what is written is kept as testdata/format-N.
func TestWhatIsWrittenTodayOpens(t *testing.T) {
	version := os.Getenv("EGRET_NEW_FORMAT")
	kept := "testdata/format-" + version
	if _, err := os.Stat(kept); err == nil {
		t.Fatalf("%s exists, and what a release has stored never changes; give the next number", kept)
	}
	folder := t.TempDir()
	if !t.Run("it is written", func(t *testing.T) { write(t, folder) }) {
		return
	}
	if opens(t, folder); version != "" && !t.Failed() {
		must(t, os.CopyFS(kept, os.DirFS(folder)))
	}
}

const applied = `limits: {components: {sides: {min: 2}}}
rules:
  - {name: always, expr: vector(7), then: {forbid: [scale_down]}}
`

// write takes the topology through a savepoint, an update, a restore and a decision of the autopilot's, and then
// loses its job while the sinks are away.
func write(t *testing.T, folder string) {
	text, err := os.ReadFile("testdata/every-key.yaml")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(folder, policyFile), text, 0o644))
	must(t, os.WriteFile(filepath.Join(folder, policyValues), []byte(strings.Join(meaning(t, folder), "\n")+"\n"), 0o644))

	r := newRig(t, "")
	r.prepare()
	module, _ := filepath.Abs("../..") // prepare has done the same
	t.Setenv(envRecording, "1")
	t.Chdir("/") // which is stored
	r.feed(beforeSavepoint())
	_, err = r.Submit(r.ctx, admin.SubmitRequest{
		Program: r.program, Containers: 2, Parallelism: map[string]int{"kinds": 2}, Secrets: []string{envSecret},
		Config: plan.Config{"currency": "EUR", "egret.checkpoints_retained": "1"},
		Policy: &record.Policy{File: "submitted.yaml", Text: "mode: advise\n"},
	})
	must(t, err)
	r.expect("*.txt", beforeSavepoint())
	r.commit()
	_, err = r.Savepoint(r.ctx, name)
	must(t, err)

	_, err = r.Update(r.ctx, name, control.UpdateRequest{
		Parallelism: map[string]int{"tumbling": 2}, Config: plan.Config{"reduce:rounding": "up"}, Pin: time.Hour,
	})
	must(t, err)
	must(t, r.Restart(r.ctx, name, 1))
	must(t, r.ApplyPolicy(r.ctx, name, record.Policy{File: "applied.yaml", Text: applied}))
	r.await(func(*record.Record) error {
		journal, err := r.Journal(r.ctx, name)
		if !slices.ContainsFunc(journal, func(r healthmgr.Record) bool { return r.Action == "scale" && r.Outcome != "pending" }) {
			err = errors.Join(err, errors.New("the autopilot has not scaled"))
		}
		return err
	})
	must(t, r.Suspend(r.ctx, name, control.SuspendRequest{Paused: true, Reason: "stocktaking"}))

	must(t, os.WriteFile(r.outage(), nil, 0o644))
	r.want = nil
	r.feed(beforeCheckpoint())
	r.expect(".*.pending", beforeCheckpoint())
	r.commit()
	must(t, r.Scheduler.Kill(r.ctx, r.Topology(name).Job()))

	must(t, r.Storage.Delete(r.ctx, r.Topology(name).Folder(r.record().Submission).Program()))
	keep := func(from, to string, wanted func(path string) bool) {
		must(t, fs.WalkDir(os.DirFS(from), ".", func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !wanted(path) {
				return err
			}
			data, err := os.ReadFile(filepath.Join(from, path))
			for _, private := range []string{string(r.place), module, os.Getenv(envSecret)} {
				if bytes.Contains(data, []byte(private)) {
					t.Errorf("%s holds %q", path, private)
				}
			}
			path = filepath.Join(folder, to, path)
			return errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644))
		}))
	}
	keep(r.output(), outputFolder, func(path string) bool { return strings.HasPrefix(path, ".") })
	keep(r.cluster(), clusterFolder, func(path string) bool {
		return strings.HasPrefix(path, "storage/") || strings.HasPrefix(path, "state/tree/")
	})
}
