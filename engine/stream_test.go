package engine

import (
	"io"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/egret-stream/egret/internal/plan"
)

func TestMisusesFailTheInstanceAndSayWhatToDo(t *testing.T) {
	type parts struct {
		source, plain, direct, custom *Stream[int]
		keyed                         *KeyedBolt[int, int]
		local                         *Local[int]
	}
	simulateEach(t, map[string]func(*Context, parts){
		`stream "direct" has a direct grouping; emit with EmitTo`:     func(c *Context, p parts) { p.direct.Emit(c, 1) },
		`stream "plain" has no direct grouping`:                       func(c *Context, p parts) { p.plain.EmitTo(c, 0, 1) },
		`stream "direct" has no receiver 2; its bolt has 2 instances`: func(c *Context, p parts) { p.direct.EmitTo(c, 2, 1) },
		`stream "direct" has no receiver -1`: func(c *Context, p parts) {
			p.direct.EmitTo(c, -1, 1)
		},
		"the custom grouping of next chose instance 2 of 2":   func(c *Context, p parts) { p.custom.Emit(c, 2) },
		`work emits on stream "default" of read; give it one`: func(c *Context, p parts) { p.source.Emit(c, 1) },
		"work uses the state of next":                         func(c *Context, p parts) { p.keyed.Delete(c, 1) },
		"work uses a per-instance value of next":              func(c *Context, p parts) { p.local.Get(c) },
	}, func(t *testing.T, misuse func(*Context, parts)) {
		top := New("misuse")
		work, next := AddBolt(top, "work"), AddKeyedBolt[int, int](top, "next", Parallelism(2))
		p := parts{
			AddSpout(top, "read", sourceOf(1)), AddStream[int](work, "plain"), AddStream[int](work, "direct"),
			AddStream[int](work, "custom"), next, PerInstance(next, func(*Context) (int, error) { return 0, nil }),
		}
		Handle(work, p.source.Shuffle(), func(c *Context, _ int) error { misuse(c, p); return nil })
		Handle(next.Bolt, p.direct.Direct(), ignore)
		Handle(next.Bolt, p.custom.Custom(func(n, _ int, send func(int)) { send(n) }), ignore)
		_, want, _ := strings.Cut(t.Name(), "/")
		wantMention(t, launchIn(t, top, 1).failure(), "work-0: "+strings.ReplaceAll(want, "_", " "), "record 1 of")
	})
}

func TestEmittingWhileOpeningIsRefused(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("early")
		numbers := AddSpout(top, "read", sourceOf(1))
		PerInstance(numbers.Component(), func(c *Context) (int, error) { numbers.Emit(c, 0); return 0, nil })
		wantMention(t, launchIn(t, top, 1).failure(), "read emits while it opens or closes")
	})
}

func TestDeletingAnotherInstancesKeyIsRefused(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("trespass")
		keep := AddKeyedBolt[int, int](top, "keep", Parallelism(2))
		HandleKeyed(keep, Fields(AddSpout(top, "read", sourceOf(upTo(20)...)), itself),
			func(c *Context, _ *int, _ int) error {
				keep.Delete(c, 7)
				return nil
			})
		wantMention(t, launchIn(t, top, 1).failure(), "keep deletes the key 7, which another instance holds")
	})
}

func TestATupleIsDeliveredUpToTheLimitAndRefusedBeyondIt(t *testing.T) {
	simulate(t, func(t *testing.T) {
		const largest = plan.MaxTupleSize - 4 // its length takes the rest
		top, sizes, received := New("large"), new(feed[int]), new(notes[int])
		text := strings.Repeat("x", largest+1)
		inflate := AddBolt(top, "inflate")
		texts := AddStream[string](inflate, "texts")
		Handle(inflate, AddSpout(top, "read", sizes).Shuffle(), func(c *Context, n int) error {
			texts.Emit(c, text[:n])
			return nil
		})
		Handle(AddBolt(top, "measure"), texts.Shuffle(), func(_ *Context, s string) error {
			received.add(strings.Count(s, "x"))
			return nil
		})
		sizes.add(1, 2, largest, 3)
		r := launchIn(t, top, 3)
		r.checkpoint()
		wantInOrder(t, "the sizes received", received.take(), 1, 2, largest, 3)
		sizes.add(largest + 1)
		wantMention(t, r.failure(), `inflate emits a tuple of 67108865 bytes on stream "texts", and the limit is 67108864`)
	})
}

// It counts the whole process's allocations, so it must not run in parallel.
func TestTheHotPathAllocatesNothingPerTuple(t *testing.T) {
	const warmUp, tuples = 50_000, 100_000 // the containers are still starting as the first come
	for _, containers := range []int{1, 3} {
		synctest.Test(t, func(t *testing.T) {
			var before, after runtime.MemStats
			top, words, seen := New("hot"), strings.Fields("the quick brown fox jumps over a lazy dog"), 0
			read := AddSpout(top, "read", script[string](func(_ *Context, n int) (string, error) {
				if n == 2*warmUp+tuples { // and they begin to finish before the last
					return "", io.EOF
				}
				return words[n%len(words)], nil
			}))
			relay, count := AddBolt(top, "relay"), AddKeyedBolt[string, int](top, "count")
			relayed := AddStream[string](relay, "words")
			Handle(relay, read.Shuffle(), func(c *Context, word string) error { relayed.Emit(c, word); return nil })
			HandleKeyed(count, Fields(relayed, itself), func(_ *Context, n *int, _ string) error {
				*n++
				switch seen++; seen {
				case warmUp:
					runtime.ReadMemStats(&before)
				case warmUp + tuples:
					runtime.ReadMemStats(&after)
				}
				return nil
			})
			launchIn(t, top, containers).finish(0)
			// A batch costs a few, so the bound is far below one for each tuple, and above none.
			each := float64(after.Mallocs-before.Mallocs) / tuples
			if t.Logf("%d containers: %.4f", containers, each); each > 0.04 {
				t.Errorf("in %d containers, a tuple costs %.2f allocations", containers, each)
			}
		})
	}
}
