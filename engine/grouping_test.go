package engine

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

type delivery struct{ tuple, instance int }

// A spread is the tuples that each instance of a bolt has received.
type spread [][]int

func (s spread) wantEach(t *testing.T, receives func(tuple, instance int) bool) {
	t.Helper()
	for instance, got := range s {
		want := slices.DeleteFunc(upTo(roundSize), func(tuple int) bool { return !receives(tuple, instance) })
		wantInOrder(t, fmt.Sprintf("instance %d of %d", instance, len(s)), got, want...)
	}
}

// wantShared checks that every tuple came once, and that the given instances, and no others, had a fair part.
func (s spread) wantShared(t *testing.T, among ...int) {
	t.Helper()
	wantInAnyOrder(t, "all instances", slices.Concat(s...), upTo(roundSize)...)
	for instance, got := range s {
		if chosen := slices.Contains(among, instance); chosen &&
			len(got) < roundSize/len(among)/4 || !chosen && len(got) > 0 {
			t.Errorf("instance %d of %d has %d tuples, which were for %v", instance, len(s), len(got), among)
		}
	}
}

const roundSize = 120

func TestGroupingsHoldAcrossContainersAndResizes(t *testing.T) {
	type grouping struct {
		subscribe func(*Stream[int]) Input[int]
		check     func(*testing.T, *rig, spread)
	}
	groupings := map[string]grouping{
		"shuffle": {(*Stream[int]).Shuffle, func(t *testing.T, _ *rig, s spread) { s.wantShared(t, upTo(len(s))...) }},
		"local or shuffle": {(*Stream[int]).LocalOrShuffle, func(t *testing.T, r *rig, s spread) {
			sender, receivers := r.placement("send").Tasks[0], r.placement("receive").Tasks
			local := slices.DeleteFunc(upTo(len(s)), func(i int) bool { return receivers[i].Container != sender.Container })
			if len(local) == 0 {
				local = upTo(len(s))
			}
			s.wantShared(t, local...)
		}},
		"fields": {
			func(s *Stream[int]) Input[int] { return Fields(s, func(n int) int { return n % 60 }) },
			func(t *testing.T, _ *rig, s spread) {
				s.wantShared(t, upTo(len(s))...)
				s.wantEach(t, func(tuple, instance int) bool { return slices.Contains(s[instance], tuple%60) })
			},
		},
		"all": {(*Stream[int]).All, func(t *testing.T, _ *rig, s spread) { s.wantEach(t, func(_, _ int) bool { return true }) }},
		"global": {(*Stream[int]).Global, func(t *testing.T, _ *rig, s spread) {
			s.wantEach(t, func(_, instance int) bool { return instance == 0 })
		}},
		"direct": {(*Stream[int]).Direct, func(t *testing.T, _ *rig, s spread) {
			s.wantEach(t, func(tuple, instance int) bool { return instance == tuple%len(s) })
		}},
		"custom": {
			func(s *Stream[int]) Input[int] {
				return s.Custom(func(tuple, instances int, send func(int)) {
					for instance := range tuple % (instances + 1) {
						send(instance)
					}
				})
			},
			func(t *testing.T, _ *rig, s spread) {
				s.wantEach(t, func(tuple, instance int) bool { return instance < tuple%(len(s)+1) })
			},
		},
	}
	for name, g := range groupings {
		t.Run(name, func(t *testing.T) {
			simulateEach(t, map[string]int{"one container": 1, "three containers": 3}, func(t *testing.T, containers int) {
				top, input, deliveries := New("groupings"), new(feed[int]), new(notes[delivery])
				send := AddBolt(top, "send")
				out := AddStream[int](send, "out")
				Handle(send, AddSpout(top, "read", input).Shuffle(), func(c *Context, n int) error {
					if time.Sleep(time.Microsecond); name == "direct" { // so that no receiver is behind
						out.EmitTo(c, n%out.Instances(c), n)
					} else {
						out.Emit(c, n)
					}
					return nil
				})
				Handle(AddBolt(top, "receive", Parallelism(3)), g.subscribe(out), func(c *Context, n int) error {
					deliveries.add(delivery{n, c.Index()})
					return nil
				})
				r := launchIn(t, top, containers)
				for _, n := range []int{3, 5, 2, 1} {
					r.resize("receive", n)
					input.add(upTo(roundSize)...)
					settle()
					s := make(spread, n)
					for _, d := range deliveries.take() {
						s[d.instance] = append(s[d.instance], d.tuple)
					}
					g.check(t, r, s)
				}
				input.end()
				r.finish(0)
			})
		})
	}
}

func TestShufflePassesOverASlowInstance(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, slow := New("uneven"), new(notes[int])
		Handle(AddBolt(top, "work", Parallelism(2)), AddSpout(top, "read", sourceOf(upTo(2000)...)).Shuffle(),
			func(c *Context, n int) error {
				if time.Sleep(time.Millisecond); c.Index() == 0 {
					time.Sleep(9 * time.Millisecond)
					slow.add(n)
				}
				return nil
			})
		launchIn(t, top, 1).finish(0)
		if n := len(slow.take()); n < 100 || n > 300 {
			t.Errorf("the instance that is ten times slower got %d of 2000 tuples", n)
		}
	})
}

func TestABoltTellsItsStreamsAndItsInputsApart(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("streams")
		sort := AddBolt(top, "sort", Parallelism(2))
		even, odd, unread := AddStream[int](sort, "even"), AddStream[float64](sort, "odd"), AddStream[int](sort, "unread")
		// The spout comes after its subscriber, as components may be added in any order.
		Handle(sort, AddSpout(top, "numbers", sourceOf(1, 2, 3)).Shuffle(), func(c *Context, n int) error {
			if unread.Emit(c, n); n%2 == 0 {
				even.Emit(c, n)
			} else {
				odd.Emit(c, float64(n)/2)
			}
			return nil
		})
		join := AddBolt(top, "join", Parallelism(2))
		lines := AddStream[string](join, "lines")
		Handle(join, even.Shuffle(), func(c *Context, n int) error { lines.Emit(c, fmt.Sprint("even ", n)); return nil })
		Handle(join, even.Global(), func(c *Context, n int) error { lines.Emit(c, fmt.Sprint("again ", n)); return nil })
		Handle(join, odd.Shuffle(), func(c *Context, x float64) error { lines.Emit(c, fmt.Sprint("half ", x)); return nil })
		Handle(join, AddSpout(top, "words", sourceOf("a")).All(), func(c *Context, s string) error {
			lines.Emit(c, s)
			return nil
		})
		out := collect(top, "out", lines)
		launchIn(t, top, 3).finish(0)
		wantInAnyOrder(t, "the output", out.output(), "even 2", "again 2", "half 0.5", "half 1.5", "a", "a")
	})
}
