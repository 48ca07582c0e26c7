package streamlet_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

func TestStepsMixWithBoltsAndEachReaderGetsEveryTuple(t *testing.T) {
	top := engine.New("t")
	in, lines := read[string](top, 1)
	words := streamlet.FlatMap(lines, "split", func(line string, emit func(string)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word)
		}
		return nil
	}, streamlet.Parallelism(2))
	branches := words.Split("sort", map[string]func(string) bool{
		"short": func(w string) bool { return len(w) < 3 }, "t": func(w string) bool { return w[0] == 't' },
	})
	shout := engine.AddBolt(top, "shout")
	shouted := engine.AddStream[string](shout, "words")
	engine.Handle(shout, branches["t"].Stream().Shuffle(), func(c *engine.Context, w string) error {
		shouted.Emit(c, strings.ToUpper(w))
		return nil
	})
	both := collect(branches["short"].Union("both", streamlet.Of(shouted)), "union")
	initial := streamlet.KeyBy(words, func(w string) byte { return w[0] })
	counts := collect(streamlet.Count(streamlet.KeyBy(words, itself), "count"), "counts")
	longest := collect(streamlet.Reduce(initial, "join", func(a, b string) string { return max(a, b) }), "longest")
	firsts := collect(streamlet.FlatMapKeyed(initial, "first", func(seen *bool, w string, emit func(byte)) error {
		if !*seen {
			emit(w[0])
		}
		*seen = true
		return nil
	}), "firsts")
	pairs := collect(streamlet.ReduceByWindow(streamlet.KeyBy(words, itself), "pair", streamlet.TumblingCount(2), func(a, b string) string { return a + b }), "pairs")
	words.Log("log")
	var unread atomic.Int64
	streamlet.Map(words, "unread", func(string) (int64, error) { return unread.Add(1), nil })

	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send("to be that to")
		r.Settle()
		wantSame(r.T, both.Tuples(), "to", "be", "to", "TO", "THAT", "TO")
		wantSame(r.T, show(counts.Tuples()), "{to 1}", "{be 1}", "{that 1}", "{to 2}")
		wantSame(r.T, show(longest.Tuples()), "{116 to}", "{98 be}", "{116 to}", "{116 to}")
		wantSame(r.T, show(firsts.Tuples()), "116", "98")
		if got := pairs.Tuples(); len(got) != 1 || got[0].Value != "toto" || unread.Load() != 4 {
			r.T.Errorf("the pairs are %v, and a step that nothing reads has had %d words", got, unread.Load())
		}
	})
}

// An indexer tells which instance has got a tuple.
type indexer struct{ closed *atomic.Int64 }

func (indexer) Transform(c *engine.Context, n int, emit func(string)) error {
	emit(fmt.Sprint(n, "@", c.Index()))
	return nil
}

func (x indexer) Close() error {
	x.closed.Add(1)
	return nil
}

func TestGroupingsChooseTheInstanceOfTheNextStep(t *testing.T) {
	type numbers = streamlet.Streamlet[int]
	for name, c := range map[string]struct {
		group func(numbers) numbers
		want  []string
	}{
		"broadcast": {numbers.All, []string{"4@0", "4@1", "4@2", "5@0", "5@1", "5@2"}},
		"global":    {numbers.Global, []string{"4@0", "5@0"}},
		"repartition": {func(s numbers) numbers {
			return s.Repartition(func(n, instances int) int { return n % instances })
		}, []string{"4@1", "5@2"}},
	} {
		t.Run(name, func(t *testing.T) {
			top, closed := engine.New("t"), new(atomic.Int64)
			in, s := read[int](top, 1)
			out := collect(streamlet.Transform(c.group(s), "index", func(*engine.Context) (streamlet.Transformer[int, string], error) {
				return indexer{closed}, nil
			}, streamlet.Parallelism(3)), "out")
			enginetest.Run(t, top, func(r *enginetest.Rig) {
				in.Send(4, 5)
				r.Settle()
				wantSame(r.T, out.Tuples(), c.want...)
			})
			if closed.Load() != 3 {
				t.Errorf("%d transformers were closed", closed.Load())
			}
		})
	}
}

func TestAnErrorIsADeadLetterAfterItsRetriesOrElseARestore(t *testing.T) {
	build := func() (*engine.Topology, *enginetest.Source[int], *enginetest.Sink[int]) {
		top, tries := engine.New("t"), map[int]int{}
		in, numbers := read[int](top, 1)
		checked := numbers.Filter("check", func(n int) (bool, error) {
			if n < 0 {
				return false, errors.New("it is negative")
			}
			return true, nil
		})
		return top, in, collect(streamlet.Map(checked, "call", func(n int) (int, error) {
			if tries[n]++; tries[n] <= n {
				return 0, fmt.Errorf("try %d has failed", tries[n])
			}
			return n, nil
		}, streamlet.Retry(2)), "out")
	}
	top, in, out := build()
	letters := deadLetters(top)
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send(0, -1, 2, 3, 1)
		r.Settle()
		wantSame(r.T, show(out.Tuples()), "0", "2", "1")
		wantSame(r.T, show(letters.Tuples()), "{check it is negative -1 read 0 2}", "{call try 3 has failed 3 read 0 4}")
	})
	top, in, _ = build()
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send(0, -1)
		wantMention(r.T, r.Failure(), `check-0: it is negative (at record 2 of split "0" of read)`)
	})
}

func TestMapAsyncFillsItsSlotsAndKeepsEachKeyInOrder(t *testing.T) {
	var (
		mu      sync.Mutex
		running = map[string]int{}
		most    int
	)
	top := engine.New("t")
	in, events := read[event](top, 1)
	results := streamlet.MapAsync(streamlet.KeyBy(events, event.key), "call", func(_ context.Context, e event) (event, error) {
		mu.Lock()
		running[e.Key]++
		if most = max(most, len(running)); running[e.Key] > 1 {
			t.Errorf("two calls for %s run at once", e.Key)
		}
		mu.Unlock()
		time.Sleep(time.Duration(1+e.ID*e.ID%13) * 10 * time.Millisecond)
		mu.Lock()
		defer mu.Unlock()
		delete(running, e.Key)
		return e, nil
	}, streamlet.Concurrency(8))
	out := collect(results, "out")
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		for id := range 400 {
			in.Send(event{Key: fmt.Sprint(id * id % 37), ID: id})
		}
		time.Sleep(time.Second)
		if mu.Lock(); most != 8 {
			r.T.Errorf("%d calls have run at once, want 8", most)
		}
		mu.Unlock()
		r.Rescale("call", 3)
		r.Settle()
		last := map[string]int{}
		for _, e := range out.Tuples() {
			if before, ok := last[e.Key]; ok && before >= e.ID {
				r.T.Errorf("%v comes after %d", e, before)
			}
			last[e.Key] = e.ID
		}
		if len(out.Tuples()) != 400 {
			r.T.Errorf("%d of 400 have come", len(out.Tuples()))
		}
	})
}

func TestMapAsyncTimesOutAndRetriesWithoutHoldingOthersUp(t *testing.T) {
	var tries atomic.Int64
	top, order := engine.New("t"), make([]string, 0, 2)
	in, names := read[string](top, 1)
	streamlet.MapAsync(names, "call", func(ctx context.Context, name string) (string, error) {
		if name == "hangs" || name == "recovers" && tries.Add(1) < 3 {
			<-ctx.Done()
		}
		return name, ctx.Err()
	}, streamlet.Timeout(time.Second), streamlet.Retry(2)).Consume("use", func(name string) error {
		order = append(order, name)
		return nil
	})
	letters := deadLetters(top)
	enginetest.Run(t, top, func(r *enginetest.Rig) {
		in.Send("hangs", "recovers", "quick")
		if r.Settle(); !slices.Equal(order, []string{"quick", "recovers"}) {
			r.T.Errorf("the results came as %v", order)
		}
		wantSame(r.T, show(letters.Tuples()), "{call context deadline exceeded hangs read 0 1}")
	})
}

func TestEachMistakeGetsAClearMessage(t *testing.T) {
	type events = streamlet.Streamlet[event]
	same := func(e event) (event, error) { return e, nil }
	count := func(s events, w streamlet.Window) { streamlet.CountByWindow(streamlet.KeyBy(s, event.key), "count", w) }
	for want, build := range map[string]func(*engine.Topology, events){
		"both cannot be given event time; call EventTime after From": func(_ *engine.Topology, s events) { s.Union("both").EventTime(event.time) },
		"same cannot be given event time": func(_ *engine.Topology, s events) {
			streamlet.Map(s, "same", same, streamlet.Parallelism(2)).EventTime(event.time)
		},
		"read cannot be -1s out of order":         func(_ *engine.Topology, s events) { s.EventTime(event.time, streamlet.OutOfOrder(-time.Second)) },
		"same is given the option Concurrency":    func(_ *engine.Topology, s events) { streamlet.Map(s, "same", same, streamlet.Concurrency(2)) },
		"it slides by more than its size":         func(_ *engine.Topology, s events) { count(s, streamlet.Sliding(time.Second, time.Minute)) },
		"would be added to 86400 windows":         func(_ *engine.Topology, s events) { count(s, streamlet.Sliding(24*time.Hour, time.Second)) },
		"its size and its slide must be positive": func(_ *engine.Topology, s events) { count(s, streamlet.Tumbling(0)) },
		"they need a function that merges": func(_ *engine.Topology, s events) {
			streamlet.Aggregate(streamlet.KeyBy(s, event.key), "sum", streamlet.Session(time.Minute), func(*int, event) {})
		},
		"join has inputs with and without event time": func(top *engine.Topology, s events) {
			other := streamlet.From(top, "other", enginetest.NewSource[event](1)).EventTime(event.time)
			streamlet.Join(streamlet.KeyBy(s, event.key), streamlet.KeyBy(other, event.key), "join", streamlet.Tumbling(time.Minute))
		},
		"both has inputs with and without event time": func(top *engine.Topology, s events) {
			s.Union("both", streamlet.From(top, "other", enginetest.NewSource[event](1)).EventTime(event.time))
		},
		"call cannot have 0 calls in hand": func(_ *engine.Topology, s events) {
			streamlet.MapAsync(s, "call", func(context.Context, event) (int, error) { return 0, nil }, streamlet.Concurrency(0))
		},
	} {
		top := engine.New("t")
		in, s := read[event](top, 1)
		in.End()
		build(top, s)
		wantMention(t, engine.Run(t.Context(), top), want)
	}
}
