package scenario

import (
	"math"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
)

// Applied is the outcome of a change that another autoscaler's model made, which nothing judges.
const Applied healthmgr.Outcome = "applied"

// A Result is how a run went.
type Result struct {
	Name        string         `json:"name"`
	Passed      bool           `json:"passed"`
	Failures    []string       `json:"failures"`
	Actions     []Record       `json:"actions"`     // every record, holds too
	Parallelism map[string]int `json:"parallelism"` // at the end
	InObjective float64        `json:"in_objective"`
	MaxLag      float64        `json:"max_lag_seconds"`
	Cost        float64        `json:"cost"`

	Changes int      `json:"changes"` // how many of the actions changed the topology
	File    string   `json:"file"`
	Seed    uint64   `json:"seed"`
	Model   string   `json:"model,omitempty"` // of another autoscaler, which ran in place of the autopilot
	Notes   []string `json:"notes,omitempty"` // what the run could not take into account

	Timeline *Timeline `json:"-"` // nil unless it was asked for
}

// A Record is an entry of the journal.
type Record struct {
	At float64 `json:"at"` // seconds from the start to the decision
	healthmgr.Record
}

// Changed reports whether the record counts among an expectation's actions.
func (r Record) Changed() bool { return r.Record.Changed() || r.Outcome == Applied }

// A Timeline has a value for each second of a run.
type Timeline struct {
	Lag, MaxLag []float32 // seconds
	Containers  []int
	Components  []Series
}

// A Series is one component's part of a Timeline.
type Series struct {
	Name                        string
	Load, Capacity, Parallelism []float32 // Capacity is infinite where it is unlimited
}

// A Sample is the truth about one second. Its slices are in the order of Scenario.Components, and are not kept.
type Sample struct {
	State       *State  // has the second and the loads
	Lag         float64 // seconds that the oldest unread input has waited
	Parallelism []int   // running
	Containers  int     // in the plan; 0 if that is not known
	// Capacity is the tuples a second that each component can do, for the timeline. If it is nil, it is what the
	// settings give so many instances, whatever the faults.
	Capacity []float64
}

// A Recorder judges a run by a scenario's expectations. Without a timeline, its memory grows only with the journal.
type Recorder struct {
	scenario *Scenario
	policy   *policyfile.Policy
	start    time.Time
	maxLag   float64
	renewAt  time.Time // when maxLag may change, or zero

	whole    tally
	tallies  []tally // by expectation
	last     []int   // parallelism
	records  []Record
	position map[int]int // in records, by id
	timeline *Timeline
}

// NewRecorder begins a run that starts at the given time, under a policy that says what max_lag is.
func NewRecorder(s *Scenario, p *policyfile.Policy, start time.Time, timeline bool) *Recorder {
	r := &Recorder{scenario: s, policy: p, start: start, renewAt: start, position: map[int]int{}}
	r.whole = newTally(s, Expectation{Until: s.Duration})
	for _, e := range s.Expect {
		r.tallies = append(r.tallies, newTally(s, e))
	}
	if timeline {
		r.timeline = &Timeline{}
		for _, c := range s.Components {
			r.timeline.Components = append(r.timeline.Components, Series{Name: c.Name})
		}
	}
	return r
}

// Add takes the sample of the next second.
func (r *Recorder) Add(s Sample) {
	m := moment{Sample: s, at: time.Duration(s.State.Second) * time.Second}
	if now := r.start.Add(m.at); !r.renewAt.IsZero() && !now.Before(r.renewAt) {
		r.maxLag, r.renewAt = r.policy.At(now, nil).Objectives.MaxLag.Seconds(), r.policy.NextChange(now)
	}
	m.inObjective = s.Lag <= r.maxLag
	for i, n := range s.Parallelism {
		m.used, m.needed = m.used+float64(n), m.needed+s.State.Settings[i].Capacity.Needed(s.State.Load[i])
	}
	r.whole.add(&m)
	for i := range r.tallies {
		r.tallies[i].add(&m)
	}
	r.last = append(r.last[:0], s.Parallelism...)
	if r.timeline != nil {
		r.timeline.add(s, r.maxLag)
	}
}

func (t *Timeline) add(s Sample, maxLag float64) {
	t.Lag, t.MaxLag = append(t.Lag, float32(s.Lag)), append(t.MaxLag, float32(maxLag))
	t.Containers = append(t.Containers, s.Containers)
	for i, n := range s.Parallelism {
		c, capacity := &t.Components[i], s.State.Settings[i].Capacity.Total(n)
		if s.Capacity != nil {
			capacity = s.Capacity[i]
		}
		c.Load, c.Capacity = append(c.Load, float32(s.State.Load[i])), append(c.Capacity, float32(capacity))
		c.Parallelism = append(c.Parallelism, float32(n))
	}
}

// Note takes entries of the journal. One whose id it has had before replaces the earlier one.
func (r *Recorder) Note(records ...healthmgr.Record) {
	for _, record := range records {
		entry := Record{round(max(record.Time.Sub(r.start).Seconds(), 0), 1), record}
		if i, known := r.position[record.ID]; known {
			r.records[i] = entry
		} else {
			r.position[record.ID], r.records = len(r.records), append(r.records, entry)
		}
	}
}

// Result judges what has been recorded. Seed, Model and Notes are left to the caller.
func (r *Recorder) Result() *Result {
	result := &Result{
		Name: r.scenario.Name, File: r.scenario.File, Failures: []string{}, Actions: append([]Record{}, r.records...),
		Parallelism: map[string]int{}, Timeline: r.timeline, Changes: len(changes(r.records)),
		InObjective: round(r.whole.inObjective(), 6), MaxLag: round(r.whole.lag.most, 1), Cost: round(r.whole.cost(), 3),
	}
	for i, n := range r.last {
		result.Parallelism[r.scenario.Components[i].Name] = n
	}
	for i := range r.tallies {
		result.Failures = append(result.Failures, r.tallies[i].judge(r.scenario, r.records)...)
	}
	result.Passed = len(result.Failures) == 0
	return result
}

func round(x float64, decimals int) float64 {
	return math.Round(x*math.Pow10(decimals)) / math.Pow10(decimals)
}
