package drill

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// patience is how long a drill goes on without being able to see its topology.
const patience = 30 * time.Second

// A run is a drill whose topology is active.
type run struct {
	*drill
	began    time.Time
	recorder *scenario.Recorder
	lag      *lagMeter
	cues     []int          // the events whose cues have yet to be posted
	slowed   map[int]string // by event: its node

	status control.Status // the last that could be had
}

// play samples the topology at the end of each second, and posts the cues as they come due.
func (d *drill) play(ctx context.Context) (*scenario.Result, error) {
	stored, err := d.client.Record(ctx, d.name)
	if err != nil {
		return nil, err
	}
	s := d.scenario
	r := &run{
		drill: d, began: stored.Activated, lag: newLagMeter(s), cues: cued(s), slowed: map[int]string{},
		recorder: scenario.NewRecorder(s, d.policy, stored.Activated, true),
	}
	defer r.lag.close()
	workload, seen, guessed := scenario.NewWorkload(s, s.Seed), time.Now(), 0
	for second := 0; ; {
		now := time.Now()
		err := r.look(ctx)
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err == nil:
			seen = now
		case errors.Is(err, admin.ErrNotFound):
			return nil, fmt.Errorf("%s was killed during the drill", d.name)
		case time.Since(seen) > patience:
			return nil, fmt.Errorf("gave up on %s after %s: %w", d.name, scenario.Clock(patience), err)
		}
		if r.status.State == control.Failed {
			return nil, fmt.Errorf("%s has failed: %w", d.name, r.status.Failure)
		}

		// A look that came late or failed stands for all the seconds since the one before.
		scene := r.scene(now.Sub(r.began))
		for last := min(int(scene.Elapsed/time.Second), s.Seconds()) - 1; second <= last; second++ {
			state := workload.At(second)
			r.recorder.Add(scenario.Sample{
				State: state, Lag: scene.Lag.Seconds(), Parallelism: scene.Parallelism, Capacity: r.capacity(state),
			})
			if err != nil || second < last {
				guessed++
			}
		}
		if d.Watch != nil {
			d.Watch(scene)
		}
		if second == s.Seconds() {
			return r.result(guessed), nil
		}
		sleep(ctx, time.Until(r.began.Add(time.Duration(second+1)*time.Second)))
	}
}

// look needs no master: without one the status comes from what is stored, and the lag from the containers.
func (r *run) look(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lagErr := r.lag.measure(ctx, r.status.Containers) // first, since a frozen master holds up the status
	status, err := r.client.Status(ctx, r.name)
	if err != nil {
		return err
	}
	if len(status.Components) == 0 {
		return fmt.Errorf("its plan cannot be read: %v", status.Away)
	}
	if r.status.Name == "" {
		lagErr = r.lag.measure(ctx, status.Containers)
	}
	r.status = status
	if err := r.postCues(ctx); err != nil {
		return err
	}
	journal, err := r.client.Journal(ctx, r.name)
	if err != nil {
		return err
	}
	r.recorder.Note(journal...)
	return lagErr
}

func (r *run) postCues(ctx context.Context) error {
	for ; len(r.cues) > 0; r.cues = r.cues[1:] {
		e, c := r.scenario.Events[r.cues[0]], cue{Time: time.Now()}
		if c.Time.Sub(r.began) < e.At {
			return nil
		}
		if e.Slow != nil {
			first := plan.Instance{Component: e.Slow.HostOf}.String()
			i := slices.IndexFunc(r.status.Containers, func(c control.Container) bool { return slices.Contains(c.Instances, first) })
			if i < 0 {
				return fmt.Errorf("the host of %s is to turn slow, and no container runs it", first)
			}
			c.Node = r.status.Containers[i].Node
			r.slowed[r.cues[0]] = c.Node
		}
		if err := r.board.postCue(ctx, r.cues[0], c); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) scene(elapsed time.Duration) Scene {
	scene := Scene{
		Topology: r.name, Elapsed: elapsed, Lag: r.lag.at(elapsed), Away: slices.Sorted(maps.Keys(r.status.Away)),
		Changes: r.recorder.Result().Changes,
	}
	for _, c := range r.scenario.Components {
		scene.Parallelism = append(scene.Parallelism, r.status.Components[c.Name].Parallelism)
	}
	return scene
}

// capacity is what each component's instances can do on their nodes, whatever their keys and stalls.
func (r *run) capacity(state *scenario.State) []float64 {
	totals := make([]float64, len(r.scenario.Components))
	for _, container := range r.status.Containers {
		speed := speedAt(r.scenario, time.Duration(state.Second)*time.Second,
			func(event int) bool { return r.slowed[event] == container.Node })
		for _, instance := range container.Instances {
			name := instance[:max(strings.LastIndex(instance, "-"), 0)]
			if i := r.scenario.Index(name); i >= 0 {
				totals[i] += pace(state.Settings[i], r.status.Components[name].Parallelism, speed)
			}
		}
	}
	return totals
}

func (r *run) result(guessed int) *scenario.Result {
	result := r.recorder.Result()
	if guessed > 0 {
		result.Notes = append(result.Notes,
			fmt.Sprintf("%d of the %d samples were late or incomplete", guessed, r.scenario.Seconds()))
	}
	if r.status.Failure != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("restores: %d; the last was for: %v", r.status.Restores, r.status.Failure))
	}
	return result
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
