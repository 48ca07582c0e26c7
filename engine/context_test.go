package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/internal/plan"
)

func TestTicksComeOnTimeAndOnceMoreAtTheEnd(t *testing.T) {
	simulateEach(t, map[string]time.Duration{"idle": 0, "busy": 10 * time.Millisecond},
		func(t *testing.T, cost time.Duration) {
			top, input, handled := New("ticks"), new(feed[int]), 0
			tick := AddBolt(top, "tick")
			times := AddStream[time.Duration](tick, "times")
			Handle(tick, AddSpout(top, "read", input).Shuffle(), func(*Context, int) error {
				time.Sleep(cost)
				handled++
				return nil
			})
			var atLast int
			tick.OnTick(time.Second, func(c *Context) error {
				atLast = handled
				times.Emit(c, time.Since(Activated(c)).Round(time.Second/2))
				return nil
			})
			out := collect(top, "out", times)
			input.add(upTo(340)...)
			r := launchIn(t, top, 1)
			time.Sleep(3400 * time.Millisecond)
			input.end()
			r.finish(0)
			wantInOrder(t, "the ticks", out.output(), time.Second, 2*time.Second, 3*time.Second, 3500*time.Millisecond)
			if atLast != 340 {
				t.Errorf("the last tick came after %d of 340 tuples", atLast)
			}
		})
}

func TestWhatABoltGathersAndFlushesIsNeverLost(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, source := New("gather"), sourceOf(upTo(200)...)
		source.every = 100 * time.Millisecond
		gather := AddBolt(top, "gather", Parallelism(3))
		flushed := AddStream[int](gather, "flushed")
		gathered := PerInstance(gather, func(*Context) (*notes[int], error) { return new(notes[int]), nil })
		Handle(gather, AddSpout(top, "read", source).Shuffle(), func(c *Context, n int) error {
			gathered.Get(c).add(n)
			return nil
		})
		gather.OnFlush(func(c *Context) error {
			for _, n := range gathered.Get(c).take() {
				flushed.Emit(c, n)
			}
			return nil
		})
		out := collect(top, "out", flushed)
		r := launchIn(t, top, 2)
		time.Sleep(2 * time.Second)
		r.resize("gather", 1)
		r.checkpoint()
		time.Sleep(2 * time.Second)
		r.crash("c1")
		r.finish(1)
		wantInAnyOrder(t, "the output", out.output(), upTo(200)...)
	})
}

// What it emitted would follow its last marker, and so reach nobody.
func TestARetiredInstanceDoesNotTickAgain(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, calls := New("retire"), new(notes[string])
		tick := AddBolt(top, "tick", Parallelism(2))
		Handle(tick, AddSpout(top, "read", new(feed[int])).Shuffle(), ignore)
		note := func(call string, cost time.Duration) func(*Context) error {
			return func(c *Context) error {
				if c.Index() == 1 {
					time.Sleep(cost)
					calls.add(call)
				}
				return nil
			}
		}
		tick.OnTick(time.Second, note("tick", 0))
		tick.OnFlush(note("flush", time.Second))
		r := launchIn(t, top, 1)
		time.Sleep(1500 * time.Millisecond)
		r.resize("tick", 1)
		settle()
		wantInOrder(t, "the calls", calls.take(), "tick", "flush")
	})
}

type closerFunc func() error

func (f closerFunc) Close() error { return f() }

// noteLife gives each instance a value that notes when it is opened and closed.
func noteLife(owner Component, name string, events *notes[string]) *InstanceValue[closerFunc] {
	return PerInstance(owner, func(c *Context) (closerFunc, error) {
		events.add(fmt.Sprint("open ", name, c.Index()))
		return func() error { events.add(fmt.Sprint("close ", name, c.Index())); return nil }, nil
	})
}

func TestPerInstanceValuesLiveAsLongAsTheirInstances(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, input, events := New("locals"), new(feed[int]), new(notes[string])
		work := AddBolt(top, "work")
		Handle(work, AddSpout(top, "read", input).Shuffle(), ignore)
		noteLife(work, "a", events)
		noteLife(work, "b", events)
		r := launchIn(t, top, 1)
		for _, step := range []struct {
			name string
			do   func()
			want []string
		}{
			{"start", func() {}, []string{"open a0", "open b0"}},
			{"scale-up", func() { r.resize("work", 2) }, []string{"open a1", "open b1"}},
			{"scale-down", func() { r.resize("work", 1) }, []string{"close b1", "close a1"}},
			{"restore", func() { r.crash("c1") }, []string{"close b0", "close a0", "open a0", "open b0"}},
			{"end", func() { input.end(); r.finish(1) }, []string{"close b0", "close a0"}},
		} {
			step.do()
			settle()
			wantInOrder(t, "at the "+step.name, events.take(), step.want...)
		}
	})
}

func TestAValueIsClosedWhateverBecomesOfTheNext(t *testing.T) {
	simulateEach(t, map[string]func(*Context) (closerFunc, error){
		"opening fails":  func(*Context) (closerFunc, error) { return nil, errors.New("no route") },
		"opening panics": func(*Context) (closerFunc, error) { panic("no route") },
		"closing panics": func(*Context) (closerFunc, error) { return func() error { panic("no route") }, nil },
	}, func(t *testing.T, next func(*Context) (closerFunc, error)) {
		top, events := New("locals"), new(notes[string])
		work := AddBolt(top, "work")
		Handle(work, AddSpout(top, "read", sourceOf(1)).Shuffle(), ignore)
		noteLife(work, "a", events)
		PerInstance(work, next)
		r := launchIn(t, top, 1)
		settle()
		r.Close()
		got := events.take()
		wantInOrder(t, "the first value", got, slices.Repeat([]string{"open a0", "close a0"}, max(len(got)/2, 1))...)
		wantMention(t, r.log.String(), "no route")
	})
}

func TestAContextFollowsTheTopologyAsItChanges(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, input, seen := New("config"), new(feed[int]), new(notes[string])
		top.SetConfig("colour", "red")
		top.SetConfig("b:colour", "blue")
		numbers := AddSpout(top, "read", input)
		for _, name := range []string{"a", "b"} {
			Handle(AddBolt(top, name), numbers.All(), func(c *Context, n int) error {
				seen.add(fmt.Sprintf("%s %d/%d %s%s", c.Component(), c.Index(), c.Parallelism(), c.Config("colour"), c.Config("unset")))
				c.Logger().Info("painted", "n", n)
				return nil
			})
		}
		r := launchIn(t, top, 2)
		want := func(when string, lines ...string) {
			t.Helper()
			input.add(7)
			settle()
			wantInAnyOrder(t, when, seen.take(), lines...)
		}
		want("at first", "a 0/1 red", "b 0/1 blue")
		r.must(r.update(control.UpdateRequest{Config: plan.Config{"colour": "green"}}))
		want("after a new value", "a 0/1 green", "b 0/1 blue")
		wantMention(t, r.update(control.UpdateRequest{Config: plan.Config{"colour": "pink", "c:colour": "pink"}}), `no component "c"`)
		r.resize("a", 2)
		want("after a resize", "a 0/2 green", "a 1/2 green", "b 0/1 blue")
		r.checkpoint()
		r.crash("c1")
		want("after a restore", "a 0/2 green", "a 1/2 green", "b 0/1 blue")
		wantMention(t, r.log.String(), "msg=painted container=", "instance=a-1 n=7")
	})
}

// launchMeasured runs a topology in one container, and returns a way to read that one's series by their task.
func launchMeasured(t *testing.T, top *Topology, options embedded.Options) (*rig, func(name string) map[string]float64) {
	var manager atomic.Pointer[metrics.Manager]
	options.Intercept = func(p *embedded.Process) {
		if p.Name == "c1" {
			p.Metrics = metrics.New(nil)
			manager.Store(p.Metrics)
		}
	}
	r := launchWith(t, top, options)
	return r, func(name string) map[string]float64 {
		samples, err := manager.Load().Samples()
		r.must(err)
		values := map[string]float64{}
		for _, s := range samples {
			if s.Name == name {
				values[s.Labels["task"]] = s.Value
			}
		}
		return values
	}
}

func TestUsersMetricsComeAndGoWithTheirInstances(t *testing.T) {
	simulateEach(t, map[string]bool{"storage answers": false, "storage is away": true}, func(t *testing.T, away bool) {
		top, input, files := New("metrics"), new(feed[int]), newWatchedStorage()
		work := AddKeyedBolt[int, int](top, "work", Parallelism(2), KeyGroups(2))
		total := PerInstance(work, func(c *Context) (prometheus.Counter, error) {
			counter := prometheus.NewCounter(prometheus.CounterOpts{Name: "seen_total"})
			return counter, c.Metrics().Register(counter)
		})
		numbers := AddSpout(top, "read", input)
		HandleKeyed(work, Fields(numbers, itself), func(*Context, *int, int) error { return nil })
		Handle(work.Bolt, numbers.All(), func(c *Context, _ int) error { total.Get(c).Inc(); return nil })
		input.add(upTo(20)...)
		files.refusing.Store(away) // a retired instance then stays to store its part of a checkpoint
		r, read := launchMeasured(t, top, embedded.Options{Storage: files})
		time.Sleep(6 * time.Second)
		wantMention(t, read("seen_total"), "map[work-0:20 work-1:20]")
		wantMention(t, read("egret_tuples_out_total"), "map[read-0:20]")
		r.resize("work", 1)
		settle()
		wantMention(t, read("seen_total"), "map[work-0:20]")
		r.resize("work", 2)
		wantMention(t, read("seen_total"), "map[work-0:20 work-1:0]")
		files.refusing.Store(false)
		input.end()
		r.finish(0)
	})
}

func TestAPausedTopologyReadsNothingUntilItIsActivated(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, input := New("pause"), new(feed[string])
		out := addCounter(top, AddSpout(top, "read", input))
		r := launchIn(t, top, 2)
		input.add("a")
		settle()
		r.setPaused(true)
		input.add("a")
		r.resize("count", 3)
		r.crash("c2")
		r.checkpoint()
		settle()
		wantInOrder(t, "the output while paused", out.output()) // the restore has undone the first tuple too
		r.setPaused(false)
		settle()
		r.setPaused(true)
		input.add("a")
		input.end()
		r.checkpoint()
		settle()
		wantInOrder(t, "the output in the second pause", out.output(), "a=1", "a=2")
		r.setPaused(false)
		r.finish(1)
		wantInOrder(t, "the output", out.output(), "a=1", "a=2", "a=3")
	})
}

func TestWakeHasAnIdleSpoutAskedAtOnce(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, asked := New("wake"), new(notes[*Context])
		AddSpout(top, "read", script[int](func(c *Context, _ int) (int, error) {
			asked.add(c)
			return 0, IdleUntil(time.Now().Add(time.Hour))
		}))
		launchIn(t, top, 1).checkpoint()
		first := asked.take()
		first[0].Wake()
		settle()
		if again := asked.take(); len(first) != 1 || len(again) != 1 {
			t.Errorf("it was asked %d times before Wake, and %d after; want once each", len(first), len(again))
		}
	})
}
