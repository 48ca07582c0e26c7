package tmaster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/policy"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
)

// A pilot runs the health manager's loop for one term, and takes people's orders to it. A nil pilot does nothing.
type pilot struct {
	host *host

	mu      sync.Mutex // guards loop, and is held while it waits for the state manager
	loop    autopilot.Loop
	stopped bool

	shown     sync.Mutex // guards the rest, which others read without waiting for the loop
	state     control.Autopilot
	evaluated time.Time
	decisions map[decisionKind]int
}

type decisionKind struct {
	Diagnosis, Action string
	Outcome           healthmgr.Outcome
}

// newPilot takes over the memory of the last master's autopilot, and writes it back so that that one no longer can.
func newPilot(r *reign) (*pilot, error) {
	h := &host{reign: r}
	p := &pilot{host: h, evaluated: time.Now(), decisions: map[decisionKind]int{}, loop: autopilot.Loop{
		Topology: r.Topology.Name, Stages: r.Stages.Then(autopilot.Stages()), Host: h, Logger: r.Logger,
	}}
	memory, version, err := record.Get[autopilot.Memory](r.ctx, r.State, r.Topology.AutopilotNode())
	if errors.Is(err, statemgr.ErrNotFound) {
		h.version, err = r.State.Create(r.ctx, r.Topology.AutopilotNode(), record.Encode(&p.loop.Memory))
	} else if err == nil {
		p.loop.Memory, h.version = *memory, version
		err = h.Save(*memory)
	}
	if err != nil {
		return nil, err
	}
	text, _, err := record.Get[record.Policy](r.ctx, r.State, r.Topology.PolicyNode())
	if errors.Is(err, statemgr.ErrNotFound) {
		text = &r.world.spec.Policy
	} else if err != nil {
		return nil, err
	}
	parsed, err := r.parsePolicy(*text)
	if err != nil { // the egret that accepted it must be newer than the topology's
		r.update(func(w *world) { w.fatal = instance.NewFailure(err, r.Secrets) })
		parsed = policyfile.Default()
	}
	p.loop.SetPolicy(parsed)
	p.show(nil)
	return p, nil
}

func (r *reign) parsePolicy(p record.Policy) (*policyfile.Policy, error) {
	known := policyfile.Known{Components: r.Program.Logical.Names()}
	known.Detectors, known.Diagnoses, known.Resolvers = autopilot.Names(r.Stages)
	return policyfile.Parse(p.File, []byte(p.Text), known)
}

// with runs f on the loop, unless the term has ended.
func (p *pilot) with(f func(*autopilot.Loop) error) error {
	if p == nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopped || p.host.ctx.Err() != nil {
		return control.ErrNoMaster
	}
	return f(&p.loop)
}

func (p *pilot) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stopped = true
	p.loop.Stop()
}

// step lets the autopilot look once. A stage of the topology's own that panics stops the autopilot, not the master.
func (p *pilot) step() {
	_ = p.with(func(l *autopilot.Loop) error { // if it fails, the term is over
		var records []healthmgr.Record
		err := instance.Guard(func() (err error) { records, err = l.Step(time.Now()); return err })
		p.show(records)
		if err != nil && p.host.ctx.Err() == nil {
			f := instance.NewFailure(err, p.host.Secrets)
			l.Logger.Error("the autopilot has failed", "error", f.Message, "stack", f.Stack)
			p.shown.Lock()
			defer p.shown.Unlock()
			p.state.Missed = append(p.state.Missed, "the autopilot fails: "+f.Message)
		}
		return nil
	})
}

func (p *pilot) show(records []healthmgr.Record) {
	l := &p.loop
	state := control.Autopilot{Mode: string(l.Terms().Mode), Waiting: append([]string{}, l.Waiting()...), Missed: l.Memory.Missed()}
	if l.Memory.Suspension != nil {
		state.Mode = "paused"
	}
	p.shown.Lock()
	defer p.shown.Unlock()
	p.state, p.evaluated = state, time.Now()
	for _, r := range records {
		if r.Outcome != healthmgr.Pending {
			p.decisions[decisionKind{r.Diagnosis, r.Action, r.Outcome}]++
		}
	}
}

func (p *pilot) status() *control.Autopilot {
	if p == nil {
		return nil
	}
	p.shown.Lock()
	defer p.shown.Unlock()
	return new(p.state)
}

func (p *pilot) tally() (decisions map[decisionKind]int, evaluated time.Time) {
	p.shown.Lock()
	defer p.shown.Unlock()
	return maps.Clone(p.decisions), p.evaluated
}

// manages reports whether the autopilot may change the topology's size.
func (p *pilot) manages() bool { return p != nil && p.status().Mode == string(policy.Auto) }

// order changes the autopilot's memory on a person's behalf, and journals that.
func (p *pilot) order(r healthmgr.Record, change func(*autopilot.Loop)) error {
	return p.with(func(l *autopilot.Loop) error {
		if change != nil {
			change(l)
		}
		const longest = 1 << 10
		r.Time, r.Diagnosis, r.Outcome = time.Now(), healthmgr.Manual, cmp.Or(r.Outcome, healthmgr.Noted)
		r.Reason, r.By = instance.Clip(r.Reason, longest), instance.Clip(r.By, longest)
		l.Memory.Note(r)
		p.show(nil)
		return p.host.Save(l.Memory)
	})
}

// pin keeps the autopilot off the sizes that an update sets, or lifts an earlier pin from them.
func (p *pilot) pin(u control.UpdateRequest) error {
	return p.with(func(l *autopilot.Loop) error {
		l.Memory.Pin(slices.Collect(maps.Keys(u.Parallelism)), u.Containers > 0, time.Now().Add(u.Pin))
		return p.host.Save(l.Memory)
	})
}

func (p *pilot) noteUpdate(u control.UpdateRequest, failure string) error {
	var asked []string
	for _, name := range slices.Sorted(maps.Keys(u.Parallelism)) {
		asked = append(asked, fmt.Sprintf("%d of %s", u.Parallelism[name], name))
	}
	if u.Containers > 0 {
		asked = append(asked, fmt.Sprintf("%d containers", u.Containers))
	}
	for _, key := range slices.Sorted(maps.Keys(u.Config)) {
		asked = append(asked, "a new value of "+key)
	}
	r := healthmgr.Record{Action: "update", By: u.By, Parallelism: u.Parallelism, Measured: failure, Reason: "asked for " + strings.Join(asked, ", ")}
	if u.Pin > 0 {
		r.Reason += fmt.Sprintf(", pinned for %v", u.Pin)
	}
	if failure != "" {
		r.Outcome = healthmgr.Failed
	}
	return p.order(r, nil)
}

func (r *reign) journal(_ context.Context, n control.Note) error {
	entry := healthmgr.Record{Action: n.Action, Reason: n.Reason, By: n.By, Measured: instance.Clip(n.Failure, 1<<10)}
	if n.Failure != "" {
		entry.Outcome = healthmgr.Failed
	}
	return r.pilot.order(entry, nil)
}

func (r *reign) suspend(_ context.Context, s control.SuspendRequest) error {
	entry := healthmgr.Record{Action: "resume", Reason: cmp.Or(s.Reason, "the autopilot may act again"), By: s.By}
	var suspension *autopilot.Suspension
	if s.Paused {
		entry.Action, entry.Reason = "pause", cmp.Or(s.Reason, "the autopilot is to leave the topology alone")
		if suspension = (&autopilot.Suspension{Reason: instance.Clip(s.Reason, 1<<10), By: s.By}); s.For > 0 {
			suspension.Until = time.Now().Add(s.For)
			entry.Reason += fmt.Sprintf(" (for %v)", s.For)
		}
	}
	err := r.pilot.order(entry, func(l *autopilot.Loop) { l.Memory.Suspension = suspension })
	r.pilot.stepSoon(r.ctx)
	return err
}

// stepSoon waits for the loop's next look, so that a status that follows an order shows its effect.
func (p *pilot) stepSoon(ctx context.Context) {
	if p == nil {
		return
	}
	steps := p.host.observations.Load()
	_ = p.host.await(ctx, func(*world) bool { return p.host.observations.Load() > steps }) // the order stands anyway
	_ = p.with(func(*autopilot.Loop) error { return nil })
}

// applyPolicy puts a policy in force. One that is refused leaves the running one as it is.
func (r *reign) applyPolicy(ctx context.Context, request control.PolicyRequest) error {
	text := request.Policy
	parsed, err := r.parsePolicy(text)
	if err != nil {
		return err
	}
	node, data := r.Topology.PolicyNode(), record.Encode(&text)
	_, version, err := r.State.Get(ctx, node)
	if errors.Is(err, statemgr.ErrNotFound) {
		_, err = r.State.Create(ctx, node, data)
	} else if err == nil {
		_, err = r.State.Put(ctx, node, data, version)
	}
	if errors.Is(err, statemgr.ErrTooLarge) {
		return fmt.Errorf("%s is too large to store: %w", text.File, err)
	} else if err != nil {
		r.end(err) // the next term finds out which policy is stored
		return fmt.Errorf("%w: %w", control.ErrNoMaster, err)
	}
	entry := healthmgr.Record{Action: "apply", Reason: "the policy is now " + text.File, By: request.By}
	err = r.pilot.order(entry, func(l *autopilot.Loop) { l.SetPolicy(parsed) })
	r.pilot.stepSoon(ctx)
	return err
}
