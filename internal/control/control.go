// Package control owns the API by which commands reach a topology's master: JSON over HTTP over mutual TLS, one
// path for each call.
package control

import (
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// A Call is one of the master's calls, with its request and reply types. A call returns when its effect has taken
// place, and may be repeated if it fails with ErrNoMaster. One whose path starts with /api/v1/read/ changes nothing,
// and is open to observers.
type Call[Request, Reply any] string

// The calls.
const (
	GetStatus   Call[struct{}, Status]         = "/api/v1/read/status"
	SetPaused   Call[Pause, struct{}]          = "/api/v1/pause"
	Update      Call[UpdateRequest, Updated]   = "/api/v1/update"
	Savepoint   Call[struct{}, Saved]          = "/api/v1/savepoint"
	Query       Call[QueryRequest, []Series]   = "/api/v1/read/query"
	ApplyPolicy Call[PolicyRequest, struct{}]  = "/api/v1/policy"
	Suspend     Call[SuspendRequest, struct{}] = "/api/v1/autopilot"
	Journal     Call[Note, struct{}]           = "/api/v1/journal"
	// Stop ends the topology for good. It publishes what the last checkpoint covers, and discards later output.
	Stop Call[StopRequest, struct{}] = "/api/v1/stop"
)

// A StopRequest says how to end a topology.
type StopRequest struct {
	Upgrade bool `json:"upgrade,omitempty"` // another submission is to follow
	Drain   bool `json:"drain,omitempty"`   // first pause the spouts, and commit all that they have emitted
}

// Pause deactivates or activates the spouts.
type Pause struct {
	Paused bool   `json:"paused"`
	By     string `json:"by"` // the person, for the journal
}

// An UpdateRequest changes a running topology.
type UpdateRequest struct {
	ID          string         `json:"id"` // unique; the same in a repeated call
	By          string         `json:"by"`
	Parallelism map[string]int `json:"parallelism,omitempty"`
	Containers  int            `json:"containers,omitempty"`
	Config      plan.Config    `json:"config,omitempty"`
	Pin         time.Duration  `json:"pin,omitempty"` // keeps the autopilot off the given sizes
	DryRun      bool           `json:"dry_run,omitempty"`
}

// Updated is the reply to Update.
type Updated struct {
	Before plan.Packing `json:"before"`
	After  plan.Packing `json:"after"`
	// Managed says that the autopilot is free to change the given sizes again.
	Managed bool `json:"managed"`
}

// Saved is the reply to Savepoint.
type Saved struct {
	Address string `json:"address"`
}

// A QueryRequest is PromQL to evaluate over the master's cache: now, or at each Step over the last Range.
type QueryRequest struct {
	Query string        `json:"query"`
	Range time.Duration `json:"range,omitempty"`
	Step  time.Duration `json:"step,omitempty"`
}

// A Series is one result of a query. Its name, if it has one, is the label "__name__".
type Series struct {
	Labels map[string]string `json:"labels"`
	Points []Point           `json:"points"`
}

// A Point is one value of a Series.
type Point struct {
	Time  time.Time `json:"time"`
	Value string    `json:"value"` // as strconv.ParseFloat reads it, since JSON has no NaN
}

// A PolicyRequest puts a policy in force.
type PolicyRequest struct {
	record.Policy
	By string `json:"by"`
}

// A SuspendRequest pauses or resumes the autopilot.
type SuspendRequest struct {
	Paused bool          `json:"paused"`
	For    time.Duration `json:"for,omitempty"` // 0 is until it is resumed
	Reason string        `json:"reason,omitempty"`
	By     string        `json:"by"`
}

// A Note records in the journal a change that a person has made without the master.
type Note struct {
	Action  string `json:"action"`
	Reason  string `json:"reason"`
	By      string `json:"by"`
	Failure string `json:"failure,omitempty"` // why it did not take effect
}
