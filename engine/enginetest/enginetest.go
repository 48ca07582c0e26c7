// Package enginetest runs a topology in a unit test: on the real master and containers, in one process, and in
// simulated time, so that an hour takes a moment and no test sleeps.
//
//	orders, totals := enginetest.NewSource[Order](1), enginetest.NewSink[Total]()
//	enginetest.Run(t, build(orders, totals), func(r *enginetest.Rig) {
//		orders.Send(Order{...})
//		r.Rescale("per-minute", 3)
//		r.Crash()
//		r.Advance(time.Minute)
//		got := totals.Tuples()
//	})
//
// The clock is that of [testing/synctest]. It starts at midnight UTC on 1 January 2000, and moves only while every
// goroutine waits for another or for a time. So give the topology fakes in place of services on the network.
package enginetest

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/internal/backstage"
	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/storage"
)

// patience is how much simulated time any one thing may take.
const patience = time.Hour

// A Rig is a running topology. Its methods end the test if they fail, or if the topology has failed or restored when
// it was not made to.
type Rig struct {
	// T is the test within its simulated time. Report failures to it.
	T *testing.T

	program  *instance.Program
	cluster  *embedded.Cluster
	log      log
	restores int // that the test has caused
}

// Run starts a topology in two containers, calls test, and stops it. If the test fails, it shows the topology's log.
func Run(t *testing.T, topology *engine.Topology, test func(*Rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &Rig{T: t}
		t.Cleanup(func() {
			if r.cluster != nil {
				r.cluster.Close()
			}
			time.Sleep(patience) // for handlers that are asleep
			if t.Failed() {
				t.Log("the topology's log:\n" + r.log.text.String())
			}
		})
		r.start(topology, nil)
		test(r)
	})
}

func (r *Rig) start(topology *engine.Topology, from *checkpoint.Checkpoint) {
	r.T.Helper()
	var err error
	r.program, err = backstage.Build(topology)
	if r.must(err); from != nil {
		r.must(from.Fits(r.program.Logical))
	}
	r.cluster, err = embedded.Start(r.T.Context(), r.program, embedded.Options{
		Logger: slog.New(slog.NewTextHandler(&r.log, nil)), Containers: min(len(r.program.Components), 2), Restore: from,
	})
	r.must(err)
	r.restores = 0
	r.running()
}

// Settle returns once the topology has read all that its sources have, dealt with it, and published its output.
// Hardly any time passes, unless handlers sleep. Sources that are not [engine.Backlogger]s are not waited for.
func (r *Rig) Settle() {
	r.T.Helper()
	for deadline, behind := time.Now().Add(patience), true; behind; {
		if time.Now().After(deadline) {
			r.T.Fatalf("the topology has not caught up with its sources in %v", patience)
		}
		time.Sleep(time.Millisecond)
		r.checkpoint(func(ctx context.Context, taken *checkpoint.Checkpoint) (err error) {
			behind, err = r.behind(ctx, taken)
			return err
		})
	}
}

// Advance settles, lets time pass, and settles again. That is the wall clock: event time moves with the tuples.
func (r *Rig) Advance(d time.Duration) {
	r.T.Helper()
	r.Settle()
	time.Sleep(d)
	r.Settle()
}

// Rescale gives a component a number of instances, live.
func (r *Rig) Rescale(component string, instances int) {
	r.T.Helper()
	r.watching(func(ctx context.Context) error {
		_, err := r.cluster.Master().Update(ctx, control.UpdateRequest{ID: launch.NewID(), Parallelism: map[string]int{component: instances}})
		return err
	})
}

// Crash lets the topology work on what it has been sent, with no checkpoint, and then kills a container. It returns
// once the topology has gone back to its last checkpoint, and runs again.
func (r *Rig) Crash() {
	r.T.Helper()
	time.Sleep(time.Millisecond)
	before := r.running()
	if before.Phase.Ended() {
		r.T.Fatal("the topology cannot crash, as it has finished")
	}
	p, err := r.cluster.Plan(r.T.Context(), before)
	r.must(err)
	r.restores++
	r.must(r.cluster.Scheduler.Restart(r.T.Context(), r.cluster.Topology.Job(), p.Containers[r.restores%len(p.Containers)].Name()))
	r.await(func(rec *record.Record) bool { return rec.Attempt > before.Attempt && rec.Phase == record.Running })
}

// Restore settles, takes a savepoint, stops the topology, and starts another from the savepoint, as a new version of
// the program would be. That may be the same one.
func (r *Rig) Restore(topology *engine.Topology) {
	r.T.Helper()
	r.Settle()
	saved := storage.NewMemory()
	r.checkpoint(func(ctx context.Context, taken *checkpoint.Checkpoint) error {
		return taken.Published().Copy(ctx, saved, "savepoint")
	})
	from, err := checkpoint.Open(r.T.Context(), saved, "savepoint")
	r.must(err)
	r.cluster.Close()
	r.cluster = nil
	r.start(topology, from)
}

// Finish waits until all sources have ended, all windows have closed, and all output is published.
func (r *Rig) Finish() {
	r.T.Helper()
	r.await(func(rec *record.Record) bool { return rec.Phase == record.Finished })
}

// Failure waits for the topology's code to fail, and returns the error, with its instance and source position. The
// test should end then, since the topology will most likely fail again.
func (r *Rig) Failure() error {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.T.Context(), patience)
	defer cancel()
	rec, err := r.cluster.Await(ctx, func(rec *record.Record) bool { return r.unexpected(rec) != nil || rec.Phase.Ended() })
	if err != nil || r.unexpected(rec) == nil {
		r.T.Fatal("the topology has not failed")
	}
	return rec.Failure
}

func (r *Rig) must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

func (r *Rig) unexpected(rec *record.Record) error {
	if rec.Restores > r.restores || rec.Phase == record.Failed {
		return fmt.Errorf("the topology has failed: %w\n%s", rec.Failure, rec.Failure.Stack)
	}
	return nil
}

func (r *Rig) await(done func(*record.Record) bool) *record.Record {
	r.T.Helper()
	ctx, cancel := context.WithTimeout(r.T.Context(), patience)
	defer cancel()
	rec, err := r.cluster.Await(ctx, func(rec *record.Record) bool { return done(rec) || rec.Phase.Ended() || r.unexpected(rec) != nil })
	if err != nil {
		r.T.Fatalf("gave up on the topology after %v; to finish, it needs all its sources to end", patience)
	}
	r.must(r.unexpected(rec))
	return rec
}

func (r *Rig) running() *record.Record {
	r.T.Helper()
	return r.await(func(rec *record.Record) bool { return rec.Phase == record.Running })
}

// watching calls the master, and gives up as soon as the topology fails.
func (r *Rig) watching(call func(context.Context) error) {
	r.T.Helper()
	r.running()
	ctx, cancel := context.WithTimeout(r.T.Context(), patience)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer cancel()
		_, _ = r.cluster.Await(ctx, func(rec *record.Record) bool { return r.unexpected(rec) != nil }) // running tells
	})
	err := call(ctx)
	cancel()
	watcher.Wait()
	r.running()
	r.must(err)
}

func (r *Rig) checkpoint(use func(context.Context, *checkpoint.Checkpoint) error) {
	r.T.Helper()
	r.watching(func(ctx context.Context) error {
		err := r.cluster.Master().Checkpoint(ctx, func(taken *checkpoint.Checkpoint) error { return use(ctx, taken) })
		rec, _ := r.cluster.Await(ctx, func(*record.Record) bool { return true }) // nil once ctx has ended
		if err == nil || rec == nil || !rec.Committed().Final {
			return err
		}
		// The topology has finished, and its master has gone.
		last, err := checkpoint.Open(ctx, r.cluster.Storage, rec.Committed().Folder)
		if err != nil {
			return err
		}
		return use(ctx, last)
	})
}

// behind reports whether any source has input beyond a checkpoint.
func (r *Rig) behind(ctx context.Context, taken *checkpoint.Checkpoint) (bool, error) {
	for i, c := range r.program.Logical.Components {
		backlog := r.program.Components[i].Backlog
		if backlog == nil {
			continue
		}
		positions, err := instance.Positions(ctx, taken, c.Name)
		if err != nil {
			return false, err
		}
		for _, split := range taken.Component(c.Name).Splits {
			if tuples, _, err := backlog(ctx, split, positions[split]); tuples > 0 || err != nil {
				return true, err
			}
		}
	}
	return false, nil
}

type log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}
