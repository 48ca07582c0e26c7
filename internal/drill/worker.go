package drill

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// A worker is one instance's part in the scenario.
type worker struct {
	stage     *stage
	component int
	workload  *scenario.Workload
	opened    time.Time
	pacer     pacer
	draw      uint32

	// These are as of the stage's beat.
	beat     uint64
	phase    uint32
	cost     float64 // nanoseconds a tuple
	settings scenario.Settings

	unsent float64 // a bolt's output: a fraction of a tuple, or a burst, which is lost if the instance stops
	ticked time.Duration
}

func (st *stage) workers(owner engine.Component, component int) *engine.InstanceValue[*worker] {
	return engine.PerInstance(owner, func(c *engine.Context) (*worker, error) {
		return &worker{
			stage: st, component: component, workload: scenario.NewWorkload(st.scenario, st.scenario.Seed),
			opened: time.Now(), draw: rand.Uint32(), ticked: elapsed(c),
		}, nil
	})
}

// elapsed is the scenario's clock.
func elapsed(ctx context.Context) time.Duration {
	if activated := engine.Activated(ctx); !activated.IsZero() {
		return max(time.Since(activated), 0)
	}
	return 0
}

// work takes the time of one tuple.
func (w *worker) work(c *engine.Context) error {
	if beat := w.stage.beat.Load(); beat != w.beat {
		if err := w.hang(c); err != nil {
			return err
		}
		w.beat = beat
		w.refresh(c)
	}
	return w.pacer.pay(c, w.cost)
}

func (w *worker) refresh(c *engine.Context) {
	now := elapsed(c)
	state := w.workload.At(int(now / time.Second))
	w.phase, w.settings = uint32(state.Phase), state.Settings[w.component]
	w.cost = float64(time.Second) / pace(w.settings, c.Parallelism(), w.stage.speed(now))
}

// pace is the tuples a second that one of n instances can do on a host of some speed. It may be infinite.
func pace(s scenario.Settings, n int, speed float64) float64 {
	total := s.Capacity.Total(n) * speed
	if s.Ceiling > 0 {
		total = min(total, s.Ceiling)
	}
	return total / float64(n)
}

// hang plays the stalls. An instance that was opened after one began is the restart that ends it.
func (w *worker) hang(c *engine.Context) error {
	s, activated := w.stage.scenario, engine.Activated(c)
	if c.Index() != 0 || activated.IsZero() {
		return nil
	}
	for _, e := range s.Events {
		if e.Stall != s.Components[w.component].Name || w.opened.After(activated.Add(e.At)) {
			continue
		}
		for e.Active(elapsed(c)) {
			if !sleep(c, beatEvery) {
				return c.Err()
			}
		}
	}
	return nil
}

func (w *worker) newTuple() tuple {
	w.draw += drawStep
	return tuple{w.draw, w.phase}
}

// handle is a bolt's work on one tuple. out is nil if no component reads from the bolt.
func (w *worker) handle(c *engine.Context, out *engine.Stream[tuple]) error {
	if err := w.work(c); err != nil || out == nil {
		return err
	}
	if w.unsent += w.settings.Fanout; w.settings.Burst == 0 {
		w.send(c, out)
	}
	return nil
}

// tick emits what a bolt has held, if a multiple of its burst's period has passed or it no longer has one.
func (w *worker) tick(c *engine.Context, out *engine.Stream[tuple]) {
	w.refresh(c)
	now, period := elapsed(c), w.settings.Burst
	if period == 0 || now/period > w.ticked/period {
		w.send(c, out)
	}
	w.ticked = now
}

func (w *worker) send(c *engine.Context, out *engine.Stream[tuple]) {
	for ; w.unsent >= 1; w.unsent-- {
		out.Emit(c, w.newTuple())
	}
}
