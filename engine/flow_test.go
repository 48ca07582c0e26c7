package engine

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
)

// endless is a source that always has another tuple, and counts those that it has given.
func endless[T any](tuple T, given *atomic.Int64) script[T] {
	return func(*Context, int) (T, error) {
		given.Add(1)
		return tuple, nil
	}
}

// taking is a handler that takes some time over each tuple, and counts them.
func taking[T any](cost time.Duration, done *atomic.Int64) func(*Context, T) error {
	return func(*Context, T) error {
		time.Sleep(cost)
		done.Add(1)
		return nil
	}
}

func TestQueuesHoldATenthOfASecondSoMarkersGetThroughAnOverload(t *testing.T) {
	simulateEach(t, map[string]time.Duration{"1ms": time.Millisecond, "20ms": 20 * time.Millisecond},
		func(t *testing.T, cost time.Duration) {
			var read, relayed, done atomic.Int64
			top := New("overload")
			top.SetCheckpointInterval(2 * time.Second)
			relay := AddBolt(top, "relay")
			out := AddStream[int](relay, "out")
			Handle(relay, AddSpout(top, "read", endless(1, &read)).Shuffle(), func(c *Context, n int) error {
				relayed.Add(1)
				out.Emit(c, n)
				return nil
			})
			Handle(AddBolt(top, "slow"), out.Shuffle(), taking[int](cost, &done))
			r := launchIn(t, top, 2)
			took := r.checkpoint().Committed().Took
			settle()
			// What is counted is the queue, and the batches that its two ends have in hand, of up to half as much each.
			for name, tuples := range map[string]int64{"relay": read.Load() - relayed.Load(), "slow": relayed.Load() - done.Load()} {
				queued := time.Duration(tuples) * cost
				if t.Logf("%v wait for %s", queued, name); queued < 30*time.Millisecond || queued > 300*time.Millisecond {
					t.Errorf("the queue of %s holds %v of work", name, queued)
				}
			}
			began := time.Now()
			r.resize("slow", 2)
			t.Logf("a checkpoint took %v, and a switch %v", took, time.Since(began))
			if limit := 600 * time.Millisecond; took > limit || time.Since(began) > limit {
				t.Errorf("want neither to take over %v", limit)
			}
		})
}

func TestAStalledConsumerHoldsBackLittleAndOnlyWhatFeedsIt(t *testing.T) {
	simulateEach(t, map[string]int{"small tuples": 1, "large tuples": 100 << 10}, func(t *testing.T, size int) {
		var read, handled, other atomic.Int64
		top, stallAt := New("stall"), int64(min(40_000, 20<<20/size)) // by when the window is wide open
		Handle(AddBolt(top, "stall"), AddSpout(top, "read", endless(make([]byte, size), &read)).Shuffle(),
			func(c *Context, _ []byte) error {
				if handled.Add(1) == stallAt {
					<-c.Done()
				}
				return nil
			})
		Handle(AddBolt(top, "flow"), AddSpout(top, "other", endless(1, new(atomic.Int64))).Shuffle(), taking[int](50*time.Millisecond, &other))
		r := launchIn(t, top, 2)
		time.Sleep(time.Second)
		at := func(component string) int { return r.placement(component).Tasks[0].Container }
		if at("read") == at("stall") || at("read") != at("other") || at("stall") != at("flow") {
			t.Fatal("the two branches do not share a connection")
		}
		early := read.Load()
		time.Sleep(19 * time.Second)
		if ahead := read.Load() - stallAt; read.Load() != early || ahead > 35_000 || ahead*int64(size) > 9<<20 {
			t.Errorf("the spout is %d tuples ahead, of which it read %d after the first second", ahead, read.Load()-early)
		}
		if other.Load() < 390 || r.record().Restores > 0 {
			t.Errorf("the other branch has done %d of 400 tuples", other.Load())
		}
	})
}

func TestAMarkerThatIsSlowButGetsOnDoesNotTimeOut(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("slow")
		top.SetConfig("egret.marker_timeout", "3s")
		fan := AddBolt(top, "fan")
		out := AddStream[int](fan, "out")
		Handle(fan, AddSpout(top, "read", sourceOf(30)).Shuffle(), func(c *Context, n int) error {
			for i := range n {
				out.Emit(c, i)
			}
			return nil
		})
		Handle(AddBolt(top, "slow"), out.Shuffle(), taking[int](time.Second, new(atomic.Int64)))
		r := launchIn(t, top, 2)
		if r.finish(0); r.record().Committed().Took < 20*time.Second {
			t.Errorf("the marker took only %v", r.record().Committed().Took)
		}
	})
}

func TestAMarkerThatGetsNowhereTimesOutThoughOtherTuplesFlow(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("stuck")
		top.SetConfig("egret.marker_timeout", "3s")
		Handle(AddBolt(top, "stuck"), AddSpout(top, "read", sourceOf(1)).Shuffle(), func(c *Context, _ int) error {
			<-c.Done()
			return nil
		})
		var ignored atomic.Int64
		Handle(AddBolt(top, "flow"), AddSpout(top, "other", endless(1, &ignored)).Shuffle(), taking[int](50*time.Millisecond, &ignored))
		r := launchIn(t, top, 1)
		sent := r.await(inCheckpoint).Pending.Since
		f := r.failure()
		if wantMention(t, f, "container 1 made no progress towards a marker for 3s"); f.Time.Sub(sent).Round(2*time.Second) != 4*time.Second {
			t.Errorf("it timed out after %v", f.Time.Sub(sent))
		}
	})
}

// A deafConn hears nothing while deaf is set.
type deafConn struct {
	net.Conn
	ctx  context.Context
	deaf *atomic.Bool
}

func (c deafConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	for c.deaf.Load() && c.ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
	return n, err
}

func TestContainersPassOnAMarkerThatTheMasterToldOnlyOneOf(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var deaf atomic.Bool
		top := New("gossip")
		join := AddBolt(top, "join", Parallelism(2))
		Handle(join, AddSpout(top, "read", new(feed[int]), Parallelism(2)).Shuffle(), ignore)
		r := launchWith(t, top, embedded.Options{Containers: 2, Network: &embedded.Network{Tap: func(from, to string, conn net.Conn) net.Conn {
			if strings.HasPrefix(from, "c2:") && strings.HasPrefix(to, launch.Master) {
				return deafConn{conn, t.Context(), &deaf}
			}
			return conn
		}}})
		settle()
		deaf.Store(true)
		rec := r.await(func(rec *record.Record) bool { return rec.Committed().ID > 0 || rec.Restores > 0 })
		if rec.Restores > 0 || rec.Committed().Took > time.Second {
			t.Errorf("the checkpoint took %v, and %d restores", rec.Committed().Took, rec.Restores)
		}
	})
}
