// Package policyfile owns the policy file. [Parse] checks one, and [Policy.At] gives the terms that are in force at
// one moment.
package policyfile

import (
	"time"

	"github.com/egret-stream/egret/healthmgr/policy"
)

// A Policy is a policy file that has been checked, with its defaults filled in.
type Policy struct {
	Version      int `yaml:"version"`
	policy.Terms `yaml:",inline"`

	Detectors map[string]Threshold `yaml:"detectors"` // as the file has them; the Terms add the defaults
	Schedule  []Window             `yaml:"schedule"`
	Rules     []Rule               `yaml:"rules"`
	Notify    []Receiver           `yaml:"notify"`
}

// Default returns the policy of a topology that has no policy file.
func Default() *Policy {
	return &Policy{Version: 1, Terms: policy.Terms{
		Mode:       policy.Auto,
		Objectives: policy.Objectives{MaxLag: 30 * time.Second, Utilization: 0.8, CatchUp: 5 * time.Minute},
		Limits:     policy.Limits{Containers: policy.Range{Min: 1, Max: 32}},
		ScaleUp:    policy.ScaleUp{For: 10 * time.Second},
		ScaleDown:  policy.ScaleDown{For: 5 * time.Minute, MaxStep: 1},
		Thresholds: defaultThresholds(),
	}}
}

// A Threshold sets when a detector fires.
type Threshold struct {
	Above float64 `yaml:"above,share"`
}

// A Window is a recurring period with terms of its own. Only [Parse] makes one that opens.
type Window struct {
	Cron string        `yaml:"cron"` // when it opens
	Zone string        `yaml:"zone"` // of Cron; empty for UTC
	For  time.Duration `yaml:"for"`  // in elapsed time, whatever the clocks do meanwhile

	// What the file leaves out is zero here, and overrides nothing.
	Mode       policy.Mode       `yaml:"mode"`
	Objectives policy.Objectives `yaml:"objectives"`
	Limits     policy.Limits     `yaml:"limits"`
	ScaleUp    policy.ScaleUp    `yaml:"scale_up"`
	ScaleDown  policy.ScaleDown  `yaml:"scale_down"`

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
	Forbid  []string      `yaml:"forbid"` // actions, "scale_up" or "scale_down"
	Symptom string        `yaml:"symptom"`
	Limits  policy.Limits `yaml:"limits"` // override as a Window's do
	Notify  bool          `yaml:"notify"` // Parse also sets it for a rule that a Receiver names

	given given
}

// A Receiver is told what the autopilot finds and does. It has one of the two URLs.
type Receiver struct {
	Webhook      string   `yaml:"webhook"`
	Alertmanager string   `yaml:"alertmanager"`
	On           []string `yaml:"on"` // diagnoses, actions, outcomes or rules; empty for all
}
