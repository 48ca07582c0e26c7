package engine

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
)

// A broker is a queue of numbers that notes what its consumers tell it.
type broker struct {
	*memoryQueue
	told notes[string]
}

type brokerConsumer struct {
	AckedSpout[item, int]
	told *notes[string]
}

func addBroker(top *Topology, messages int, options ...Option) (*broker, *Stream[int]) {
	b := &broker{memoryQueue: newMemoryQueue(make([]item, messages), 0)}
	return b, AddAckedSpout(top, "queue", func(c *Context) (AckedSpout[int, int], error) {
		consumer, err := b.open(c)
		return brokerConsumer{consumer, &b.told}, err
	}, options...)
}

func (b brokerConsumer) Next(c *Context) (tuple, id int, err error) {
	_, id, err = b.AckedSpout.Next(c)
	return id, id, err
}

func (b brokerConsumer) Ack(c *Context, id int) {
	b.told.add(fmt.Sprint("ack ", id))
	b.AckedSpout.Ack(c, id)
}

func (b brokerConsumer) Fail(c *Context, id int) {
	b.told.add(fmt.Sprint("fail ", id))
	b.AckedSpout.Fail(c, id)
}

// want checks all that the broker has been told since the last call, once the topology has had time to tell it.
func (b *broker) want(t *testing.T, when string, told ...string) {
	t.Helper()
	settle()
	wantInAnyOrder(t, "the queue, "+when, b.told.take(), told...)
}

// A holder is a bolt that holds every tuple until the test says what to do with it.
type holder struct {
	acks    notes[int] // to be acked at the next tick
	fails   notes[int]
	arrived notes[int]
}

func addHolder(top *Topology, in *Stream[int], options ...Option) *holder {
	h, bolt, held := new(holder), AddBolt(top, "hold", options...), map[int]Anchor{}
	Handle(bolt, in.Shuffle(), func(c *Context, n int) error {
		held[n] = c.Hold()
		h.arrived.add(n)
		return nil
	})
	bolt.OnTick(20*time.Millisecond, func(*Context) error {
		for _, n := range h.acks.take() {
			held[n].Ack()
		}
		for _, n := range h.fails.take() {
			held[n].Fail()
		}
		return nil
	})
	return h
}

func TestATreeIsAckedWhenAllOfItIsDoneAndFailedWhenAnyOfItFails(t *testing.T) {
	simulateEach(t, map[string]ErrorPolicy{"no policy": {}, "retries": {Retries: 1}},
		func(t *testing.T, policy ErrorPolicy) {
			top := New("trees")
			queue, numbers := addBroker(top, 2, OnError(policy))
			fork := AddBolt(top, "fork", Parallelism(2), OnError(policy))
			children := AddStream[int](fork, "children")
			Handle(fork, numbers.Shuffle(), func(c *Context, n int) error {
				children.Emit(c, 10*n+1)
				children.Emit(c, 10*n+2)
				children.EmitAnchored(c, 10*n+3) // in no tree, and never settled
				return nil
			})
			h := addHolder(top, children, OnError(policy))
			r := launchIn(t, top, 3)
			queue.want(t, "while all is held")
			h.acks.add(1)
			h.acks.add(1) // twice is once
			h.acks.add(11)
			queue.want(t, "with half of each tree held")
			h.acks.add(2)
			h.fails.add(12)
			queue.want(t, "before any checkpoint", "ack 0", "fail 1")
			h.acks.add(11)
			h.acks.add(12)
			queue.want(t, "after the replay", "ack 1")
			r.finish(0)
		})
}

func TestATupleWithSeveralAnchorsIsInAllTheirTrees(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("joins")
		queue, numbers := addBroker(top, 2)
		join := AddBolt(top, "join")
		joined := AddStream[int](join, "joined")
		var anchors []Anchor
		gather := func(c *Context, _ int) error {
			if anchors = append(anchors, c.Hold()); len(anchors) == 4 {
				joined.EmitAnchored(c, 100, anchors...)
				for _, a := range anchors {
					a.Ack()
				}
				anchors = nil
			}
			return nil
		}
		Handle(join, numbers.Shuffle(), gather)
		Handle(join, numbers.Global(), gather) // so that it is in each tree twice
		h := addHolder(top, joined)
		r := launchIn(t, top, 3)
		queue.want(t, "while the join is held")
		h.fails.add(100)
		queue.want(t, "when it has failed", "fail 0", "fail 1")
		h.acks.add(100)
		queue.want(t, "when it is done", "ack 0", "ack 1")
		r.finish(0)
	})
}

func TestATreeThatTakesTooLongFails(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("timeout")
		top.SetConfig("queue:egret.message_timeout", "3s")
		queue, numbers := addBroker(top, 1)
		h := addHolder(top, numbers)
		r := launchIn(t, top, 2)
		time.Sleep(2700 * time.Millisecond)
		queue.want(t, "just before the time-out")
		queue.want(t, "just after it", "fail 0")
		h.acks.add(0)
		queue.want(t, "after the replay", "ack 0")
		r.finish(0)
	})
}

func TestMaxSpoutPendingBoundsTheTreesInFlight(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("pending")
		top.SetConfig("egret.max_spout_pending", "3")
		_, numbers := addBroker(top, 100)
		h := addHolder(top, numbers)
		r := launchIn(t, top, 2)
		settle()
		wantInOrder(t, "at first", h.arrived.take(), 0, 1, 2)
		h.acks.add(1)
		settle()
		wantInOrder(t, "after an ack", h.arrived.take(), 3)
		r.must(r.update(control.UpdateRequest{Config: plan.Config{"egret.max_spout_pending": "5"}}))
		settle()
		wantInOrder(t, "under a higher limit", h.arrived.take(), 4, 5)
	})
}

func TestAckWaitsForTheCommitWhereARestoreWouldUndoTheTree(t *testing.T) {
	simulateEach(t, map[string]func(*Topology, *Stream[int]){
		"sink": func(top *Topology, s *Stream[int]) { collect(top, "out", s) },
		"state": func(top *Topology, s *Stream[int]) {
			HandleKeyed(AddKeyedBolt[int, int](top, "keep"), Fields(s, itself), func(*Context, *int, int) error { return nil })
		},
	}, func(t *testing.T, consume func(*Topology, *Stream[int])) {
		top := New("commit")
		// A tree that only waits for the commit is neither pending nor timed.
		top.SetConfig("egret.max_spout_pending", "1")
		top.SetConfig("egret.message_timeout", "1s")
		queue, numbers := addBroker(top, 2)
		relay := AddBolt(top, "relay")
		relayed := AddStream[int](relay, "out")
		Handle(relay, numbers.Shuffle(), func(c *Context, n int) error { relayed.Emit(c, n); return nil })
		consume(top, relayed)
		r := launchIn(t, top, 3)
		time.Sleep(3 * time.Second)
		queue.want(t, "before the commit")
		r.crash("c3")
		queue.want(t, "after a restore", "fail 0", "fail 1")
		r.checkpoint()
		queue.want(t, "after the commit", "ack 0", "ack 1")
		r.finish(1)
	})
}

func TestASpoutRetiresOnlyWhenItsTuplesAreSettled(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("retire")
		top.SetConfig("egret.max_spout_pending", "1")
		queue, numbers := addBroker(top, 2, Parallelism(2))
		h, lives := addHolder(top, numbers), new(notes[string])
		noteLife(numbers.Component(), "queue-", lives)
		r := launchIn(t, top, 2)
		settle()
		lives.take()
		resized := make(chan error, 1)
		go func() { resized <- r.update(control.UpdateRequest{Parallelism: map[string]int{"queue": 1}}) }()
		time.Sleep(12 * time.Second)
		if got := lives.take(); len(got) > 0 || len(resized) > 0 {
			t.Fatalf("the change did not wait: %v", got)
		}
		h.acks.add(0)
		h.acks.add(1)
		r.must(<-resized)
		queue.want(t, "in the end", "ack 0", "ack 1")
		if got := lives.take(); !slices.Contains(got, "close queue-1") {
			t.Errorf("the second instance is still open: %v", got)
		}
		r.finish(0)
	})
}

func TestATupleThatAlwaysFailsDoesNotKeepASpoutFromRetiring(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("poison")
		top.SetConfig("egret.max_spout_pending", "1")
		_, numbers := addBroker(top, 2, Parallelism(2))
		Handle(AddBolt(top, "refuse"), numbers.Shuffle(), func(c *Context, _ int) error {
			time.Sleep(100 * time.Millisecond)
			c.Hold().Fail()
			return nil
		})
		r := launchIn(t, top, 1)
		if r.resize("queue", 1); r.record().Restores != 0 {
			t.Errorf("it took a restore: %v", r.record().Failure)
		}
	})
}

func TestATreeWaitsForAnAsyncCallAndWhatItEmits(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("async")
		queue, numbers := addBroker(top, 1)
		h := addHolder(top, AddAsyncBolt(top, "call", numbers.Shuffle(), 4, func(_ context.Context, n int) (int, error) {
			time.Sleep(300 * time.Millisecond)
			return n, nil
		}))
		launchIn(t, top, 2)
		queue.want(t, "during the call")
		queue.want(t, "while its result is held")
		h.acks.add(0)
		queue.want(t, "in the end", "ack 0")
	})
}

func TestUnderAtMostOnceATupleIsAckedBeforeAnybodySeesIt(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, seen := New("once"), new(notes[int])
		top.SetGuarantee(AtMostOnce)
		queue, numbers := addBroker(top, 10)
		Handle(AddBolt(top, "quick"), numbers.Shuffle(), func(c *Context, n int) error {
			seen.add(n)
			c.Hold().Fail() // which counts for nothing
			return nil
		})
		// The restore finds the spout in the middle of an emit, with the tuple sent to one of the two.
		var stalled atomic.Bool
		Handle(AddBolt(top, "stall"), numbers.Shuffle(), func(c *Context, _ int) error {
			if !stalled.Swap(true) {
				<-c.Done()
			}
			return nil
		})
		r := launchIn(t, top, 3)
		settle()
		r.crash("c2")
		r.finish(1)
		wantInOrder(t, "the tuples seen", seen.take(), upTo(10)...)
		if told := queue.told.take(); len(told) != 10 || queue.fails > 0 {
			t.Errorf("the queue was told %v", told)
		}
	})
}
