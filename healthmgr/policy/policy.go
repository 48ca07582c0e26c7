// Package policy owns the policy file, in which a topology's operator tells the autopilot what to aim for and what
// it may do. [Parse] checks a file, and [Policy.At] gives the terms that are in force at one moment.
package policy

import "time"

// A Policy is a policy file that has been checked, with its defaults filled in.
type Policy struct {
	Version int `yaml:"version"`
	Terms   `yaml:",inline"`

	Schedule []Window   `yaml:"schedule"`
	Rules    []Rule     `yaml:"rules"`
	Notify   []Receiver `yaml:"notify"`
}

// Default returns the policy of a topology that has no policy file.
func Default() *Policy {
	return &Policy{Version: 1, Terms: Terms{
		Mode:       Auto,
		Objectives: Objectives{MaxLag: 30 * time.Second, Utilization: 0.8, CatchUp: 5 * time.Minute},
		Limits:     Limits{Containers: Range{Min: 1, Max: 32}},
		ScaleUp:    ScaleUp{For: 10 * time.Second},
		ScaleDown:  ScaleDown{For: 5 * time.Minute, MaxStep: 1},
	}}
}

// Terms are what the autopilot goes by at one moment. Their maps may be the Policy's own, and are only to be read.
type Terms struct {
	Mode       Mode                 `yaml:"mode"`
	Objectives Objectives           `yaml:"objectives"`
	Limits     Limits               `yaml:"limits"`
	ScaleUp    ScaleUp              `yaml:"scale_up"`
	ScaleDown  ScaleDown            `yaml:"scale_down"`
	Detectors  map[string]Threshold `yaml:"detectors"` // those that differ from the detector's own
	Resolvers  map[string]Allowance `yaml:"resolvers"` // by action

	// These come from the rules that are firing.
	Forbidden map[string]string `yaml:"-"` // an action, or "scale_up" or "scale_down", and the rule that forbids it
	Symptoms  map[string]string `yaml:"-"` // a symptom, and the rule that raises it
}

// Mode says how far the autopilot goes.
type Mode string

// The modes.
const (
	Auto   Mode = "auto"
	Advise Mode = "advise" // decide and record, and change nothing
	Off    Mode = "off"
)

// Objectives are what the autopilot aims for.
type Objectives struct {
	MaxLag      time.Duration `yaml:"max_lag"`           // the age of the oldest unread input
	Utilization float64       `yaml:"utilization,share"` // the size aimed for; not a trigger
	CatchUp     time.Duration `yaml:"catch_up"`          // the time allowed for working off a backlog
}

// Limits bound the topology's size. In all of them, 0 means no limit.
type Limits struct {
	Containers Range                      `yaml:"containers"`
	Components map[string]ComponentLimits `yaml:"components"`
}

// A Range bounds a number of containers or instances.
type Range struct {
	Min int `yaml:"min"`
	Max int `yaml:"max"`
}

// ComponentLimits bound one component.
type ComponentLimits struct {
	Range   `yaml:",inline"`
	MaxRate float64 `yaml:"max_rate"` // tuples a second that its instances together may be able to do
}

// ScaleUp restrains growth.
type ScaleUp struct {
	For time.Duration `yaml:"for"` // how long a shortfall must last, unless it is plain or max_lag is at risk
}

// ScaleDown restrains shrinking.
type ScaleDown struct {
	For     time.Duration `yaml:"for"`            // how long a surplus must last
	MaxStep float64       `yaml:"max_step,share"` // the share of a component's instances that may go at once
}

// A Threshold sets when a detector fires.
type Threshold struct {
	Above float64 `yaml:"above,share"`
}

// An Allowance restrains one kind of action.
type Allowance struct {
	Mode       Mode `yaml:"mode"`         // empty for the policy's; the more cautious of the two applies
	MaxPerHour int  `yaml:"max_per_hour"` // 0 for no limit
}

// A Window is a recurring period with terms of its own. Only [Parse] makes one that opens.
type Window struct {
	Cron string        `yaml:"cron"` // when it opens
	Zone string        `yaml:"zone"` // of Cron; empty for UTC
	For  time.Duration `yaml:"for"`  // in elapsed time, whatever the clocks do meanwhile

	// What the file leaves out is zero here, and overrides nothing.
	Mode       Mode       `yaml:"mode"`
	Objectives Objectives `yaml:"objectives"`
	Limits     Limits     `yaml:"limits"`
	ScaleUp    ScaleUp    `yaml:"scale_up"`
	ScaleDown  ScaleDown  `yaml:"scale_down"`

	calendar *calendar
	given    given
}

// A Rule changes the terms while a PromQL expression holds.
type Rule struct {
	Name    string        `yaml:"name"`
	Expr    string        `yaml:"expr"` // holds while it gives any series, whatever the value
	Source  Source        `yaml:"source"`
	For     time.Duration `yaml:"for"` // how long one series must last before the rule fires
	OnError OnError       `yaml:"on_error"`
	Then    Then          `yaml:"then"`
}

// A Source is a Prometheus to ask. The zero Source stands for the topology's own metrics.
type Source struct {
	URL     string            `yaml:"url"`
	CAFile  string            `yaml:"ca_file"` // on the master's machine
	Headers map[string]string `yaml:"headers"`
}

// OnError says what a rule does while its source gives no answer.
type OnError string

// What a rule can do without an answer.
const (
	Keep   OnError = "keep"   // stay as it was
	Fire   OnError = "fire"   // count as holding
	Ignore OnError = "ignore" // count as not holding
)

// Then is what a rule does while it fires.
type Then struct {
	Forbid  []string `yaml:"forbid"` // actions, "scale_up" or "scale_down"
	Symptom string   `yaml:"symptom"`
	Limits  Limits   `yaml:"limits"` // override as a Window's do
	Notify  bool     `yaml:"notify"` // Parse also sets it for a rule that a Receiver names

	given given
}

// A Receiver is told what the autopilot finds and does. It has one of the two URLs.
type Receiver struct {
	Webhook      string   `yaml:"webhook"`
	Alertmanager string   `yaml:"alertmanager"`
	On           []string `yaml:"on"` // diagnoses, actions, outcomes or rules; empty for all
}
