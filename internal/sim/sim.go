// Package sim owns the simulator in which scenarios run. It is a deterministic fluid model of the engine, with one
// tick a second. The packing, the dealing of shards and the autopilot are the real ones, and the autopilot is shown
// only what the real metrics would show.
package sim

import (
	"context"
	"fmt"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// Options vary a run. The zero Options run a scenario as it is written.
type Options struct {
	Seed     *uint64          // in place of the scenario's
	Policy   *scenario.Policy // in place of the scenario's
	Timeline bool             // keep every second, for a plot

	// Baseline, if it is one of [Baselines], runs that model in place of the autopilot. Each change that it makes
	// restarts the topology, which takes Downtime; without any, its changes are as live as the autopilot's.
	Baseline string
	Downtime time.Duration
}

// A controller looks after the simulated topology.
type controller interface {
	// step is called once a second, while the master is there.
	step(o *healthmgr.Observation, now time.Time) ([]healthmgr.Record, *healthmgr.Action)
	// replace forgets what a new master would not know.
	replace() error
}

// Run simulates a scenario. An expectation that does not hold is in the result, and is not an error.
func Run(ctx context.Context, s *scenario.Scenario, opts Options) (*scenario.Result, error) {
	seed, text := s.Seed, s.Policy
	if opts.Seed != nil {
		seed = *opts.Seed
	}
	if opts.Policy != nil {
		text = *opts.Policy
	}
	p, err := s.ParsePolicy(text)
	if err != nil {
		return nil, err
	}
	var c controller = newPilot(s, p)
	if opts.Baseline != "" {
		if c, s, err = newModel(opts.Baseline, s, p, seed); err != nil {
			return nil, err
		}
	}
	w, err := newWorld(s, seed, p.Limits.Containers.Min)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.File, err)
	}
	if opts.Baseline != "" {
		w.downtime = opts.Downtime
	}
	recorder := scenario.NewRecorder(s, p, s.Start, opts.Timeline)
	if err := w.run(ctx, c, recorder); err != nil {
		return nil, err
	}
	result := recorder.Result()
	result.Seed, result.Model, result.Notes = seed, opts.Baseline, notes(p)
	return result, nil
}

func (w *world) run(ctx context.Context, c controller, recorder *scenario.Recorder) error {
	for second := range w.scenario.Seconds() {
		if second%1024 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		w.tick(second)
		recorder.Add(w.sample())
		if second < w.masterBack {
			continue
		} else if second == w.masterBack && second > 0 {
			if err := c.replace(); err != nil {
				return err
			}
		}
		records, action := c.step(w.observe(), w.scenario.Start.Add(time.Duration(second+1)*time.Second))
		recorder.Note(records...)
		if action != nil {
			w.act(action)
		}
	}
	return nil
}

func notes(p *policyfile.Policy) (notes []string) {
	if len(p.Rules) > 0 {
		notes = append(notes, "the simulator cannot evaluate PromQL, so the policy's rules count as not firing")
	}
	return notes
}
