package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/schema"
)

func TestKeyedStateAndDeletionsLastThroughRestoresAndResizes(t *testing.T) {
	simulate(t, func(t *testing.T) {
		type order struct {
			Key  int
			Text string // to append, or none to delete the key
		}
		type text struct {
			Bytes []byte
			Last  string // is decoded from just behind Bytes
		}
		top, orders, want := New("state"), new(feed[order]), map[int]string{}
		keep := AddKeyedBolt[int, text](top, "keep", Parallelism(2), KeyGroups(16))
		HandleKeyed(keep, Fields(AddSpout(top, "orders", orders), func(o order) int { return o.Key }),
			func(c *Context, s *text, o order) error {
				if o.Text == "" {
					keep.Delete(c, o.Key)
				} else {
					s.Bytes = append(s.Bytes, o.Text...)
					s.Last = fmt.Sprint(s.Last, len(s.Bytes))
				}
				return nil
			})
		dumps, held := new(feed[bool]), new(notes[string])
		Handle(keep.Bolt, AddSpout(top, "dumps", dumps).All(), func(c *Context, _ bool) error {
			for key, s := range keep.All(c) {
				held.add(fmt.Sprint(key, " ", string(s.Bytes), " ", s.Last))
			}
			return nil
		})
		r := launchIn(t, top, 2)
		for round, event := range []func(){
			func() { r.checkpoint(); r.crash("c1") },
			func() { r.resize("keep", 5) },
			func() { r.crash("c2") }, // back to a checkpoint of another size
			func() { r.resize("keep", 1); r.checkpoint(); r.crash("c1") },
		} {
			for key := range 40 {
				if key%5 == round {
					orders.add(order{Key: key})
					delete(want, key)
				} else if key%3 != round {
					orders.add(order{key, fmt.Sprint(round)})
					want[key] += fmt.Sprint(round)
				}
			}
			settle()
			event()
			r.running()
			settle()
			held.take() // of dumps that a restore has repeated
			dumps.add(true)
			settle()
			var lines []string
			for key, s := range want {
				lines = append(lines, fmt.Sprint(key, " ", s, " ", "1234"[:len(s)]))
			}
			wantInAnyOrder(t, fmt.Sprint("the state after round ", round), held.take(), lines...)
		}
	})
}

func TestWhatATickDoesToAllKeysIsCheckpointed(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, input := New("windows"), new(feed[int])
		age := AddKeyedBolt[int, int](top, "age", KeyGroups(4))
		expired := AddStream[int](age, "expired")
		HandleKeyed(age, Fields(AddSpout(top, "read", input), itself), func(_ *Context, ticks *int, key int) error {
			*ticks = key
			return nil
		})
		age.OnTick(time.Second, func(c *Context) error {
			for key, ticks := range age.All(c) {
				if *ticks--; *ticks < 0 {
					expired.Emit(c, key)
					age.Delete(c, key)
				}
			}
			return nil
		})
		out := collect(top, "out", expired)
		input.add(upTo(20)...)
		r := launchIn(t, top, 1)
		for range 3 {
			r.checkpoint()
			r.checkpoint()
			r.crash("c1")
		}
		input.end()
		r.finish(3)
		wantInOrder(t, "the keys that expired", out.output(), upTo(20)...)
	})
}

func TestTheStateTableActsLikeAMap(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		// Few hashes make long probes. They include the tags of vacant and deleted entries, and the table's last slot.
		hashes := rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom([]uint64{0, 1, 1 << 63, 1<<64 - 1}), rapid.Uint64()), 1, 30).Draw(t, "hashes")
		hash, keys := func(key int) uint64 { return hashes[key%len(hashes)] }, rapid.IntRange(0, 99)
		var got table[int, int]
		want := map[int]int{}
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				for _, key := range rapid.SliceOf(keys).Draw(t, "keys") {
					e := got.find(hash(key), key)
					if e == nil {
						e = got.insert(hash(key), key)
					}
					e.state++
					want[key]++
				}
			},
			"delete": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				got.delete(hash(key), key)
				delete(want, key)
			},
			"delete while ranging": func(t *rapid.T) {
				every := rapid.IntRange(1, 4).Draw(t, "every")
				for e := range got.all() {
					if e.key%every == 0 {
						got.delete(hash(e.key), e.key)
					}
				}
				maps.DeleteFunc(want, func(key, _ int) bool { return key%every == 0 })
			},
			"": func(t *rapid.T) {
				all := map[int]int{}
				for e := range got.all() {
					if all[e.key] += e.state; got.find(hash(e.key), e.key) != e {
						t.Fatalf("the key %d cannot be found", e.key)
					}
				}
				if !maps.Equal(all, want) || got.live != len(want) {
					t.Fatalf("the table has %d keys, %v; want %v", got.live, all, want)
				}
			},
		})
	})
}

func TestStringsWithOneHashAreToldApart(t *testing.T) {
	keys, _ := schema.KeyFor[string]()
	texts := []string{"", "a", "ab", "eight by", "nine byte", "nine bite", strings.Repeat("long", 100)}
	for _, hash := range []uint64{0, occupied, 77} {
		var got table[string, int]
		for i, text := range texts {
			got.insert(hash, got.keep(keys, text)).state = i
		}
		for i, text := range texts {
			if e := got.find(hash, text); e == nil || e.key != text || e.state != i {
				t.Errorf("under the hash %d, %q finds %+v", hash, text, e)
			}
		}
	}
}

func TestKeysThatComeAndGoDoNotGrowTheTable(t *testing.T) {
	var keys table[int, int]
	for key := range 10_000 {
		keys.insert(uint64(key), key)
		keys.delete(uint64(key-10), key-10)
	}
	if len(keys.entries) > 64 {
		t.Errorf("%d keys take %d entries", keys.live, len(keys.entries))
	}
}

func TestACheckpointHasAGroupAsItWasBeforeItsAmendments(t *testing.T) {
	t.Parallel()
	bolt := AddKeyedBolt[int, int](New("amend"), "count")
	load := func(t *rapid.T, data []byte) (*state[int, int], map[int]int) {
		s, all := &state[int, int]{store: newStore(bolt.keys, bolt.states, 1, nil)}, map[int]int{}
		if err := s.Load(0, data); err != nil {
			t.Fatal(err)
		}
		for e := range s.tables[0].all() {
			all[e.key] = e.state
		}
		return s, all
	}
	amendments := 0
	rapid.Check(t, func(t *rapid.T) {
		s, _ := load(t, []byte{0})
		before, n := map[int]int{}, rapid.IntRange(0, 500).Draw(t, "keys")
		for key := range n {
			s.tables[0].insert(bolt.keys.Hash(key), key).state, before[key] = key, key
		}
		after := maps.Clone(before)
		for _, key := range rapid.SliceOf(rapid.IntRange(max(n-10, 0), n+10)).Draw(t, "writes") {
			if hash := bolt.keys.Hash(key); s.amend(0, hash, key) {
				s.tables[0].find(hash, key).state++
				if after[key]++; key%3 == 0 {
					s.tables[0].delete(hash, key)
					delete(after, key)
				}
				amendments++
			}
		}
		for _, want := range []map[int]int{before, after} {
			if _, got := load(t, s.Encode(0)); !maps.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	})
	if amendments == 0 {
		t.Error("every amendment was declined")
	}
}

// A watchedCount is a state that calls a function whenever it is encoded.
type watchedCount struct {
	n       uint8
	encoded func()
}

func (s watchedCount) MarshalBinary() ([]byte, error) {
	if s.encoded != nil {
		s.encoded()
	}
	return []byte{s.n}, nil
}

func (s *watchedCount) UnmarshalBinary(data []byte) error {
	s.n = data[0]
	return nil
}

func TestATupleDuringACheckpointCostsOneKeyAndIsNotInThatCheckpoint(t *testing.T) {
	simulate(t, func(t *testing.T) {
		// The upload takes the groups in order, so it is held up in the first before it has begun on the second.
		top, input := New("amend"), new(feed[int])
		count := AddKeyedBolt[int, watchedCount](top, "count", KeyGroups(2))
		second := func(key int) bool { return plan.KeyGroup(count.keys.Hash(key), 2) == 1 }
		var encoded atomic.Int64
		release, counts := make(chan struct{}), AddStream[string](count, "counts")
		HandleKeyed(count, Fields(AddSpout(top, "read", input), itself), func(c *Context, s *watchedCount, key int) error {
			if s.encoded = func() { <-release }; second(key) {
				s.encoded = func() { encoded.Add(1) }
			}
			s.n++
			counts.Emit(c, fmt.Sprint(key, "=", s.n))
			return nil
		})
		out, r := collect(top, "out", counts), launchIn(t, top, 1)
		input.add(upTo(1000)...)
		r.await(func(rec *record.Record) bool { return rec.Pending != nil })
		settle()
		again := slices.DeleteFunc(upTo(1000), func(key int) bool { return !second(key) })[:3]
		input.add(again...)
		if settle(); encoded.Load() != 3 {
			t.Errorf("three tuples had %d keys encoded", encoded.Load())
		}
		close(release)
		r.await(func(rec *record.Record) bool { return rec.Committed().ID > 0 })
		r.crash("c1")
		input.end()
		r.finish(1)
		wantInAnyOrder(t, "the output", out.output(), countsOf(upTo(1000), again)...)
	})
}

func FuzzKeyGroup(f *testing.F) {
	type profile struct {
		Visits int
		Pages  map[string][]int16
		Next   *profile
	}
	bolt := AddKeyedBolt[string, profile](New("fuzz"), "keep")
	empty := func() *state[string, profile] {
		return &state[string, profile]{store: newStore(bolt.keys, bolt.states, 2, nil)}
	}
	seed := empty()
	f.Add(seed.Encode(0))
	for i, key := range []string{"", "a", "b", "c", "the", "egret"} {
		hash := bolt.keys.Hash(key)
		seed.tables[plan.KeyGroup(hash, 2)].insert(hash, key).state = profile{i, map[string][]int16{key: {-1}}, new(profile)}
	}
	f.Add(seed.Encode(0))
	f.Add(seed.Encode(1))
	contents := func(s *state[string, profile]) map[string]string {
		all := map[string]string{}
		for e := range s.tables[0].all() {
			all[e.key] = string(bolt.states.Append(nil, &e.state))
		}
		return all
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, again := empty(), empty()
		if err := s.Load(0, data); err != nil {
			if s.tables[0].live > 0 {
				t.Fatalf("keys were loaded in spite of %v", err)
			}
			return
		}
		for key := range contents(s) {
			if hash := bolt.keys.Hash(key); plan.KeyGroup(hash, 2) != 0 || s.tables[0].find(hash, key) == nil {
				t.Fatalf("the key %q is out of place", key)
			}
		}
		if err := again.Load(0, s.Encode(0)); err != nil || !maps.Equal(contents(again), contents(s)) {
			t.Fatalf("%q comes back as %q, %v", contents(s), contents(again), err)
		}
	})
}
