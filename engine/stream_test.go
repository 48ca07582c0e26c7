package engine

import (
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/plan"
)

func TestMisusesFailTheInstanceAndSayWhatToDo(t *testing.T) {
	type parts struct {
		source, plain, direct, custom *Stream[int]
		keyed                         *KeyedBolt[int, int]
		local                         *InstanceValue[int]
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
