// Package healthtest runs the autopilot on observations that a test makes up, so that stages of a topology's own can
// be tested with no topology and no waiting.
package healthtest

import (
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/policy"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
)

// An Autopilot decides as a master's does, on a clock of its own. It is not safe for concurrent use.
type Autopilot struct {
	stages  healthmgr.Stages
	terms   policy.Terms
	memory  autopilot.Memory
	now     time.Time
	waiting []string
}

// New returns an autopilot that has the given stages before the built-in ones. policyText is a policy file, and may be
// empty. All of it is checked, but its windows never open, its rules never fire, and nobody is notified.
func New(own healthmgr.Stages, policyText string) (*Autopilot, error) {
	var known policyfile.Known
	known.Detectors, known.Diagnoses, known.Resolvers = autopilot.Names(own)
	p, err := policyfile.Parse("policy.yaml", []byte(policyText), known)
	if err != nil {
		return nil, err
	}
	return &Autopilot{stages: own.Then(autopilot.Stages()), terms: p.Terms, now: time.Unix(0, 0).UTC()}, nil
}

// Step lets a second pass in which the topology was as observed, and returns the action to take, or nil. No other
// follows until an observation's Change says how that one has ended.
func (a *Autopilot) Step(o *healthmgr.Observation) *healthmgr.Action {
	var d autopilot.Decision
	a.now = a.now.Add(time.Second)
	a.memory, d = autopilot.Step(a.stages, a.terms, a.memory, o, a.now)
	a.waiting = d.Waiting
	return d.Action
}

// Journal gives the records that `egret explain` would show, oldest first.
func (a *Autopilot) Journal() []healthmgr.Record { return slices.Clone(a.memory.Journal) }

// Waiting says why the last step did nothing, or nothing more.
func (a *Autopilot) Waiting() []string { return a.waiting }
