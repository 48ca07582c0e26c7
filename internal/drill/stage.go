package drill

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/sim/scenario"
	"github.com/egret-stream/egret/internal/storage"
	"github.com/egret-stream/egret/scheduler"
)

// Program is the first argument with which the egret binary is submitted as a drill's topology.
const Program = "drill-topology"

// beatEvery is how often a process looks for cues, and its instances at the scenario.
const beatEvery = 100 * time.Millisecond

// Serve is the main function of a drill's topology. It takes the arguments after [Program], and returns only if it
// cannot start.
func Serve(args []string) error {
	if len(args) != 2 {
		return fmt.Errorf("%s is for `egret drill` to submit, with a storage URL and a folder", Program)
	}
	store, err := storage.Open(args[0], storage.Credentials{})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var following sync.WaitGroup
	defer following.Wait()
	defer cancel()

	b := board{store, args[1]}
	script, err := b.script(ctx)
	if err != nil {
		return err
	}
	st := newStage(script.Scenario, b, os.Getenv(scheduler.EnvNode))
	t, err := st.topology(script.Instance)
	if err != nil {
		return err
	}
	name := os.Getenv(scheduler.EnvContainer)
	master := name != "" && launch.ContainerID(name) == 0

	// The scheduler replaces a killed master at once, so it is the new process that stays away.
	for back := st.takeCues(ctx); master && time.Now().Before(back); back = st.takeCues(ctx) {
		slog.Info("the drill has killed the master, and keeps it away", "until", back)
		sleep(ctx, time.Until(back))
	}
	following.Go(func() {
		for sleep(ctx, beatEvery) {
			if back := st.takeCues(ctx); master && !back.IsZero() {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL) // a process may always signal itself
			}
			st.beat.Add(1)
		}
	})
	engine.Main(t)
	return nil
}

// A stage is what the instances in one process share.
type stage struct {
	scenario *scenario.Scenario
	board    board
	node     string
	awaited  []int // the events whose cues have yet to come

	// beat counts from 1. A worker that finds it changed looks at the clock, and so need not do that for each tuple.
	beat   atomic.Uint64
	slowed []atomic.Bool // by event: it slows this node
}

func newStage(s *scenario.Scenario, b board, node string) *stage {
	st := &stage{scenario: s, board: b, node: node, awaited: cued(s), slowed: make([]atomic.Bool, len(s.Events))}
	st.beat.Store(1)
	return st
}

// takeCues reads the new cues. If they kill the master, it returns the time at which that may be back.
func (st *stage) takeCues(ctx context.Context) (back time.Time) {
	for ; len(st.awaited) > 0; st.awaited = st.awaited[1:] {
		event := st.awaited[0]
		c, err := st.board.cue(ctx, event)
		if err != nil {
			if !errors.Is(err, storage.ErrNotFound) {
				slog.Warn("the drill's next cue cannot be read", "error", err)
			}
			break
		}
		if e := st.scenario.Events[event]; e.Slow != nil {
			st.slowed[event].Store(c.Node == st.node)
		} else if end := c.Time.Add(max(masterAway, e.For)); end.After(back) {
			back = end
		}
	}
	return back
}

func (st *stage) speed(at time.Duration) float64 {
	return speedAt(st.scenario, at, func(event int) bool { return st.slowed[event].Load() })
}

// speedAt is a node's speed as a share of its usual one, given which of the events have picked it.
func speedAt(s *scenario.Scenario, at time.Duration, picked func(event int) bool) float64 {
	speed := 1.0
	for i := range s.Events {
		if e := &s.Events[i]; e.Slow != nil && e.Active(at) && picked(i) {
			speed = min(speed, e.Slow.Speed)
		}
	}
	return speed
}
