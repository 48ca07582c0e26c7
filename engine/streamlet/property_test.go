package streamlet_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

var (
	seeds     = flag.Int("seeds", 4, "how many seeds each property runs")
	firstSeed = flag.Uint64("seed", 1, "the first of them")
)

const (
	splits   = 3
	disorder = 20 // seconds
)

// An input is a source, and what is still to be sent to each of its splits.
type input struct {
	source *enginetest.Source[event]
	all    []event
	unsent [splits][]event
}

// randomInput makes events that are out of order by up to a number of seconds within each split, and by any time
// between splits. With ordered, each key keeps to one split.
func randomInput(r *rand.Rand, firstID, by int, ordered bool) *input {
	in := &input{source: enginetest.NewSource[event](splits)}
	for split := range splits {
		now := r.IntN(100) - 200 // some lie before 1970
		for range 30 + r.IntN(60) {
			now += r.IntN(4) * r.IntN(6)
			e := event{Key: fmt.Sprint("k", r.IntN(6)), At: now - r.IntN(by+1), ID: firstID + len(in.all)}
			if ordered {
				e.Key += fmt.Sprint("-", split)
			}
			in.all, in.unsent[split] = append(in.all, e), append(in.unsent[split], e)
		}
	}
	return in
}

// A trial is one seed's topology. Its components can all be resized.
type trial struct {
	*rand.Rand
	t          *engine.Topology
	inputs     []*input
	components []string
	letters    *enginetest.Sink[engine.DeadLetter]
}

func (tr *trial) name(name string) string {
	tr.components = append(tr.components, name)
	return name
}

// read adds a source and, unless order matters, slow steps that keep tuples in flight and mix them up further.
func (tr *trial) read(name string, by int, ordered bool) ([]event, streamlet.Keyed[string, event]) {
	in := randomInput(tr.Rand, 1000*len(tr.inputs), by, ordered)
	tr.inputs = append(tr.inputs, in)
	s := streamlet.From(tr.t, tr.name(name), in.source).
		EventTime(event.time, streamlet.OutOfOrder(disorder*time.Second), streamlet.IdleAfter(-1))
	wait := func(e event) (event, error) {
		time.Sleep(time.Duration(e.ID*e.ID%7) * time.Millisecond)
		return e, nil
	}
	async := func(_ context.Context, e event) (event, error) { return wait(e) }
	switch {
	case ordered:
		s = streamlet.MapAsync(streamlet.KeyBy(s, event.key), tr.name(name+"-async"), async, streamlet.Concurrency(3))
	case tr.IntN(3) == 0:
		s = streamlet.Map(streamlet.Map(s, tr.name(name+"-a"), wait), tr.name(name+"-b"), wait)
	case tr.IntN(2) == 0:
		s = streamlet.MapAsync(s, tr.name(name+"-async"), async, streamlet.Concurrency(5))
	}
	return in.all, streamlet.KeyBy(s, event.key)
}

// options gives a window few key groups, so that each has several keys, and at times an error policy.
func (tr *trial) options() []streamlet.Option {
	return []streamlet.Option{streamlet.With(engine.KeyGroups(4)), streamlet.Retry(tr.IntN(2))}
}

// forAll runs the topologies that build makes through random changes and crashes, and compares each one's output
// with what build says that it should be. Some of it must come before the input ends.
func forAll[V any](t *testing.T, build func(*trial) (streamlet.Streamlet[streamlet.Windowed[string, V]], []string), show func([]streamlet.Windowed[string, V]) []string) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+uint64(*seeds); seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			tr := &trial{Rand: rand.New(rand.NewPCG(seed, 6)), t: engine.New("trial"), letters: enginetest.NewSink[engine.DeadLetter]()}
			tr.t.DeadLetters(tr.letters)
			tr.t.SetCheckpointInterval(time.Duration(10+tr.IntN(100)) * time.Millisecond)
			results, want := build(tr)
			out := enginetest.NewSink[streamlet.Windowed[string, V]]()
			results.To(tr.name("out"), out)
			enginetest.Run(t, tr.t, func(r *enginetest.Rig) {
				for tr.sendSome() {
					tr.disturb(r)
				}
				if r.Settle(); len(out.Tuples()) == 0 {
					r.T.Error("no window has closed before the input ends")
				}
				for _, in := range tr.inputs {
					in.source.End()
				}
				r.Finish()
				wantSame(r.T, show(out.Tuples()), want...)
				if letters := tr.letters.Tuples(); len(letters) > 0 {
					r.T.Errorf("there are dead letters: %v", letters)
				}
			})
		})
	}
}

func (tr *trial) sendSome() (more bool) {
	for _, in := range tr.inputs {
		for split, events := range in.unsent {
			n := min(tr.IntN(2)*tr.IntN(25), len(events))
			in.source.SendTo(split, events[:n]...)
			in.unsent[split], more = events[n:], more || len(events) > 0
		}
	}
	return more
}

func (tr *trial) disturb(r *enginetest.Rig) {
	time.Sleep(time.Duration(tr.IntN(60)) * time.Millisecond)
	switch tr.IntN(12) {
	case 0, 1:
		r.Crash()
	case 2:
		r.Settle()
	case 3:
		r.Restore(tr.t)
	default:
		r.Rescale(tr.components[tr.IntN(len(tr.components))], 1+tr.IntN(4))
	}
}

// A span is a window of one key, as a batch computation finds it.
type span struct {
	key        string
	start, end int
	events     []event
}

func (s span) line(value any) string {
	return fmt.Sprintf("%s %d..%d %v", s.key, s.start, s.end, value)
}

// A windowing is a window, and the batch computation that it must agree with.
type windowing struct {
	window streamlet.Window
	batch  func(ofOneKey []event) []span
}

func (w windowing) spans(events []event) (all []span) {
	byKey := map[string][]event{}
	for _, e := range events {
		byKey[e.Key] = append(byKey[e.Key], e)
	}
	for key, events := range byKey {
		for _, s := range w.batch(events) {
			s.key = key
			all = append(all, s)
		}
	}
	return all
}

func sliding(size, slide, offset int) windowing {
	return windowing{streamlet.Sliding(seconds(size), seconds(slide)).Offset(seconds(offset)), func(events []event) (spans []span) {
		for start := offset - 1000*slide; start < 5000; start += slide {
			s := span{start: start, end: start + size}
			s.events = slices.DeleteFunc(slices.Clone(events), func(e event) bool { return e.At < s.start || e.At >= s.end })
			if len(s.events) > 0 {
				spans = append(spans, s)
			}
		}
		return spans
	}}
}

func sessions(gap int) windowing {
	return windowing{streamlet.Session(seconds(gap)), func(events []event) (spans []span) {
		for _, e := range slices.SortedFunc(slices.Values(events), func(a, b event) int { return cmp.Compare(a.At, b.At) }) {
			if len(spans) == 0 || spans[len(spans)-1].end <= e.At {
				spans = append(spans, span{start: e.At})
			}
			s := &spans[len(spans)-1]
			s.end, s.events = e.At+gap, append(s.events, e)
		}
		return spans
	}}
}

// eachWindow runs a test for each kind of window of event time.
func eachWindow(t *testing.T, test func(*testing.T, func(*rand.Rand) windowing)) {
	t.Parallel()
	for name, pick := range map[string]func(*rand.Rand) windowing{
		"tumbling": func(r *rand.Rand) windowing { n := 1 + r.IntN(30); return sliding(n, n, r.IntN(50)) },
		"sliding":  func(r *rand.Rand) windowing { n := 3 + r.IntN(10); return sliding(n+r.IntN(25), n, r.IntN(50)) },
		"session":  func(r *rand.Rand) windowing { return sessions(2 + r.IntN(12)) },
	} {
		t.Run(name, func(t *testing.T) { test(t, pick) })
	}
}

func ids(events []event) (ids []int) {
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	return slices.Sorted(slices.Values(ids))
}

func collectIDs(tr *trial, in streamlet.Keyed[string, event], w streamlet.Window) streamlet.Streamlet[streamlet.Windowed[string, []int]] {
	return streamlet.AggregateMerging(in, tr.name("window"), w,
		func(ids *[]int, e event) { *ids = append(*ids, e.ID) },
		func(ids *[]int, later []int) { *ids = append(*ids, later...) }, tr.options()...)
}

func showIDs(results []streamlet.Windowed[string, []int]) (lines []string) {
	for _, w := range results {
		lines = append(lines, spanOf(w).line(slices.Sorted(slices.Values(w.Value))))
	}
	return lines
}

func spanOf[V any](w streamlet.Windowed[string, V]) span {
	return span{key: w.Key, start: int(w.Start.Unix()), end: int(w.End.Unix())}
}

func TestWindowsEqualABatchComputation(t *testing.T) {
	eachWindow(t, func(t *testing.T, pick func(*rand.Rand) windowing) {
		forAll(t, func(tr *trial) (_ streamlet.Streamlet[streamlet.Windowed[string, []int]], want []string) {
			w := pick(tr.Rand)
			events, in := tr.read("read", disorder, false)
			for _, s := range w.spans(events) {
				want = append(want, s.line(ids(s.events)))
			}
			return collectIDs(tr, in, w.window), want
		}, showIDs)
	})
}

func TestTheLastUpdatesOfLateWindowsEqualABatchComputation(t *testing.T) {
	const lateness = 25
	eachWindow(t, func(t *testing.T, pick func(*rand.Rand) windowing) {
		forAll(t, func(tr *trial) (_ streamlet.Streamlet[streamlet.Windowed[string, []int]], want []string) {
			w := pick(tr.Rand)
			events, in := tr.read("read", disorder+lateness, false)
			for _, s := range w.spans(events) {
				want = append(want, s.line(ids(s.events)))
			}
			return collectIDs(tr, in, w.window.AllowLateness(seconds(lateness))), want
		}, func(results []streamlet.Windowed[string, []int]) []string {
			return showIDs(slices.DeleteFunc(slices.Clone(results), func(w streamlet.Windowed[string, []int]) bool {
				return slices.ContainsFunc(results, func(v streamlet.Windowed[string, []int]) bool {
					return v.Key == w.Key && v.Update > w.Update && !v.Start.After(w.Start) && !v.End.Before(w.End)
				})
			}))
		})
	})
}

func TestWindowsOfWindowsEqualABatchComputation(t *testing.T) {
	eachWindow(t, func(t *testing.T, pick func(*rand.Rand) windowing) {
		forAll(t, func(tr *trial) (_ streamlet.Streamlet[streamlet.Windowed[string, int64]], want []string) {
			first, second := pick(tr.Rand), sliding(20, 20, 0)
			events, in := tr.read("read", disorder, false)
			var ends []event
			for _, s := range first.spans(events) {
				ends = append(ends, event{Key: "all", At: s.end - 1})
			}
			for _, s := range second.spans(ends) {
				want = append(want, s.line(len(s.events)))
			}
			all := streamlet.KeyBy(streamlet.CountByWindow(in, tr.name("first"), first.window, tr.options()...),
				func(streamlet.Windowed[string, int64]) string { return "all" })
			return streamlet.CountByWindow(all, tr.name("second"), second.window), want
		}, showValues)
	})
}

func TestCountWindowsEqualABatchComputation(t *testing.T) {
	forAll(t, func(tr *trial) (_ streamlet.Streamlet[streamlet.Windowed[string, []int]], want []string) {
		slide := 1 + tr.IntN(4)
		size := slide + tr.IntN(2)*tr.IntN(4)
		w := windowing{streamlet.SlidingCount(size, slide), func(events []event) (spans []span) {
			for from := 0; from < len(events); from += slide {
				s := span{start: events[from].At, end: events[from].At, events: events[from:min(from+size, len(events))]}
				for _, e := range s.events {
					s.start, s.end = min(s.start, e.At), max(s.end, e.At)
				}
				spans = append(spans, s)
			}
			return spans
		}}
		events, in := tr.read("read", disorder, true)
		for _, s := range w.spans(events) {
			want = append(want, s.line(ids(s.events)))
		}
		return collectIDs(tr, in, w.window), want
	}, showIDs)
}

func TestJoinsEqualABatchComputation(t *testing.T) {
	type pairs = streamlet.Streamlet[streamlet.Windowed[string, streamlet.Pair[event, event]]]
	type keyed = streamlet.Keyed[string, event]
	joins := map[[2]bool]func(keyed, keyed, string, streamlet.Window, ...streamlet.Option) pairs{
		{false, false}: streamlet.Join[string, event, event], {true, false}: streamlet.LeftJoin[string, event, event],
		{false, true}: streamlet.RightJoin[string, event, event], {true, true}: streamlet.OuterJoin[string, event, event],
	}
	eachWindow(t, func(t *testing.T, pick func(*rand.Rand) windowing) {
		kinds := slices.SortedFunc(maps.Keys(joins), func(a, b [2]bool) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		turn := *firstSeed
		forAll(t, func(tr *trial) (_ pairs, want []string) {
			turn++
			w, lone := pick(tr.Rand), kinds[turn%4]
			leftEvents, left := tr.read("left", disorder, false)
			rightEvents, right := tr.read("right", disorder, false)
			for _, s := range w.spans(slices.Concat(leftEvents, rightEvents)) {
				all := ids(s.events)
				n, _ := slices.BinarySearch(all, rightEvents[0].ID)
				lefts, rights := all[:n], all[n:]
				if lone[1] && len(lefts) == 0 {
					lefts = []int{-1}
				} else if lone[0] && len(rights) == 0 {
					rights = []int{-1}
				}
				for _, l := range lefts {
					for _, r := range rights {
						want = append(want, s.line([2]int{l, r}))
					}
				}
			}
			return joins[lone](left, right, tr.name("join"), w.window, tr.options()...), want
		}, func(results []streamlet.Windowed[string, streamlet.Pair[event, event]]) (lines []string) {
			for _, w := range results {
				none := &event{ID: -1}
				lines = append(lines, spanOf(w).line([2]int{cmp.Or(w.Value.Left, none).ID, cmp.Or(w.Value.Right, none).ID}))
			}
			return lines
		})
	})
}
