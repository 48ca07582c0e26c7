package file

import (
	"errors"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
)

func textSink(dir string) engine.Sink[string] {
	return Sink(dir, "txt", func(line []byte, s string) []byte { return append(line, s...) })
}

func open(t *testing.T, dir, scope string, attempt int, lines ...string) engine.Transaction[string] {
	t.Helper()
	tx, err := textSink(dir).Begin(nil, engine.TransactionID{Scope: scope, Attempt: attempt, Serial: "t1"})
	must(t, err)
	for _, line := range lines {
		must(t, tx.Write(nil, line))
	}
	return tx
}

func prepare(t *testing.T, dir, scope string, attempt int, lines ...string) []byte {
	t.Helper()
	data, err := open(t, dir, scope, attempt, lines...).Prepare(nil)
	must(t, err)
	return data
}

// contents gives the text of the files that match a pattern, hidden ones too, by name.
func contents(t *testing.T, dir, pattern string) map[string]string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, pattern))
	must(t, err)
	files := map[string]string{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		files[filepath.Base(path)] = string(data)
	}
	return files
}

func wantFiles(t *testing.T, dir, pattern string, want map[string]string) {
	t.Helper()
	if got := contents(t, dir, pattern); !maps.Equal(got, want) {
		t.Errorf("%s matches %.60q, want %.60q", pattern, got, want)
	}
}

func TestAFileHasItsNameOnlyOnceCommitted(t *testing.T) {
	t.Chdir(t.TempDir())
	data := prepare(t, "new/out", "s", 1, "a", "b")
	wantFiles(t, "new/out", "*.txt", nil)
	dir, err := filepath.Abs("new/out")
	must(t, err)
	t.Chdir(t.TempDir())
	must(t, textSink("elsewhere").Commit(t.Context(), data))
	wantFiles(t, dir, "*", map[string]string{"s-a1-t1.txt": "a\nb\n"})
}

func TestRacingCommitsPublishOnceWhileAConsumerTakesTheFile(t *testing.T) {
	dir := t.TempDir()
	for attempt := range 20 {
		data := prepare(t, dir, "s", attempt, "a")
		taken := make([]bool, 4)
		var group errgroup.Group
		for i := range taken {
			group.Go(func() error {
				err := textSink(dir).Commit(t.Context(), data)
				taken[i] = os.Remove(filepath.Join(dir, "s-a"+strconv.Itoa(attempt)+"-t1.txt")) == nil
				return err
			})
		}
		must(t, group.Wait())
		if n := len(slices.DeleteFunc(taken, func(b bool) bool { return !b })); n != 1 {
			t.Fatalf("the file appeared %d times", n)
		}
		must(t, textSink(dir).Abort(t.Context(), "s", attempt+1))
		must(t, textSink(dir).Commit(t.Context(), data))
		wantFiles(t, dir, "*", nil)
	}
}

func TestALostTransactionIsNotTakenAsPublished(t *testing.T) {
	for want, lose := range map[string]func(lines string) error{
		"was removed": os.Remove,
		"has 1 bytes": func(lines string) error { return os.Truncate(lines, 1) },
		"is gone":     func(lines string) error { return os.RemoveAll(filepath.Dir(lines)) },
	} {
		dir := filepath.Join(t.TempDir(), "out")
		data := prepare(t, dir, "s", 1, "a")
		must(t, lose(filepath.Join(dir, ".s~1~t1"+linesSuffix)))
		for range 2 {
			err := textSink(dir).Commit(t.Context(), data)
			if wantError(t, err, dir, want); !errors.Is(err, engine.ErrTransactionLost) {
				t.Errorf("%v is not ErrTransactionLost", err)
			}
		}
		wantFiles(t, dir, "*.txt", nil)
	}
}

func TestAFileRemovedWhileOpenIsNotPrepared(t *testing.T) {
	dir := t.TempDir()
	tx := open(t, dir, "s", 1, "a")
	must(t, textSink(dir).Abort(t.Context(), "s", 2))
	_, err := tx.Prepare(nil)
	wantError(t, err, "removed while it was being written")
	must(t, tx.Discard())
}

func TestAbortTakesOnlyOlderAttemptsOfItsScope(t *testing.T) {
	dir := t.TempDir()
	sink := textSink(dir)
	must(t, sink.Commit(t.Context(), prepare(t, dir, "s", 1, "published")))
	prepare(t, dir, "s", 2, "aborted")
	must(t, open(t, dir, "s", 11, "discarded").Discard())
	kept := [][]byte{prepare(t, dir, "s", 10, "current"), prepare(t, dir, "s-a1", 1, "another's")}
	must(t, sink.Abort(t.Context(), "s", 10))
	for _, data := range kept {
		must(t, sink.Commit(t.Context(), data))
	}
	wantFiles(t, dir, "*", map[string]string{
		"s-a1-t1.txt": "published\n", "s-a10-t1.txt": "current\n", "s-a1-a1-t1.txt": "another's\n",
	})
	must(t, textSink(filepath.Join(dir, "never made")).Abort(t.Context(), "s", 1))
}

func TestAFullDiskLosesNoAcceptedLineAndKeepsNoOther(t *testing.T) {
	dir := t.TempDir()
	tx := open(t, dir, "s", 1)
	var usual syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &usual))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: blockSize * 3 / 2, Max: usual.Max}))
	var want strings.Builder
	var writeErr error
	for i := 0; writeErr == nil && i < blockSize; i++ {
		if writeErr = tx.Write(nil, strconv.Itoa(i)); writeErr == nil {
			want.WriteString(strconv.Itoa(i) + "\n")
		}
	}
	_, prepareErr := tx.Prepare(nil)
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &usual))
	if writeErr == nil || prepareErr == nil {
		t.Fatalf("with no room, Write gave %v and Prepare gave %v", writeErr, prepareErr)
	}
	must(t, tx.Write(nil, "room again"))
	data, err := tx.Prepare(nil)
	must(t, err)
	must(t, textSink(dir).Commit(t.Context(), data))
	wantFiles(t, dir, "*", map[string]string{"s-a1-t1.txt": want.String() + "room again\n"})
}

func TestJSONSinkWritesOneLineATupleAndNothingOfABadOne(t *testing.T) {
	type reading struct {
		Note  string
		Value float64
	}
	dir := t.TempDir()
	sink := JSONSink[reading](dir)
	tx, err := sink.Begin(nil, engine.TransactionID{Scope: "s", Attempt: 1, Serial: "t1"})
	must(t, err)
	must(t, tx.Write(nil, reading{"a\n<b>", 1}))
	wantError(t, tx.Write(nil, reading{"bad", math.NaN()}), "NaN")
	must(t, tx.Write(nil, reading{"c", 2}))
	data, err := tx.Prepare(nil)
	must(t, err)
	must(t, sink.Commit(t.Context(), data))
	wantFiles(t, dir, "*", map[string]string{
		"s-a1-t1.jsonl": `{"Note":"a\n<b>","Value":1}` + "\n" + `{"Note":"c","Value":2}` + "\n",
	})
}

func TestATupleThatIsNoJSONBecomesADeadLetter(t *testing.T) {
	type reading struct{ Value float64 }
	letters, topology := enginetest.NewSink[engine.DeadLetter](), engine.New("nan")
	topology.DeadLetters(letters)
	in := engine.AddSpout(topology, "in", CSV[reading](write(t, t.TempDir(), "a.csv", "value\nNaN\n1\n")))
	engine.AddSink(topology, "out", in.Shuffle(), JSONSink[reading](t.TempDir()))
	enginetest.Run(t, topology, func(r *enginetest.Rig) {
		if r.Finish(); len(letters.Tuples()) != 1 {
			r.T.Errorf("got the dead letters %+v", letters.Tuples())
		}
	})
}

func TestAFileInPlaceOfTheFolderIsNamed(t *testing.T) {
	path := write(t, t.TempDir(), "out", "")
	must(t, textSink(path).Abort(t.Context(), "s", 1))
	_, err := textSink(path).Begin(nil, engine.TransactionID{Scope: "s", Attempt: 1, Serial: "t1"})
	wantError(t, err, path, "a file has that name")
}
