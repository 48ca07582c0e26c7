package multilang_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/multilang"
)

func addQueue(top *engine.Topology, p parameters) *multilang.Shell {
	streams := append(fields("n"), multilang.Output{Name: "acked", Fields: []string{"id"}})
	return multilang.AddSpout(top, "queue", python("queue", p), streams)
}

func TestASpoutHearsOfEachTupleByItsOwnIDAndReplaysThoseThatFail(t *testing.T) {
	top := newTopology(t)
	top.SetConfig("egret.max_spout_pending", "20")
	queue := addQueue(top, parameters{"count": 100})
	flaky := multilang.AddBolt(top, "flaky", python("flaky", nil), fields("n"))
	multilang.Feed(flaky, queue.Stream("default").Shuffle())
	sink, acked, r := collect("sink", flaky.Stream("default")), collect("acked", queue.Stream("acked")), run(t, top)
	r.until("all acks", func() bool { return len(acked.Tuples()) >= 100 && len(sink.Tuples()) >= 100 })

	ids := map[any]bool{}
	for _, row := range acked.Tuples() {
		ids[row.Values()[0]] = true
	}
	for n := int64(1); n <= 100; n += 2 {
		if !ids[n] || !ids[fmt.Sprint("m", n+1)] {
			t.Fatalf("%d or the next was not acked with the id that it had; the ids are %v", n, ids)
		}
	}
	if fails := strings.Count(r.logged(), "failed 'm"); fails != 10 || !slices.Equal(numbers(sink.Tuples()), upTo(100)) {
		t.Errorf("after %d fails, got %v", fails, sink.Tuples())
	}
	r.running()
}

func TestATreeIsNotCompleteUntilWhatAShellHasAnchoredIs(t *testing.T) {
	top := newTopology(t)
	queue := addQueue(top, parameters{"count": 4})
	gather := multilang.AddBolt(top, "gather", python("gather", parameters{"topology.tick.tuple.freq.secs": 0.02}), fields("sum"))
	multilang.Feed(gather, queue.Stream("default").Shuffle())
	engine.Handle(engine.AddBolt(top, "refuse"), gather.Stream("default").Shuffle(), func(c *engine.Context, _ engine.Row) error {
		c.Hold().Fail()
		return nil
	})
	acked, r := collect("acked", queue.Stream("acked")), run(t, top)
	for _, id := range []string{"1", "'m2'", "3", "'m4'"} {
		r.untilLogged("failed "+id, 2)
	}
	if r.running(); len(acked.Tuples()) > 0 {
		t.Errorf("%v were acked", acked.Tuples())
	}
}

func TestASpoutIsActivatedAndDeactivatedAndIsIdleWhileItSleeps(t *testing.T) {
	top := newTopology(t)
	collect("sink", addQueue(top, parameters{"count": 0, "sleep": 0.1}).Stream("default"))
	r := run(t, top)
	r.untilLogged("told to activate", 1)
	busy, idle := r.metric("egret_busy_seconds_total", "queue"), r.metric("egret_idle_seconds_total", "queue")
	r.until("an idle second", func() bool { return r.metric("egret_idle_seconds_total", "queue") > idle+1 })
	if busy = r.metric("egret_busy_seconds_total", "queue") - busy; busy > 1 {
		t.Errorf("it was busy for %.2f s meanwhile", busy)
	}
	r.setPaused(true)
	r.untilLogged("told to deactivate", 1)
	r.setPaused(false)
	r.untilLogged("told to activate", 2)
}

func TestASpoutThatStopsIsToldOfTheTuplesThatAreUndone(t *testing.T) {
	top, arrived := newTopology(t), make(chan bool, 3)
	queue := addQueue(top, parameters{"count": 3})
	engine.Handle(engine.AddBolt(top, "hold"), queue.Stream("default").Shuffle(), func(c *engine.Context, _ engine.Row) error {
		c.Hold()
		arrived <- true
		return nil
	})
	r := run(t, top)
	r.until("three tuples", func() bool { return len(arrived) == 3 })
	r.Close()
	contains(t, r.logged(), "failed 1", "failed 'm2'", "failed 3", "told to deactivate")
}
