package healthmgr

import "time"

// A Record is one entry of the journal: a decision, the evidence for it, and how it turned out.
type Record struct {
	ID        int       `json:"id"`
	Time      time.Time `json:"time"`
	Diagnosis string    `json:"diagnosis"` // Manual for what a person did
	Action    string    `json:"action"`
	Outcome   Outcome   `json:"outcome"`
	// Parallelism has the new size of each component that the action resizes.
	Parallelism map[string]int `json:"parallelism,omitempty"`
	Reason      string         `json:"reason"` // the evidence, in a sentence with numbers

	Component  string   `json:"component,omitempty"` // that the diagnosis is about
	Symptoms   []string `json:"symptoms,omitempty"`
	Prediction string   `json:"prediction,omitempty"`
	Measured   string   `json:"measured,omitempty"` // afterwards; or why the action failed
	By         string   `json:"by,omitempty"`       // the person, if it was not the autopilot
}

// Outcome is how an action turned out.
type Outcome string

// The outcomes.
const (
	Pending  Outcome = "pending" // under way, or still being judged
	Helped   Outcome = "helped"
	NoEffect Outcome = "no_effect"
	Worse    Outcome = "worse"
	Failed   Outcome = "failed"
	Advised  Outcome = "advised"
	Noted    Outcome = "noted" // a hold, or a person's change, neither of which is judged
)

// The diagnoses that are built in.
const (
	UnderProvisioned   = "under_provisioned"
	OverProvisioned    = "over_provisioned"
	CrowdedContainer   = "crowded_container"
	SlowHost           = "slow_host"
	Skew               = "skew"
	HotKey             = "hot_key"
	ExternalBottleneck = "external_bottleneck"
	Stalled            = "stalled"
	CrashLoop          = "crash_loop"
	CommitStalled      = "commit_stalled"
	WatermarkStuck     = "watermark_stuck"
	ClusterFull        = "cluster_full"
	AtLimit            = "at_limit"
	NoData             = "no_data"
	Manual             = "manual"
)

// The actions that are built in.
const (
	Scale      = "scale"
	Repack     = "repack"
	Reschedule = "reschedule"
	Rebalance  = "rebalance"
	Undo       = "undo"
	Restart    = "restart"
	Hold       = "hold"
)

// Changed reports whether the record is of a decision of the autopilot's that changed the topology, or is doing so.
func (r Record) Changed() bool {
	return r.Outcome == Pending || r.Outcome == Helped || r.Outcome == NoEffect || r.Outcome == Worse
}
