package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
)

// masterless is a state manager that never names a master, so its container never comes.
type masterless struct{ statemgr.Manager }

func (masterless) Watch(ctx context.Context, _ string) <-chan []byte {
	never := make(chan []byte)
	context.AfterFunc(ctx, func() { close(never) })
	return never
}

// keepAway keeps a container from coming, whenever it starts while away is set.
func keepAway(container string, away *atomic.Bool) func(*embedded.Process) {
	return func(p *embedded.Process) {
		if p.Name == container && away.Load() {
			p.State = masterless{p.State}
		}
	}
}

func (r *rig) wantJob(containers ...string) {
	r.t.Helper()
	settle()
	job, err := r.Scheduler.Inspect(r.ctx, "")
	r.must(err)
	var got []string
	for _, c := range job.Containers {
		got = append(got, c.Name)
	}
	wantInAnyOrder(r.t, "the job", got, append(containers, launch.Master)...)
}

func TestAChangeWhoseContainerNeverComesIsDropped(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var away atomic.Bool
		away.Store(true)
		top, input := New("dropped"), new(feed[int])
		top.SetConfig("egret.prepare_timeout", "12s")
		out := addCounter(top, AddSpout(top, "read", input))
		r := launchWith(t, top, embedded.Options{Intercept: keepAway("c2", &away)})
		input.add(upTo(20)...)
		before, grow := r.running(), control.UpdateRequest{Parallelism: map[string]int{"count": 4}, Containers: 2}
		wantMention(t, r.update(grow), "container 2 did not come within 12s; the topology stays at its old size")
		wantInAnyOrder(t, "the output meanwhile", out.output(), countsOf(upTo(20))...)
		if r.wantJob("c1"); r.record().Plan != before.Plan {
			t.Error("the plan has changed")
		}
		r.must(r.update(grow))
		r.wantJob("c1", "c3")
		input.add(upTo(20)...)
		input.end()
		r.finish(0)
		wantInAnyOrder(t, "the output", out.output(), countsOf(upTo(20), upTo(20))...)
	})
}

func TestTheShardsOfAContainerThatNeverReturnsGoToSurvivors(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var away atomic.Bool
		top, input := New("lost"), new(feed[int])
		out := addCounter(top, AddSpout(top, "read", input), Parallelism(3))
		r := launchWith(t, top, embedded.Options{Containers: 3, Intercept: keepAway("c2", &away)})
		input.add(upTo(40)...)
		r.checkpoint()
		away.Store(true)
		r.crash("c2")
		input.add(upTo(40)...)
		r.running()
		r.wantJob("c1", "c3")
		input.end()
		r.finish(1)
		wantInAnyOrder(t, "the output", out.output(), countsOf(upTo(40), upTo(40))...)
	})
}

func TestAnInstanceThatIgnoresCancellationMakesItsContainerExit(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var stuck atomic.Bool
		top := New("stubborn")
		Handle(AddBolt(top, "stubborn"), AddSpout(top, "read", sourceOf(1)).Shuffle(), func(*Context, int) error {
			if !stuck.Swap(true) {
				<-t.Context().Done()
			}
			return nil
		})
		r := launchIn(t, top, 2)
		settle()
		first := r.record().Members[2].Incarnation
		r.crash("c1")
		began := time.Now()
		if rec := r.running(); rec.Members[2].Incarnation == first || time.Since(began).Round(time.Second) != 2*time.Second {
			t.Errorf("after %v, container 2 is %v; want a new one after 2s", time.Since(began), rec.Members[2])
		}
		wantMention(t, r.log.String(), "instance=stubborn-0", "recovery_test.go", "did not stop within 2 s")
		r.finish(1)
	})
}

func TestABigStateMovesInSeveralSteps(t *testing.T) {
	simulate(t, func(t *testing.T) {
		const keys, size = 64, plan.StepBytes / 8
		top, input := New("big"), new(feed[int])
		keep := AddKeyedBolt[int, []byte](top, "keep", KeyGroups(64))
		sizes := AddStream[string](keep, "sizes")
		HandleKeyed(keep, Fields(AddSpout(top, "read", input), itself), func(c *Context, state *[]byte, key int) error {
			if *state == nil {
				*state = make([]byte, size)
			}
			(*state)[size-1]++
			sizes.Emit(c, fmt.Sprint(key, "=", (*state)[size-1]))
			return nil
		})
		out := collect(top, "out", sizes)
		r := launchIn(t, top, 2)
		input.add(upTo(keys)...)
		r.checkpoint()
		r.resize("keep", 2) // which moves about 4 MiB
		if steps := strings.Count(r.log.String(), "switching to epoch"); steps < 3 || steps > 8 {
			t.Errorf("the change took %d steps", steps)
		}
		input.add(upTo(keys)...)
		input.end()
		r.finish(0)
		wantInAnyOrder(t, "the output", out.output(), countsOf(upTo(keys), upTo(keys))...)
	})
}

// A failingSink answers each commit with an error, for as long as it has one.
type failingSink struct {
	*memorySink[int]
	err atomic.Pointer[error]
}

func (s *failingSink) Commit(ctx context.Context, prepared []byte) error {
	if err := s.err.Load(); err != nil {
		return *err
	}
	return s.memorySink.Commit(ctx, prepared)
}

func TestACommitIsTriedAgainUntilItsTransactionExpires(t *testing.T) {
	simulateEach(t, map[string]bool{"found by the sink": false, "found by the master": true},
		func(t *testing.T, restore bool) {
			top, input, sink := New("expiry"), new(feed[int]), &failingSink{memorySink: newMemorySink[int]()}
			AddSink(top, "out", AddSpout(top, "read", input).Shuffle(), sink)
			r := launchIn(t, top, 1)
			refuse := func(n int) {
				sink.err.Store(new(errInjected))
				input.add(n)
				r.checkpoint()
				settle()
			}
			refuse(1)
			status, err := r.Master().Status(r.ctx, struct{}{})
			r.must(err)
			wantMention(t, status.Away["sink"], "out-0: an injected outage")
			sink.err.Store(nil)
			r.checkpoint()
			if refuse(2); restore {
				r.crash("c1")
			}
			sink.err.Store(new(fmt.Errorf("transaction 7: %w", ErrTransactionLost)))
			rec := r.await(func(rec *record.Record) bool { return rec.Phase == record.Failed })
			wantMention(t, rec.Failure, "out", "transaction 7: the transaction is lost")
			wantInOrder(t, "the output", sink.output(), 1)
		})
}

func TestAnInstanceThatCannotOpenDropsItsChangeWithNoRestore(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var full atomic.Bool
		top, input := New("full"), new(feed[int])
		call := AddBolt(top, "call")
		Handle(call, AddSpout(top, "read", input).Shuffle(), ignore)
		PerInstance(call, func(*Context) (any, error) {
			if full.Load() {
				return nil, errors.New("too many connections")
			}
			return nil, nil
		})
		r := launchIn(t, top, 1)
		r.running()
		full.Store(true)
		wantMention(t, r.update(control.UpdateRequest{Parallelism: map[string]int{"call": 2}}),
			"call-1: too many connections; the topology stays at its old size")
		full.Store(false)
		r.resize("call", 2)
		input.end()
		r.finish(0)
	})
}

func TestAnUpdateThatARestoreFinishesReturnsOnlyOnceItsPlanRuns(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var failed atomic.Bool
		top := New("late")
		work := AddBolt(top, "work")
		Handle(work, AddSpout(top, "read", new(feed[int])).Shuffle(), ignore)
		PerInstance(work, func(*Context) (any, error) { time.Sleep(time.Second); return nil, nil })
		work.OnFlush(func(*Context) error {
			if !failed.Swap(true) {
				return errors.New("at the switch")
			}
			return nil
		})
		r := launchIn(t, top, 1)
		if r.resize("work", 2); r.record().Phase != record.Running || r.record().Restores != 1 {
			t.Errorf("the update returned at %+v", r.record())
		}
	})
}

// A lateConn delays what is written to it.
type lateConn struct{ net.Conn }

func (c lateConn) Write(p []byte) (int, error) {
	time.Sleep(50 * time.Millisecond)
	return c.Conn.Write(p)
}

func TestAFailureIsBlamedOnItsInstanceAlthoughItsContainerIsSlowToReportIt(t *testing.T) {
	simulateEach(t, map[string]string{"the first": "c1", "the second": "c2"}, func(t *testing.T, slow string) {
		top := New("blamed")
		numbers := AddSpout(top, "read", script[int](func(_ *Context, n int) (int, error) {
			time.Sleep(time.Millisecond)
			return n, nil
		}))
		Handle(AddBolt(top, "work"), numbers.Shuffle(), func(_ *Context, n int) error {
			if n == 500 {
				return errors.New("it does not add up")
			}
			return nil
		})
		r := launchWith(t, top, embedded.Options{Containers: 2, Network: &embedded.Network{Tap: func(from, to string, conn net.Conn) net.Conn {
			if strings.HasPrefix(from, slow) && strings.HasPrefix(to, launch.Master) {
				return lateConn{conn}
			}
			return conn
		}}})
		wantMention(t, r.failure(), "work-0: it does not add up")
	})
}

// A sluggishState takes longer over its first write than a container may be silent.
type sluggishState struct {
	statemgr.Manager
	written atomic.Bool
}

func (s *sluggishState) Put(ctx context.Context, path string, data []byte, v statemgr.Version) (statemgr.Version, error) {
	if !s.written.Swap(true) {
		time.Sleep(time.Minute)
	}
	return s.Manager.Put(ctx, path, data, v)
}

func TestTheTimeThatAMasterNeedsToTakeOfficeIsNoContainersSilence(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var successor atomic.Bool
		top := New("patient")
		Handle(AddBolt(top, "drop", Parallelism(2)), AddSpout(top, "read", new(feed[int])).Shuffle(), ignore)
		r := launchWith(t, top, embedded.Options{Containers: 2, Intercept: func(p *embedded.Process) {
			if p.Name == launch.Master && successor.Load() {
				p.State = &sluggishState{Manager: p.State}
			}
		}})
		term := r.checkpoint().Term
		successor.Store(true)
		r.must(r.Scheduler.Restart(r.ctx, "", launch.Master))
		r.await(func(rec *record.Record) bool { return rec.Term > term })
		if rec := r.checkpoint(); rec.Restores > 0 {
			t.Errorf("it has restored for %v", rec.Failure)
		}
	})
}
