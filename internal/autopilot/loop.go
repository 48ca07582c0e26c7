package autopilot

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/policy"
	"github.com/egret-stream/egret/internal/autopilot/notify"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/autopilot/rules"
	"github.com/egret-stream/egret/metricsmgr"
)

// A Host is the topology that a Loop looks after.
type Host interface {
	// Observe describes the topology, and how the action with the given id stands, unless that is 0.
	Observe(action int) *healthmgr.Observation
	// Act starts an action. Observe tells how it goes, and also if it could not be started.
	Act(id int, a healthmgr.Action)
	// Save stores what a successor will be given. If it fails, the host must step the loop no further.
	Save(Memory) error
	// Query evaluates PromQL over the topology's own metrics. It is called from other goroutines.
	Query(ctx context.Context, query string, at time.Time) ([]metricsmgr.Sample, error)
}

// A Loop connects [Step] to a host, to the sources of a policy's rules, and to the receivers of its
// notifications. It waits for none but the host. It is not safe for concurrent use.
type Loop struct {
	Topology string
	Stages   healthmgr.Stages
	Host     Host
	Logger   *slog.Logger
	Memory   Memory

	policy  *policyfile.Policy
	watcher *rules.Watcher
	sender  *notify.Sender
	terms   policy.Terms
	firing  []string
	waiting []string
}

// SetPolicy puts a policy in force, and keeps the memory. It must precede the first Step.
func (l *Loop) SetPolicy(p *policyfile.Policy) {
	l.Stop()
	l.policy, l.terms = p, p.Terms
	l.watcher, l.sender = rules.Start(p.Rules, l.Host, l.Memory.Rules), notify.Start(l.Topology, p.Notify, l.Logger)
	for _, held := range l.Memory.Holds {
		l.sender.Resume(event(held.Record, true))
	}
	for _, rule := range p.Rules {
		if state := l.watcher.States()[rule.Name]; state.Firing && rule.Then.Notify {
			l.sender.Resume(ruleEvent(rule, state))
		}
	}
}

// Stop ends the loop's goroutines.
func (l *Loop) Stop() {
	if l.policy != nil {
		l.watcher.Stop()
		l.sender.Stop()
	}
}

// Step looks at the host once, and acts. It returns the records that are new or have just got their outcome.
func (l *Loop) Step(now time.Time) ([]healthmgr.Record, error) {
	rulesChanged := l.followRules()
	l.terms = l.policy.At(now, l.firing)
	inFlight := 0
	if f := l.Memory.InFlight; f != nil {
		inFlight = f.Record
	}
	var d Decision
	l.Memory, d = Step(l.Stages, l.terms, l.Memory, l.Host.Observe(inFlight), now)
	l.waiting = d.Waiting
	// An action is remembered before it is taken, so that a successor never finds one that it knows nothing of.
	if d.Changed || rulesChanged {
		if err := l.Host.Save(l.Memory); err != nil {
			return nil, err
		}
	}
	if d.Action != nil {
		l.Host.Act(l.Memory.InFlight.Record, *d.Action)
	}
	for _, r := range d.Records {
		l.Logger.Info("autopilot", "diagnosis", r.Diagnosis, "action", r.Action, "outcome", r.Outcome, "reason", r.Reason, "measured", r.Measured)
		l.sender.Send(event(r, r.Action == healthmgr.Hold))
	}
	for _, r := range d.Ended {
		if r.Action == healthmgr.Hold {
			l.sender.Send(event(r, false))
		}
	}
	return d.Records, nil
}

// followRules takes up the rules' states, and reports whether any has begun or ceased to fire.
func (l *Loop) followRules() (changed bool) {
	states := l.watcher.States()
	l.firing = l.firing[:0]
	for _, rule := range l.policy.Rules {
		state := states[rule.Name]
		if state.Firing {
			l.firing = append(l.firing, rule.Name)
		}
		if state.Firing != l.Memory.Rules[rule.Name].Firing {
			changed = true
			l.Logger.Info("rule", "name", rule.Name, "firing", state.Firing)
			if rule.Then.Notify {
				l.sender.Send(ruleEvent(rule, state))
			}
		}
	}
	l.Memory.Rules = states
	return changed
}

// Terms gives the terms that were in force at the last step.
func (l *Loop) Terms() policy.Terms { return l.terms }

// Waiting says why the last step did nothing, or nothing more.
func (l *Loop) Waiting() []string {
	waiting := slices.Clone(l.waiting)
	for _, name := range slices.Sorted(maps.Keys(l.Memory.Rules)) {
		if state := l.Memory.Rules[name]; state.Error != "" {
			waiting = append(waiting, fmt.Sprintf("the rule %s cannot be evaluated: %s", name, state.Error))
		} else if state.Firing {
			waiting = append(waiting, fmt.Sprintf("the rule %s is firing", name))
		}
	}
	return waiting
}

func event(r healthmgr.Record, active bool) notify.Event {
	return notify.Event{
		Key: "decision-" + strconv.Itoa(r.ID), Names: []string{r.Diagnosis, r.Action, string(r.Outcome)},
		Summary: r.Reason, Active: active, Detail: r,
	}
}

func ruleEvent(rule policyfile.Rule, state rules.State) notify.Event {
	return notify.Event{Key: "rule-" + rule.Name, Names: []string{rule.Name}, Summary: rule.Expr, Active: state.Firing, Detail: state}
}
