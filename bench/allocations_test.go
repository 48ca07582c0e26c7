//go:build !race

// The race detector has sync.Pool drop batches at random, so these tests stand apart from the packages that run under it.

package main

import (
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

// The containers are still starting during the first tuples, and begin to finish during the last.
const (
	unmeasured = 200_000
	measured   = 400_000
	total      = 2*unmeasured + measured
)

// An allocationMeter counts the whole process's allocations, so its test must not run in parallel.
type allocationMeter struct {
	tuples        int
	before, after runtime.MemStats
}

func (m *allocationMeter) see() {
	switch m.tuples++; m.tuples {
	case unmeasured:
		runtime.ReadMemStats(&m.before)
	case unmeasured + measured:
		runtime.ReadMemStats(&m.after)
	}
}

// run sends the topology its tuples. A batch costs a few allocations, so the bound is far below one, and above none.
func (m *allocationMeter) run(t *testing.T, topology *engine.Topology, source *enginetest.Source[string]) {
	for range total / 10 {
		source.Send("the quick brown fox jumps over a very lazy dog")
	}
	source.End()
	enginetest.Run(t, topology, (*enginetest.Rig).Finish)
	each := float64(m.after.Mallocs-m.before.Mallocs) / measured
	if t.Logf("a tuple costs %.4f allocations", each); m.tuples != total || each > 0.04 {
		t.Errorf("%d of %d tuples came, and the bound is 0.04", m.tuples, total)
	}
}

func itself(word string) string { return word }

func TestBoltsAllocateNothingPerTuple(t *testing.T) {
	top, source, meter := engine.New("t"), enginetest.NewSource[string](1), new(allocationMeter)
	split, count := engine.AddBolt(top, "split", engine.Parallelism(2)), engine.AddKeyedBolt[string, int](top, "count")
	words := engine.AddStream[string](split, "words") // from both containers
	engine.Handle(split, engine.AddSpout(top, "read", source).Shuffle(), func(c *engine.Context, line string) error {
		for word := range strings.FieldsSeq(line) {
			words.Emit(c, word)
		}
		return nil
	})
	engine.HandleKeyed(count, engine.Fields(words, itself), func(_ *engine.Context, n *int, _ string) error {
		*n++
		meter.see()
		return nil
	})
	meter.run(t, top, source)
}

func TestStreamletsAllocateNothingPerTuple(t *testing.T) {
	top, source, meter := engine.New("t"), enginetest.NewSource[string](1), new(allocationMeter)
	lines := streamlet.From(top, "read", source).EventTime(func(string) time.Time { return time.Unix(0, 0) })
	words := streamlet.KeyBy(streamlet.FlatMap(lines, "split", func(line string, emit func(string)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word)
		}
		return nil
	}), itself)
	streamlet.CountByWindow(words, "window", streamlet.Tumbling(time.Minute))
	streamlet.Count(words, "count", streamlet.ExpireAfter(time.Hour)).Consume("measure", func(streamlet.KeyValue[string, int64]) error {
		meter.see()
		return nil
	})
	meter.run(t, top, source)
}
