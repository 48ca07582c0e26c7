// Package policy has the terms of a policy, in which a topology's operator tells the autopilot what to aim for and
// what it may do. A stage finds them in its View: the policy file's own, as overridden by the windows of its schedule
// that are open and by its rules that are firing.
package policy

import "time"

// Terms are what the autopilot goes by at one moment. Their maps are shared, and only to be read.
type Terms struct {
	Mode       Mode                 `yaml:"mode"`
	Objectives Objectives           `yaml:"objectives"`
	Limits     Limits               `yaml:"limits"`
	ScaleUp    ScaleUp              `yaml:"scale_up"`
	ScaleDown  ScaleDown            `yaml:"scale_down"`
	Resolvers  map[string]Allowance `yaml:"resolvers"` // by action

	// Thresholds has that of each built-in detector, and of each of the topology's own that the file gives one.
	Thresholds map[string]float64 `yaml:"-"`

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

// An Allowance restrains one kind of action.
type Allowance struct {
	Mode       Mode `yaml:"mode"`         // empty for the policy's; the more cautious of the two applies
	MaxPerHour int  `yaml:"max_per_hour"` // 0 for no limit
}
