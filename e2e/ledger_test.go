package e2e

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/storage"
)

// A promise is a row of the table of guarantees.
type promise struct {
	name      string
	guarantee engine.Guarantee
	acked     bool // the spout is Heron-style, and reads a queue
}

func effectivelyOnce() promise { return promise{"effectively-once", engine.EffectivelyOnce, false} }

func promises() []promise {
	return []promise{
		effectivelyOnce(),
		{"at-least-once", engine.AtLeastOnce, false},
		{"at-most-once", engine.AtMostOnce, false},
		{"acked", engine.AtLeastOnce, true},
	}
}

// A ledger is a running internal/ledger, with the test's side of it: the input, and the check of the output.
type ledger struct {
	*topology
	promise
	folder   steer.Folder
	rate     atomic.Int64 // records offered per second
	endInput func()
}

const (
	calmRate           = 200
	checkpointInterval = 250 * time.Millisecond
)

// startLedger submits a ledger, whose input comes at calmRate. flags are for submit, and args for the program.
func startLedger(s *site, p promise, flags []string, args ...string) *ledger {
	t := s.t
	t.Helper()
	l := &ledger{promise: p, folder: steer.Folder(s.path("ledger"))}
	must(t, os.MkdirAll(l.folder.Path(steer.SlowHosts), 0o755))
	must(t, l.folder.Offer(0))
	if p.acked {
		args = append(args, "--queue", serveQueue(t, l.folder))
	}
	l.topology = s.submit("ledger", slices.Concat(
		[]string{"--config-property", "egret.checkpoint_interval=" + checkpointInterval.String()}, flags,
		[]string{"--", "--dir", string(l.folder), "--guarantee", string(p.guarantee)}, args)...)

	l.rate.Store(calmRate)
	ctx, cancel := context.WithCancel(t.Context())
	var feeding sync.WaitGroup
	feeding.Go(func() { l.feed(ctx) })
	l.endInput = func() { cancel(); feeding.Wait() }
	t.Cleanup(l.endInput)
	return l
}

func (l *ledger) feed(ctx context.Context) {
	ticker := time.NewTicker(steer.OfferEvery)
	defer ticker.Stop()
	for owed, last := 0.0, time.Now(); ctx.Err() == nil; {
		now := <-ticker.C
		owed, last = owed+now.Sub(last).Seconds()*float64(l.rate.Load()), now
		if err := l.folder.Offer(int(owed)); err != nil {
			l.t.Error(err)
			return
		}
		owed -= float64(int(owed))
	}
}

// set makes one of the files that steer the topology, and gives the function that removes it.
func (l *ledger) set(name, text string) (unset func()) {
	must(l.t, l.folder.Write(name, text))
	return func() { must(l.t, l.folder.Remove(name)) }
}

// awaitAnswer does something, and waits for the topology to write a file in answer.
func (l *ledger) awaitAnswer(name string, ask func()) {
	l.t.Helper()
	if err := l.folder.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		must(l.t, err)
	}
	ask()
	eventually(l.t, "the topology's answer", func() error { return unless(l.folder.Has(name), "there is no file %q", name) })
}

// stall returns once tally-0 is stuck.
func (l *ledger) stall() (release func()) {
	l.t.Helper()
	l.awaitAnswer(steer.Stalled, func() { release = l.set(steer.Stall, "") })
	return release
}

// suspendCheckpoints returns once none is under way, and none will be until resume is called.
func (l *ledger) suspendCheckpoints() (resume func()) {
	l.t.Helper()
	every := func(d time.Duration) { l.run("update", "--runtime-config", "egret.checkpoint_interval:"+d.String()) }
	every(time.Hour)
	l.awaitRecord("the last checkpoint", noCheckpointPending)
	return func() { every(checkpointInterval) }
}

// awaitSteady waits until the topology runs with nothing amiss, and has committed a checkpoint in that state. Only
// processes that are alive can have had a part in that checkpoint.
func (l *ledger) awaitSteady() control.Status {
	l.t.Helper()
	marker := l.record().Marker.ID
	l.awaitRecord("a new checkpoint", func(r *record.Record) bool {
		return r.Phase == record.Running && r.Change == nil && r.Committed().ID > marker
	})
	return l.await("nothing to be away", func(s control.Status) bool {
		return s.State == control.Running && len(s.Away) == 0
	})
}

// awaitFlow waits until so many more records have reached the sink. It asks only the containers themselves.
func (l *ledger) awaitFlow(containers []control.Container, records float64) {
	l.t.Helper()
	sunk := func() float64 { return l.scrape(containers...).sum("egret_tuples_in_total", "component=sink") }
	before := sunk()
	eventually(l.t, "records to flow", func() error {
		n := sunk() - before
		return unless(n >= records, "%v have reached the sink, of %v", n, records)
	})
}

// finish ends the input, waits for the topology to finish, and holds its output to the promise.
func (l *ledger) finish() control.Status {
	l.t.Helper()
	l.endInput()
	l.set(steer.End, "")
	end := l.awaitFinished()
	l.checkOutput()
	return end
}

func (l *ledger) checkOutput() {
	t := l.t
	t.Helper()
	offered, _, err := l.folder.Offered()
	must(t, err)
	seen, highest := make([]int, offered), make([]int64, steer.Keys)
	var lost, repeated, miscounted []int64
	for _, line := range publishedLines(t, l.folder.Path(steer.Output)) {
		var id, key, n int64
		if _, err := fmt.Sscan(line, &id, &key, &n); err != nil || id < 0 || id >= offered || key != id%steer.Keys {
			t.Fatalf("the output has the line %q", line)
		}
		if seen[id]++; seen[id] > 1 {
			repeated = append(repeated, id)
		}
		// A key's records keep their order, so the count that an undisturbed run gives is known.
		exact := id/steer.Keys + 1
		if n != exact && l.guarantee != engine.AtMostOnce && !l.acked || n > exact && l.guarantee == engine.AtMostOnce {
			miscounted = append(miscounted, id)
		}
		highest[key] = max(highest[key], n)
	}
	for id := range offered {
		if seen[id] == 0 {
			lost = append(lost, id)
		}
		if l.acked && highest[id%steer.Keys] <= id/steer.Keys { // the queue reorders, but the state must miss nothing
			miscounted = append(miscounted, id)
		}
	}
	t.Logf("%s: %d records, %d lost, %d repeated", l.name, offered, len(lost), len(repeated))
	forbid := func(what string, ids []int64) {
		t.Helper()
		if len(ids) > 0 {
			t.Errorf("%s, yet %d records were %s, such as %v", l.name, len(ids), what, ids[:min(len(ids), 20)])
		}
	}
	forbid("miscounted", miscounted)
	if l.guarantee != engine.AtMostOnce {
		forbid("lost", lost)
	} else if len(lost) > int(offered)*3/4 {
		t.Errorf("%d of %d records were lost, which leaves too few to show that none is repeated", len(lost), offered)
	}
	if l.guarantee != engine.AtLeastOnce {
		forbid("repeated", repeated)
	}
}

func (l *ledger) openCheckpoint(c record.Checkpoint) *checkpoint.Checkpoint {
	l.t.Helper()
	opened, err := checkpoint.Open(l.t.Context(), storage.NewDir(l.path("disk")), c.Folder)
	must(l.t, err)
	return opened
}

// checkStorage checks that a finished topology keeps nothing of its past but the retained checkpoints.
func (l *ledger) checkStorage() {
	l.t.Helper()
	r := l.record()
	folder := l.Folder(r.Submission)
	needed := []string{folder.Program(), folder.Spec(), r.Plan, folder.Master(r.Term), folder.Fence(r.Attempt - 1)}
	for _, c := range r.Checkpoints {
		needed = append(needed, l.openCheckpoint(c).Files()...)
	}
	var reservations, useless []string
	for _, name := range l.storedFiles() {
		if path.Dir(name) == folder.Reservations() {
			reservations = append(reservations, name)
		} else if !slices.Contains(needed, name) {
			useless = append(useless, name)
		}
	}
	if len(reservations) > steer.Splits { // one for each instance of the spout
		useless = append(useless, reservations...)
	}
	if len(useless) > 0 {
		l.t.Errorf("storage still holds %v", useless)
	}
}
