// Package record owns what a cluster stores about a topology: the one record that its master writes before it acts,
// the submission and plans that the record points to, and the names of all of these.
package record

import (
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/internal/plan"
)

// A Record is all that a new master needs in order to carry on where the last one stopped.
type Record struct {
	Submission string `json:"submission"`
	Revision   int    `json:"revision"` // counts writes, whichever master made them
	Term       int    `json:"term"`     // counts masters
	Attempt    int    `json:"attempt"`  // counts starts from a checkpoint, or from nothing
	Restores   int    `json:"restores"` // counts the attempts that had begun and were given up

	Phase     Phase       `json:"phase"`
	Since     time.Time   `json:"since"` // when Phase began
	Paused    bool        `json:"paused,omitempty"`
	Killed    bool        `json:"killed,omitempty"`    // no attempt follows the present Stopping
	Upgrading bool        `json:"upgrading,omitempty"` // the spouts are paused for, or it was killed by, an upgrade
	Settled   bool        `json:"settled,omitempty"`   // it was killed, and its sinks have been put in order
	Activated time.Time   `json:"activated,omitzero"`  // when the spouts were first allowed to read
	Config    plan.Config `json:"config,omitempty"`    // takes precedence over the submission's

	// These hold from an upgrade until the submission's first commit.
	OnTrial   bool     `json:"on_trial,omitempty"`
	Unsettled []string `json:"unsettled,omitempty"` // earlier submissions, whose sinks may have open transactions

	Plan       string         `json:"plan"`              // the stored plan that runs, or that a restore would run
	Members    map[int]Member `json:"members,omitempty"` // by container
	Lost       []int          `json:"lost,omitempty"`    // containers that fell silent, and are to be restarted
	Change     *Change        `json:"change,omitempty"`
	Outcomes   []Outcome      `json:"outcomes,omitempty"`   // of the last few changes
	Discovered bool           `json:"discovered,omitempty"` // Plan has every split that there will be

	Marker      Marker       `json:"marker"` // the latest, whether or not it is still being aligned
	Pending     *Pending     `json:"pending,omitempty"`
	Checkpoints []Checkpoint `json:"checkpoints,omitempty"` // those retained, oldest first

	Failure *Failure `json:"failure,omitempty"` // the cause of the last restore, or of Failed
	Streak  int      `json:"streak,omitempty"`  // restores since the last commit

	// Ids that have been handed out are never used again, even if their plan was dropped.
	LastEpoch     int         `json:"last_epoch"`
	LastTask      plan.TaskID `json:"last_task"`
	LastContainer int         `json:"last_container"`
}

// Phase is where an attempt stands.
type Phase string

// An attempt goes through the first three phases in order. The last two are for good.
const (
	Stopping Phase = "stopping" // containers give up earlier attempts, and missing ones are awaited
	Loading  Phase = "loading"  // containers load the last checkpoint and connect
	Running  Phase = "running"
	Finished Phase = "finished"
	Failed   Phase = "failed"
)

// Ended reports whether the topology will never run again.
func (p Phase) Ended() bool { return p == Finished || p == Failed }

// A Member is the one process that counts as a container.
type Member struct {
	Incarnation uint64 `json:"incarnation"`
	Addr        string `json:"addr"`
	HTTP        string `json:"http,omitempty"`
	Node        string `json:"node"`
	PID         int    `json:"pid"`
	// Joining marks a container that has had no part in this attempt yet, so that its loss costs no restore.
	Joining bool `json:"joining,omitempty"`
}

// A Change is a move from Record.Plan to Target, in one or more steps.
type Change struct {
	ID     string    `json:"id"` // chosen by whoever asked, so that asking again does no harm
	Phase  Stage     `json:"phase"`
	Since  time.Time `json:"since"`
	Target string    `json:"target"`
	Next   string    `json:"next,omitempty"` // the plan of the step being prepared
	Steps  int       `json:"steps"`          // switches sent so far; until the first, the change can be dropped
	Last   bool      `json:"last,omitempty"` // the present step reaches Target
}

// Stage is where a change stands.
type Stage string

// A change prepares and switches once for each step, and then retires.
const (
	Prepare Stage = "prepare"
	Switch  Stage = "switch"
	Retire  Stage = "retire"
)

// An Outcome is how a change ended.
type Outcome struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	Error  string    `json:"error,omitempty"`
	NoRoom bool      `json:"no_room,omitempty"`
}

// A Marker cuts every stream at one consistent point. Checkpoints and switches share one sequence of ids.
type Marker struct {
	ID    uint64     `json:"id"`
	Kind  MarkerKind `json:"kind,omitempty"`
	Epoch int        `json:"epoch,omitempty"` // of the plan that runs after it
}

// MarkerKind says what instances do at a marker.
type MarkerKind uint8

// The kinds of marker.
const (
	NoMarker         MarkerKind = iota // nothing has been sent in this attempt
	SwitchMarker                       // change to the prepared plan
	CheckpointMarker                   // store the shards that have changed
	FullMarker                         // store all shards, which frees old files
	FinalMarker                        // a checkpoint after which nothing is emitted
)

// IsCheckpoint reports whether instances store their state at the marker.
func (m Marker) IsCheckpoint() bool { return m.Kind >= CheckpointMarker }

// Pending is a checkpoint whose marker has been sent, and which is not yet committed.
type Pending struct {
	Marker
	Since      time.Time `json:"since"`
	Containers []int     `json:"containers"` // those that owe a part
}

// A Checkpoint is a committed one.
type Checkpoint struct {
	ID     uint64        `json:"id"`
	Folder string        `json:"folder"`
	Time   time.Time     `json:"time"`
	Took   time.Duration `json:"took,omitempty"`
	Final  bool          `json:"final,omitempty"`
}

// A Failure is why an attempt was given up.
type Failure struct {
	Time      time.Time `json:"time"`
	Message   string    `json:"message"`
	Component string    `json:"component,omitempty"` // set if the user's code failed
	Instance  string    `json:"instance,omitempty"`
	Position  string    `json:"position,omitempty"` // in the source, of the tuple at hand
	Stack     string    `json:"stack,omitempty"`
	Container int       `json:"container,omitempty"` // set if its process has ended
	Exit      string    `json:"exit,omitempty"`      // how, as the scheduler tells it
	Fatal     bool      `json:"fatal,omitempty"`     // no restore can mend it
}

func (f *Failure) Error() string {
	text := f.Message
	if f.Instance != "" {
		text = f.Instance + ": " + text
	}
	if f.Exit != "" {
		text += " (" + f.Exit + ")"
	}
	if f.Position != "" {
		text += " (at " + f.Position + ")"
	}
	return text
}

// Committed gives the newest committed checkpoint, whose ID is 0 if there is none.
func (r *Record) Committed() Checkpoint {
	if len(r.Checkpoints) == 0 {
		return Checkpoint{}
	}
	return r.Checkpoints[len(r.Checkpoints)-1]
}

// Published reports whether the topology has ended with all that its last checkpoint covers published.
func (r *Record) Published() bool { return r.Phase == Finished || r.Settled }

// Outcome finds out how a recent change ended.
func (r *Record) Outcome(change string) (Outcome, bool) {
	i := slices.IndexFunc(r.Outcomes, func(o Outcome) bool { return o.ID == change })
	if i < 0 {
		return Outcome{}, false
	}
	return r.Outcomes[i], true
}

// Clone returns a copy that can be edited without changing r.
func (r *Record) Clone() *Record {
	c := *r
	c.Members = map[int]Member{}
	maps.Copy(c.Members, r.Members)
	c.Outcomes, c.Checkpoints = slices.Clone(r.Outcomes), slices.Clone(r.Checkpoints)
	c.Config, c.Lost = maps.Clone(r.Config), slices.Clone(r.Lost)
	if r.Change != nil {
		c.Change = new(*r.Change)
	}
	if r.Pending != nil {
		c.Pending = new(*r.Pending)
		c.Pending.Containers = slices.Clone(r.Pending.Containers)
	}
	if r.Failure != nil {
		c.Failure = new(*r.Failure)
	}
	return &c
}
