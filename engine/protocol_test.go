package engine

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
)

var (
	seeds     = flag.Int("seeds", 200, "how many seeds the protocol test runs")
	firstSeed = flag.Uint64("seed", 1, "the first of them")
)

// TestOutputIsTheSameWhateverHappens runs random topologies on the real master and containers, in simulated time,
// through random changes and faults. A seed fixes the graph, the input, the faults and every delay.
func TestOutputIsTheSameWhateverHappens(t *testing.T) {
	var switches, restores atomic.Int64
	t.Run("seed", func(t *testing.T) {
		for seed := *firstSeed; seed < *firstSeed+uint64(*seeds); seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					r := runTrial(t, seed)
					switches.Add(int64(r.switches))
					restores.Add(int64(r.restores))
				})
			})
		}
	})
	t.Logf("%d seeds, %d switches, %d restores", *seeds, switches.Load(), restores.Load())
	if *seeds >= 100 && (switches.Load() < int64(*seeds) || restores.Load() < int64(*seeds)/2) {
		t.Error("too few of the changes and faults took effect for the test to mean much")
	}
}

// A trial is one seed's run.
type trial struct {
	*graph
	*weather
	ctx      context.Context
	cluster  *embedded.Cluster
	log      *slog.Logger
	helpers  sync.WaitGroup
	harmful  bool // some fault may have called for a restore
	switches int
	restores int
}

func runTrial(t *testing.T, seed uint64) *trial {
	r := rand.New(rand.NewPCG(seed, 0))
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	var log lockedBuffer
	tr := &trial{graph: randomGraph(r), ctx: ctx, log: slog.New(slog.NewTextHandler(&log, nil)), weather: &weather{
		seed: seed, latency: pick(r, time.Microsecond, 2*time.Millisecond, 20*time.Millisecond),
		isolated: map[string]bool{}, address: map[string]string{},
	}}
	tr.replace = func(container string) { tr.helpers.Go(func() { tr.cluster.Run(ctx, container) }) }
	program, err := tr.topology.build()
	if err != nil {
		t.Fatal(err)
	}
	tr.cluster, err = embedded.Start(ctx, program, embedded.Options{
		Logger: tr.log, Containers: 1 + r.IntN(3), Network: &embedded.Network{Tap: tr.tap}, Intercept: tr.intercept,
	})
	if err != nil {
		t.Fatal(err)
	}
	gentle := r.IntN(3) == 0
	for step := range 4 + r.IntN(16) {
		time.Sleep(time.Duration(r.Int64N(int64(800 * time.Millisecond))))
		tr.disturb(rand.New(rand.NewPCG(seed, uint64(step)+1)), step, gentle)
	}
	end, err := tr.cluster.Await(ctx, func(r *record.Record) bool { return r.Phase.Ended() })
	if err != nil {
		status, _ := tr.cluster.Master().Status(ctx, struct{}{})
		t.Errorf("the run did not end: %v; it waits for %q", err, status.Waiting)
	} else if tr.restores = end.Restores; end.Phase != record.Finished {
		t.Errorf("the run failed: %v", end.Failure)
	} else {
		tr.check(t)
	}
	cancel()
	tr.cluster.Close()
	tr.helpers.Wait()
	time.Sleep(time.Minute) // for the delays that were under way
	tr.switches = strings.Count(log.String(), "switching to epoch")
	if t.Failed() {
		t.Logf("%s\nto run it again: go test ./engine -run WhateverHappens -seed %d -seeds 1", log.String(), seed)
	}
	return tr
}

// disturb starts one change or fault. A gentle one must cost no restore.
func (tr *trial) disturb(r *rand.Rand, step int, gentle bool) {
	lasting := time.Duration(r.Int64N(int64(1200 * time.Millisecond)))
	outage := func(away *atomic.Int32) {
		away.Add(1)
		time.Sleep(4 * lasting)
		away.Add(-1)
	}
	faults := map[string]func(){
		"master crashes":        func() { tr.restart(launch.Master) },
		"master loses its node": func() { _ = tr.cluster.State.Delete(tr.ctx, tr.cluster.Topology.MasterNode()) },
		"rival master":          func() { tr.rival(lasting) },
		"reply lost":            func() { tr.loseReply.Store(true) },
		"storage away":          func() { outage(&tr.storageAway) },
		"state manager away":    func() { outage(&tr.stateAway) },
		"scheduler away":        func() { outage(&tr.schedulerAway) },
	}
	if !gentle {
		tr.harmful = true
		maps.Copy(faults, map[string]func(){
			"container crashes": func() { tr.restart(tr.someContainer(r)) },
			"both crash":        func() { tr.restart(tr.someContainer(r)); tr.restart(launch.Master) },
			"all crash":         func() { tr.restart(tr.containers()...) },
			"container drained": func() { tr.terminate(tr.someContainer(r)) },
			"node drained":      func() { tr.terminate(tr.someContainer(r), launch.Master) },
			"connection cut":    func() { tr.cut(r) },
			"user error":        func() { tr.failNext.Store(true) },
			"container cut off": func() { defer tr.isolate(tr.someContainer(r))(); time.Sleep(8 * lasting) },
		})
	}
	if r.IntN(3) > 0 {
		u := control.UpdateRequest{ID: fmt.Sprint("update-", step), Parallelism: map[string]int{}, Containers: r.IntN(4)}
		for range 1 + r.IntN(3) {
			u.Parallelism[pick(r, tr.resizable...)] = 1 + r.IntN(4)
		}
		for range pick(r, 1, 1, 2) { // the same command may come twice
			tr.helpers.Go(func() {
				if m := tr.cluster.Master(); m != nil {
					_, err := m.Update(tr.ctx, u)
					tr.log.Info("TEST: updated", "request", u, "error", err)
				}
			})
		}
		if r.IntN(2) == 0 {
			return
		}
	}
	name := pick(r, slices.Sorted(maps.Keys(faults))...)
	moment := pick(r, anyMoment, inPhase(record.Prepare), inPhase(record.Switch), inPhase(record.Switch), inPhase(record.Retire), inCheckpoint, inRestore)
	tr.helpers.Go(func() {
		soon, cancel := context.WithTimeout(tr.ctx, 2*time.Second)
		defer cancel()
		_, _ = tr.cluster.Await(soon, moment) // or else now
		tr.wait(r)
		tr.log.Info("TEST: " + name)
		faults[name]()
	})
}

func anyMoment(*record.Record) bool      { return true }
func inCheckpoint(r *record.Record) bool { return r.Pending != nil }
func inRestore(r *record.Record) bool    { return r.Phase == record.Loading }

func inPhase(phase record.Stage) func(*record.Record) bool {
	return func(r *record.Record) bool { return r.Change != nil && r.Change.Phase == phase }
}

func (tr *trial) containers() (names []string) {
	job, _ := tr.cluster.Scheduler.Inspect(tr.ctx, "")
	for _, c := range job.Containers {
		names = append(names, c.Name)
	}
	return names
}

func (tr *trial) someContainer(r *rand.Rand) string {
	workers := slices.DeleteFunc(tr.containers(), func(name string) bool { return name == launch.Master })
	if len(workers) == 0 {
		return ""
	}
	return pick(r, workers...)
}

func (tr *trial) restart(containers ...string) {
	for _, name := range containers {
		_ = tr.cluster.Scheduler.Restart(tr.ctx, "", name) // it may be gone
	}
}

// rival has a second master take over while the first still runs.
func (tr *trial) rival(lasting time.Duration) {
	ctx, cancel := context.WithTimeout(tr.ctx, lasting)
	defer cancel()
	tr.helpers.Go(func() {
		time.Sleep(lasting / 4)
		_ = tr.cluster.State.Delete(tr.ctx, tr.cluster.Topology.MasterNode())
	})
	tr.cluster.Run(ctx, "master-b")
}

func (tr *trial) check(t *testing.T) {
	got := map[string]int{}
	for _, line := range tr.sink.output() {
		got[line]++
	}
	undisturbed := tr.restores == 0 && (tr.queue == nil || tr.queue.fails == 0)
	if !tr.harmful && tr.restores > 0 {
		t.Errorf("%d restores, though no container or connection was harmed", tr.restores)
	}
	var wrong []string
	for line, n := range got {
		// Counts are rolled back with the state, and only items have ids that last.
		counted := strings.HasPrefix(line, "count") && tr.guarantee != EffectivelyOnce && !undisturbed
		repeats := tr.guarantee == AtLeastOnce && !undisturbed && tr.want[line] > 0
		if n > tr.want[line] && !counted && !repeats {
			wrong = append(wrong, fmt.Sprintf("%q came %d times, not %d", line, n, tr.want[line]))
		}
	}
	for line, n := range tr.want {
		if got[line] < n && (tr.guarantee != AtMostOnce || undisturbed) {
			wrong = append(wrong, fmt.Sprintf("%q is lost", line))
		}
	}
	if slices.Sort(wrong); len(wrong) > 0 {
		t.Errorf("under %s, %d of %d lines are wrong:\n%s", tr.guarantee, len(wrong), len(tr.want), strings.Join(wrong[:min(len(wrong), 10)], "\n"))
	}
	if q := tr.queue; q != nil && (q.inFlight > 0 || len(q.waiting) > 0) {
		t.Errorf("%d messages were never acked", q.inFlight+len(q.waiting))
	}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
