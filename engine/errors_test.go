package engine

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"
)

func TestARetryBacksOffAndLeavesNoTraceOfFailedTries(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, tries := New("retry"), new(notes[time.Duration])
		keep := AddKeyedBolt[string, map[string]int](top, "keep", OnError(ErrorPolicy{Retries: 3, Backoff: time.Second}))
		lines := AddStream[string](keep, "lines")
		failures := 0
		words := AddSpout(top, "read", sourceOf("a", "b", "a!", "c!", "a"))
		HandleKeyed(keep, Fields(words, func(s string) string { return s[:1] }),
			func(c *Context, seen *map[string]int, word string) error {
				if *seen == nil {
					*seen = map[string]int{}
				}
				(*seen)[word]++
				lines.Emit(c, word)
				if len(word) == 1 {
					return nil
				}
				if tries.add(time.Since(Activated(c))); failures == 3 {
					failures = 0
					return nil
				}
				for _, other := range keep.All(c) {
					(*other)["spoilt"]++
				}
				keep.Delete(c, "b")
				if failures++; failures == 2 {
					panic("not yet")
				}
				return errors.New("not yet")
			})
		keep.OnTick(time.Hour, func(c *Context) error {
			for key, seen := range keep.All(c) {
				lines.Emit(c, fmt.Sprint(key, *seen))
			}
			return nil
		})
		out := collect(top, "out", lines)
		launchIn(t, top, 2).finish(0)
		wantInAnyOrder(t, "the output", out.output(), "a", "b", "a!", "c!", "a", "amap[a:2 a!:1]", "bmap[b:1]", "cmap[c!:1]")
		const s = time.Second
		at := tries.take()
		wantInOrder(t, "the waits", []time.Duration{at[1] - at[0], at[2] - at[1], at[3] - at[2], at[5] - at[4]}, s, 2*s, 4*s, s)
	})
}

func TestUsedUpRetriesCauseARestore(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, tries := New("retry"), 0
		Handle(AddBolt(top, "work", OnError(ErrorPolicy{Retries: 2})), AddSpout(top, "read", sourceOf(1)).Shuffle(),
			func(*Context, int) error {
				if tries++; tries <= 3 {
					return fmt.Errorf("try %d", tries)
				}
				return nil
			})
		r := launchIn(t, top, 1)
		wantMention(t, r.failure(), "work-0: try 3")
		r.finish(1)
	})
}

func addDeadLetters(top *Topology) *memorySink[DeadLetter] {
	letters := newMemorySink[DeadLetter]()
	top.DeadLetters(letters)
	return letters
}

func TestADeadLetterTellsAllAndIsPublishedOnceAcrossRestores(t *testing.T) {
	simulate(t, func(t *testing.T) {
		type payment struct{ Account, Amount int }
		top, amounts := New("letters"), new(feed[int])
		letters := addDeadLetters(top)
		parse := AddBolt(top, "parse")
		payments := AddStream[payment](parse, "payments")
		Handle(parse, AddSpout(top, "read", amounts).Shuffle(), func(c *Context, n int) error {
			payments.Emit(c, payment{1, n})
			return nil
		})
		sum := AddKeyedBolt[int, int](top, "sum", OnError(ErrorPolicy{Retries: 1, Backoff: time.Millisecond, DeadLetter: true}))
		sums := AddStream[int](sum, "sums")
		HandleKeyed(sum, Fields(payments, func(p payment) int { return p.Account }),
			func(c *Context, total *int, p payment) error {
				*total += p.Amount
				if sums.Emit(c, *total); p.Amount < 0 {
					return errors.New("a refund")
				}
				return nil
			})
		out := collect(top, "out", sums)
		r := launchIn(t, top, 3)
		amounts.add(10, -1)
		r.checkpoint()
		amounts.add(20, -2, 30)
		settle()
		first := DeadLetter{"sum", "a refund", `{"Account":1,"Amount":-1}`, "read", "feed", 2}
		wantInOrder(t, "the letters before the second commit", letters.output(), first)
		r.crash("c2")
		amounts.end()
		r.finish(1)
		wantInOrder(t, "the letters", letters.output(), first, DeadLetter{"sum", "a refund", `{"Account":1,"Amount":-2}`, "read", "feed", 4})
		wantInOrder(t, "the sums", out.output(), 10, 30, 60)
	})
}

// smudged is a source whose second record is bad, and whose third cannot be read at the first try.
func smudged() script[int] {
	failed := false
	return func(_ *Context, n int) (int, error) {
		switch {
		case n == 1:
			return 0, BadRecord("{1", io.EOF) // which is not the end of the split
		case n == 2 && !failed:
			failed = true
			return 0, errors.New("a hiccup")
		case n == 4:
			return 0, io.EOF
		}
		return n, nil
	}
}

func TestASpoutRetriesAnErrorAndPassesOverABadRecord(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("records")
		letters := addDeadLetters(top)
		out := collect(top, "out", AddSpout(top, "read", smudged(), OnError(ErrorPolicy{Retries: 2, DeadLetter: true})))
		launchIn(t, top, 1).finish(0)
		wantInOrder(t, "the output", out.output(), 0, 2, 3)
		wantInOrder(t, "the letters", letters.output(), DeadLetter{"read", "EOF", "{1", "read", "script", 2})
	})
}

func TestABadRecordIsNeverDroppedSilently(t *testing.T) {
	simulateEach(t, map[string]ErrorPolicy{"no policy": {}, "retries": {Retries: 2}},
		func(t *testing.T, policy ErrorPolicy) {
			top := New("records")
			AddSpout(top, "read", smudged(), OnError(policy))
			wantMention(t, launchIn(t, top, 1).failure(), `read-0: EOF (at record 2 of split "script" of read)`)
		})
}

func explodeAtThree(n int) int {
	if n == 3 {
		panic("three")
	}
	return n
}

func TestAPanicIsReportedWithItsStackAndItsSourcePosition(t *testing.T) {
	simulateEach(t, map[string]bool{"in a handler": false, "in a key function": true}, func(t *testing.T, inKey bool) {
		top := New("panic")
		work := AddBolt(top, "work")
		out := AddStream[int](work, "out")
		Handle(work, AddSpout(top, "read", sourceOf(upTo(9)...)).Shuffle(), func(c *Context, n int) error {
			if !inKey {
				explodeAtThree(n)
			}
			out.Emit(c, n)
			return nil
		})
		Handle(AddBolt(top, "next"), Fields(out, explodeAtThree), ignore)
		f := launchIn(t, top, 3).failure()
		wantMention(t, f, `work-0: panic: three (at record 4 of split "only" of read)`)
		wantMention(t, f.Stack, "engine.explodeAtThree", "errors_test.go")
	})
}

func TestATupleWhoseKeyPanicsReachesNoSubscriberAndBecomesADeadLetter(t *testing.T) {
	simulateEach(t, map[string]string{"from a spout": "read", "from a bolt": "relay"}, func(t *testing.T, sender string) {
		top, policy := New("panic"), OnError(ErrorPolicy{DeadLetter: true})
		letters, numbers := addDeadLetters(top), AddSpout(top, "read", sourceOf(upTo(5)...), policy)
		if sender == "relay" {
			relay := AddBolt(top, "relay", policy)
			relayed := AddStream[int](relay, "out")
			Handle(relay, numbers.Shuffle(), func(c *Context, n int) error { relayed.Emit(c, n); return nil })
			numbers = relayed
		}
		plain, keyed := collect(top, "plain", numbers), newMemorySink[int]()
		AddSink(top, "keyed", Fields(numbers, explodeAtThree), keyed)
		launchIn(t, top, 2).finish(0)
		wantInOrder(t, "the first subscriber", plain.output(), 0, 1, 2, 4)
		wantInOrder(t, "the second subscriber", keyed.output(), 0, 1, 2, 4)
		wantInOrder(t, "the letters", letters.output(), DeadLetter{sender, "panic: three", "3", "read", "only", 4})
	})
}

func TestAnErrorFromATickOrAFlushRestoresUnderAnyPolicy(t *testing.T) {
	simulateEach(t, map[string]func(*Bolt, func(*Context) error){
		"tick":  func(b *Bolt, f func(*Context) error) { b.OnTick(time.Second, f) },
		"flush": (*Bolt).OnFlush,
	}, func(t *testing.T, on func(*Bolt, func(*Context) error)) {
		top := New("hooks")
		work := AddBolt(top, "work", OnError(ErrorPolicy{Retries: 5}))
		Handle(work, AddSpout(top, "read", sourceOf(1)).Shuffle(), ignore)
		on(work, func(*Context) error { return errors.New("disk full") })
		if f := launchIn(t, top, 1).failure(); f.Error() != "work-0: disk full" {
			t.Errorf("got %v", f)
		}
	})
}
