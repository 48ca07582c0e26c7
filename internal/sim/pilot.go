package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/policy"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// A pilot is the real autopilot, fed as autopilot.Loop feeds it.
type pilot struct {
	stages healthmgr.Stages
	terms  termsCache
	memory autopilot.Memory

	mortal  bool   // the scenario kills the master, so the memory is worth storing
	stored  []byte // as of the last step that asked for it to be
	refused error  // why it could not be
}

func newPilot(s *scenario.Scenario, p *policyfile.Policy) *pilot {
	return &pilot{
		stages: autopilot.Stages(), terms: termsCache{policy: p, renewAt: s.Start}, stored: []byte("{}"),
		mortal: slices.ContainsFunc(s.Events, func(e scenario.Event) bool { return e.Kill != "" }),
	}
}

func (p *pilot) step(o *healthmgr.Observation, now time.Time) ([]healthmgr.Record, *healthmgr.Action) {
	var d autopilot.Decision
	p.memory, d = autopilot.Step(p.stages, p.terms.at(now), p.memory, o, now)
	if d.Changed && p.mortal && p.refused == nil {
		p.stored, p.refused = json.Marshal(p.memory)
	}
	return d.Records, d.Action
}

func (p *pilot) replace() error {
	if p.refused != nil {
		return fmt.Errorf("the autopilot's memory cannot be stored: %w", p.refused)
	}
	p.memory = autopilot.Memory{}
	return json.Unmarshal(p.stored, &p.memory)
}

// A termsCache keeps a policy's terms until a window opens or closes.
type termsCache struct {
	policy  *policyfile.Policy
	terms   policy.Terms
	renewAt time.Time // zero for never
}

func (c *termsCache) at(now time.Time) policy.Terms {
	if !c.renewAt.IsZero() && !now.Before(c.renewAt) {
		c.terms, c.renewAt = c.policy.At(now, nil), c.policy.NextChange(now)
	}
	return c.terms
}
