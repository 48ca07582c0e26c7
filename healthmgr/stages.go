// Package healthmgr is the autopilot's vocabulary. The autopilot keeps a topology healthy and of the right size, in
// Dhalion's stages:
//
//	observation → detectors → symptoms → diagnosers → diagnoses → resolvers → action
//
// It then measures whether the action helped, takes back a scale-up that did not, and says why it did each, in a
// [Record] of its journal.
//
// The built-in stages are in the packages detectors, diagnosers and resolvers. A topology adds [Stages] of its own
// with engine.Topology.ExtendAutopilot, and tests them with the package healthtest.
package healthmgr

import (
	"fmt"
	"slices"
	"time"
)

// Stages are the parts that an autopilot is made of. Their functions must be pure: all that they may go by is in
// the View, which they must neither change nor keep.
type Stages struct {
	Detectors  []Detector
	Diagnosers []Diagnoser // the most urgent first; each sees the diagnoses of those before it
	Resolvers  []Resolver  // the first for a diagnosis that proposes an action has its way
}

// Then returns s followed by more.
func (s Stages) Then(more Stages) Stages {
	return Stages{
		slices.Concat(s.Detectors, more.Detectors),
		slices.Concat(s.Diagnosers, more.Diagnosers),
		slices.Concat(s.Resolvers, more.Resolvers),
	}
}

// A Detector turns measurements into symptoms.
type Detector struct {
	Name string
	// Above is its threshold unless the policy sets one. The built-in detectors' are the policy's defaults.
	Above float64
	// Always has it run also while measurements are missing or unsettled, when View.Components is empty.
	Always bool
	// Detect calls raise for each symptom, which then gets the detector's name.
	Detect func(v *View, above float64, raise func(Symptom))
}

// A Symptom is something that is not as it should be, whatever the cause.
type Symptom struct {
	Name      string
	Component string // empty if it is about a container or the whole topology
	Container int    // an id; 0 if it is about none
	Value     float64
	For       time.Duration // how long it has lasted; set by the autopilot
}

func (s Symptom) String() string {
	text := s.Name
	if s.Component != "" {
		text += " at " + s.Component
	}
	if s.Container != 0 {
		text += fmt.Sprintf(" in container %d", s.Container)
	}
	return fmt.Sprintf("%s (%s, for %v)", text, Number(s.Value), s.For.Round(time.Second))
}

// A Diagnoser finds the cause of symptoms.
type Diagnoser struct {
	Name   string
	Always bool // as for a Detector
	// Diagnose calls conclude for each diagnosis, which gets the diagnoser's name unless it has another.
	Diagnose func(v *View, conclude func(Diagnosis))
}

// A Diagnosis is a cause. If no resolver has an action for it, it is recorded as a hold when it begins.
type Diagnosis struct {
	Name      string
	Component string
	Container int    // an id
	Reason    string // the evidence, in a sentence with numbers

	// Explains says that the component's shortfall has this cause, so that more instances are not the remedy.
	Explains bool
	// Wait, if positive, is how much longer the evidence must last. Until then nothing is done or recorded.
	Wait time.Duration
	// Hold says that there is nothing to be done.
	Hold bool

	Parallelism map[string]int // the sizes that would mend it
	Throughput  float64        // the rate that the component could do once it is mended
}

// A Resolver knows one remedy.
type Resolver struct {
	Action    string
	Diagnoses []string
	Resolve   func(v *View, d Diagnosis) (Action, bool)
}

// An Action is a change to a topology. All that it asks for happens together, and live, except Restart.
type Action struct {
	Parallelism map[string]int `json:"parallelism,omitempty"`
	Rebalance   []string       `json:"rebalance,omitempty"`   // components whose key groups are dealt again
	Leave       string         `json:"leave,omitempty"`       // a node whose containers are replaced
	Relieve     []int          `json:"relieve,omitempty"`     // containers that shed what exceeds their resources
	Consolidate bool           `json:"consolidate,omitempty"` // free the containers that are not needed
	Containers  int            `json:"containers,omitempty"`  // exactly so many
	Restart     *InstanceName  `json:"restart,omitempty"`     // save its stack, and restore the last checkpoint

	// Demand is what one instance of each component is measured to need. The autopilot fills it in unless it is set.
	Demand map[string]Resources `json:"demand,omitempty"`
	// The autopilot fills these in from the policy and its memory.
	MinContainers int      `json:"min_containers,omitempty"`
	MaxContainers int      `json:"max_containers,omitempty"`
	Avoid         []string `json:"avoid,omitempty"` // nodes

	Prediction string        `json:"prediction"` // in a sentence
	Expect     []Expectation `json:"expect,omitempty"`
}

// An InstanceName names an instance.
type InstanceName struct {
	Component string `json:"component"`
	Index     int    `json:"index"`
}

func (n InstanceName) String() string { return fmt.Sprintf("%s-%d", n.Component, n.Index) }

// An Expectation is what an action should do for one measure. It is met if half of the predicted change comes.
// An action without expectations has helped if the topology keeps up as well after it as before.
type Expectation struct {
	Measure   Measure `json:"measure"`
	Component string  `json:"component,omitempty"`
	Before    float64 `json:"before"`
	Predicted float64 `json:"predicted"`
}

// A Measure is something that an action is judged by.
type Measure string

// The measures.
const (
	MeasureCapacity   Measure = "capacity"   // ComponentView.Capacity
	MeasureThroughput Measure = "throughput" // ComponentView.Throughput
	MeasureProgress   Measure = "progress"   // 1 if none of the component's instances is stuck, or else 0
	MeasureCrowding   Measure = "crowding"   // the greatest share of its reservation that any container needs
)
