package admin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/scheduler"
)

// An UpgradeRequest gives a topology new code. What it leaves out stays as it is, except for the program's arguments.
type UpgradeRequest struct {
	SubmitRequest      // with a Name, and without Restore or Paused
	Install       bool // submit the topology if there is none
}

// Upgraded is what Upgrade did, or would do.
type Upgraded struct {
	Submitted
	Installed bool
	Before    plan.Packing
	Changes   []string // to the state, in sentences
	Savepoint string   // of the old code's state; empty if that had none
}

// Upgrade replaces a topology's code, and keeps its state, size, policy and autopilot's memory. All that can be
// checked is, before anything stops. If the new code then fails before its first commit, or ctx ends, the old code is
// put back.
func (c *Client) Upgrade(ctx context.Context, request UpgradeRequest) (result Upgraded, err error) {
	name := request.Name
	if _, err := c.Record(ctx, name); errors.Is(err, ErrNotFound) && request.Install {
		request.DropState, result.Installed = nil, true
		result.Submitted, err = c.Submit(ctx, request.SubmitRequest)
		return result, err
	} else if errors.Is(err, ErrNotFound) {
		return result, fmt.Errorf("%w; with --install it is submitted if it is absent", err)
	} else if err != nil {
		return result, err
	}
	if !request.DryRun {
		lease, err := c.lockUpgrade(ctx, name)
		if err != nil {
			return result, err
		}
		defer lease.Release()
	}
	old, err := c.running(ctx, name)
	if err != nil {
		return result, err
	}
	next, result, err := c.successor(ctx, old, request.SubmitRequest)
	if err != nil || request.DryRun {
		return result, err
	}
	u := &upgrade{Client: c, name: name, old: old, next: next, drop: request.DropState}
	result.State, err = u.run(ctx)
	result.Savepoint = u.savepoint
	return result, err
}

// lockUpgrade keeps two upgrades of a topology from ending each other's jobs.
func (c *Client) lockUpgrade(ctx context.Context, name string) (statemgr.Lease, error) {
	const waiting = "waiting for another upgrade to end"
	node := c.Topology(name).UpgradeNode()
	if _, _, err := c.State.Get(ctx, node); err == nil {
		c.Progress.report(waiting)
	}
	lease, err := c.State.Campaign(ctx, node, []byte(c.User))
	if err != nil && ctx.Err() != nil {
		return nil, gaveUp(ctx, name, waiting)
	}
	return lease, err
}

// A present is a topology as an upgrade finds it. Its release has the present size, configuration and policy, and no executable.
type present struct {
	release
	record *record.Record
	steady bool // it can be expected to commit another checkpoint
}

func (c *Client) running(ctx context.Context, name string) (p present, err error) {
	if p.record, err = c.Record(ctx, name); err != nil {
		return p, err
	} else if p.record.Killed && !p.record.Upgrading {
		return p, &EndedError{Name: name, Killed: true}
	}
	p.Topology, p.ID, p.steady = c.Topology(name), p.record.Submission, c.steady(ctx, name, p.record)
	spec, err := record.Read[record.Spec](ctx, c.Storage, p.Topology.Folder(p.ID).Spec())
	if err != nil {
		return p, err
	}
	size := p.record.Plan
	if change := p.record.Change; change != nil && change.Steps > 0 {
		size = change.Target
	}
	physical, err := record.Read[plan.Physical](ctx, c.Storage, size)
	if err != nil {
		return p, err
	}
	p.Spec, p.Packing = *spec, physical.Packing
	p.Spec.Overrides, p.Spec.Logical.Config = spec.Overrides.With(p.record.Config), spec.Logical.Config.With(p.record.Config)
	if policy, err := c.Policy(ctx, name); err != nil {
		return p, err
	} else if policy.File != "" {
		p.Spec.Policy = policy
	}
	stored, err := c.Scheduler.Secrets(ctx, p.Topology.Job())
	if err != nil && !errors.Is(err, scheduler.ErrNotFound) {
		return p, err
	}
	// After an upgrade that was cut short there is no job, and the environment must have them again.
	maps.DeleteFunc(stored, func(name, _ string) bool { return !slices.Contains(spec.Program.Secrets, name) })
	missing := slices.DeleteFunc(slices.Clone(spec.Program.Secrets), func(name string) bool { return stored[name] != "" })
	p.secrets, err = lookUpSecrets(missing, stored)
	return p, err
}

// steady waits through a change of master, and no longer.
func (c *Client) steady(ctx context.Context, name string, r *record.Record) bool {
	if r.Phase != record.Running || r.Streak > 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, startTime)
	defer cancel()
	status, err := ask(ctx, c, name, control.GetStatus, struct{}{}, "its status")
	return err == nil && status.Away[AwayStorage]+status.Away[AwayState]+status.Away[AwaySink] == ""
}

// successor makes the release that is to follow the present one, and checks that it can.
func (c *Client) successor(ctx context.Context, old present, request SubmitRequest) (next release, result Upgraded, err error) {
	given := request.Config
	request.Config = old.Spec.Overrides.With(given) // a topology file may refer to any of these
	// From another folder, a relative path would name other files, and sources would read them from the start.
	request.Program.dir = old.Spec.Program.Dir
	next, d, err := c.assemble(ctx, request, old.secrets)
	if err != nil {
		return next, result, err
	}
	l := d.Logical
	if result.Changes, err = c.checkSuccessor(ctx, old, l, request.DropState); err != nil {
		return next, result, fmt.Errorf("%s cannot be upgraded, and is left as it is:\n%w", request.Name, err)
	}
	if request.Policy == nil && old.Spec.Policy.File != "" {
		request.Policy = &old.Spec.Policy
		if err := CheckPolicy(*request.Policy, d); err != nil {
			return next, result, fmt.Errorf("the policy in force does not fit the new code; give another with --policy:\n%w", err)
		}
	}
	request.Config = ofComponents(l, maps.Clone(old.Spec.Overrides)).With(given)
	sizes := old.Packing.Parallelism()
	for i, component := range l.Components {
		if n := sizes[component.Name]; n > 0 {
			l.Components[i].Parallelism = min(n, component.MaxParallelism())
		}
	}
	result.Overridden, err = c.prepare(ctx, &next, request, d, survivors(old.Packing, l))
	result.Name, result.Before, result.Packing = request.Name, old.Packing, next.Packing
	return next, result, err
}

// checkSuccessor says what will happen to each component's state, or why the new code could not take over.
func (c *Client) checkSuccessor(ctx context.Context, old present, l *plan.Logical, drop []string) (changes []string, err error) {
	if nodes, err := c.Scheduler.Nodes(ctx); err != nil {
		return nil, err
	} else if len(nodes) == 0 {
		return nil, fmt.Errorf("no node would take its containers; egret doctor %s says why", c.Label())
	}
	var state []checkpoint.Component
	if old.steady {
		for _, c := range old.Spec.Logical.Components {
			state = append(state, checkpoint.Component{Name: c.Name, State: c.State, KeyGroups: c.KeyGroups})
		}
	} else if last, err := c.lastState(ctx, old.record); err != nil {
		return nil, err
	} else if last != nil { // which may be older than the code, or have output to publish
		if err := last.Without(drop).Fits(l); err != nil {
			return nil, err
		}
		state = slices.DeleteFunc(slices.Clone(last.Components), func(c checkpoint.Component) bool { return len(c.Files) == 0 })
	}
	for _, name := range drop {
		if old.Spec.Logical.Index(name) < 0 && !slices.ContainsFunc(state, func(c checkpoint.Component) bool { return c.Name == name }) {
			err = errors.Join(err, fmt.Errorf("--drop-state: %w", old.Spec.Logical.Unknown(name)))
		}
	}
	changes, refusal := compareState(state, l, drop)
	return changes, errors.Join(err, refusal)
}

func compareState(state []checkpoint.Component, l *plan.Logical, drop []string) (changes []string, err error) {
	for _, c := range state {
		if c.State == "" {
			continue
		} else if slices.Contains(drop, c.Name) {
			changes = append(changes, fmt.Sprintf("The state of %s is dropped.", c.Name))
			continue
		}
		e, refusal := c.Evolve(l)
		if err = errors.Join(err, refusal); e != nil && len(e.Changes) > 0 {
			changes = append(changes, fmt.Sprintf("The state of %s %s.", c.Name, strings.Join(e.Changes, ", ")))
		}
	}
	return changes, err
}

// ofComponents leaves out of a configuration what is for components that the topology does not have.
func ofComponents(l *plan.Logical, config plan.Config) plan.Config {
	maps.DeleteFunc(config, func(key, _ string) bool {
		component, _, scoped := strings.Cut(key, ":")
		return scoped && l.Index(component) < 0
	})
	return config
}

// survivors does the same for a packing.
func survivors(p plan.Packing, l *plan.Logical) (kept plan.Packing) {
	for _, c := range p.Containers {
		c.Instances = slices.DeleteFunc(slices.Clone(c.Instances), func(in plan.Instance) bool { return l.Index(in.Component) < 0 })
		if len(c.Instances) > 0 {
			kept.Containers = append(kept.Containers, c)
		}
	}
	return kept
}

// lastState opens the last committed checkpoint of a record, or gives nil if there is none.
func (c *Client) lastState(ctx context.Context, r *record.Record) (*checkpoint.Checkpoint, error) {
	if len(r.Checkpoints) == 0 {
		return nil, nil
	}
	last, err := checkpoint.Open(ctx, c.Storage, r.Committed().Folder)
	if err == nil && r.Published() {
		last = last.Published() // so that a restore does not need the sinks' old output to be where it was
	}
	return last, err
}
