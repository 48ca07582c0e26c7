package drill

import (
	"math"
	"sort"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// A timetable says when a source's tuples arrive, counted from the topology's activation. They go to its splits in
// turn. It depends on the scenario alone, so every process has the same one, also after a restore.
type timetable struct {
	splits    int64
	earlyRate float64   // at which the initial backlog came
	totals    []float64 // tuples that have arrived by the start of each second, and by the end of the last
}

func newTimetable(s *scenario.Scenario, component int) timetable {
	c, workload := s.Components[component], scenario.NewWorkload(s, s.Seed)
	t := timetable{splits: int64(c.Splits), earlyRate: c.MeanRate(0), totals: make([]float64, s.Seconds()+1)}
	t.totals[0] = t.earlyRate * c.Backlog.Seconds()
	for second := range s.Seconds() {
		t.totals[second+1] = t.totals[second] + workload.At(second).Load[component]
	}
	return t
}

// arrived counts the tuples that have come to a split. None come after the scenario's end.
func (t timetable) arrived(split int, elapsed time.Duration) int64 {
	whole, part := math.Modf(max(elapsed.Seconds(), 0))
	total := t.totals[len(t.totals)-1]
	if second := int(whole); second+1 < len(t.totals) {
		total = t.totals[second] + part*(t.totals[second+1]-t.totals[second])
	}
	return (int64(total) - int64(split) + t.splits - 1) / t.splits
}

// backlog describes what waits in a split of which so many tuples have been read.
func (t timetable) backlog(split int, read int64, elapsed time.Duration) engine.Backlog {
	waiting := t.arrived(split, elapsed) - read
	if waiting <= 0 {
		return engine.Backlog{}
	}
	oldest := float64(read*t.splits + int64(split) + 1) // the total with which it arrived
	var at float64
	if end := sort.SearchFloat64s(t.totals, oldest); end == 0 {
		at = (oldest - t.totals[0]) / t.earlyRate
	} else {
		at = float64(end) - (t.totals[end]-oldest)/(t.totals[end]-t.totals[end-1])
	}
	return engine.Backlog{Tuples: waiting, Age: max(elapsed-time.Duration(at*float64(time.Second)), 0)}
}
