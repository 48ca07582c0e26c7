package statemgr

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestWriterFromLongAgoCannotCommit(t *testing.T) {
	dir := t.TempDir()
	m := open(t, "file://"+dir)
	create(t, m, "counter", "0")
	sleeper := &newFiles(dir, defaultSession).snapshots
	base, err := sleeper.load()
	must(t, err)
	for range 3 {
		must(t, increment(t.Context(), m))
	}
	wantError(t, sleeper.commit(t.Context(), base, base.tree), errRaced)
	wantData(t, m, "counter", "3")
}

func TestDamagedFilesNeverPassForAnEmptyTree(t *testing.T) {
	for name, damage := range map[string]func(snapshot string) error{
		"snapshot cut short": func(s string) error { return os.Truncate(s, int64(len(treeFormat))+9) },
		"snapshot missing":   os.Remove,
		"head missing":       func(s string) error { return os.Remove(strings.TrimSuffix(s, treeSuffix) + headSuffix) },
		"newer format":       func(s string) error { return os.WriteFile(s, []byte("egret state 2\n"), 0o644) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			create(t, open(t, "file://"+dir), "node", "data")
			snapshots, err := filepath.Glob(filepath.Join(dir, "tree", "*"+treeSuffix))
			must(t, err)
			must(t, damage(snapshots[0]))
			_, _, err = open(t, "file://"+dir).Get(t.Context(), "node")
			if err == nil || !strings.Contains(err.Error(), dir+"/tree is unreadable") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestRemovingTheFolderEndsLeases(t *testing.T) {
	dir := t.TempDir()
	lease := lead(t, open(t, "file://"+dir+longSession), "master", "me")
	must(t, os.RemoveAll(dir))
	receive(t, lease.Lost())
}

func TestWatchPollsWhereTheKernelDoesNotTell(t *testing.T) {
	dir := t.TempDir()
	backend := newFiles(dir, time.Minute)
	backend.notifier.close()
	lease := lead(t, open(t, "file://"+dir+longSession), "master", "me")
	values := closeLater(t, newClient(backend)).Watch(t.Context(), "master")
	wantNext(t, values, []byte("me"))
	lease.Release()
	wantNext(t, values, nil)
}
