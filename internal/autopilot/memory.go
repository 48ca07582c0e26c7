package autopilot

import (
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/autopilot/rules"
)

const (
	journalLength  = 250
	avoidFor       = 30 * time.Minute
	lookAgain      = time.Minute // at a cluster that had no room, or after an action that failed
	firstSetback   = 5 * time.Minute
	longestSetback = 30 * time.Minute
	longestHold    = 10 * time.Minute
	reversalMemory = time.Hour
)

// Memory is what the autopilot keeps from one step to the next. Its exported fields are stored as JSON, so that a
// new master carries on. The zero Memory is that of a new topology.
type Memory struct {
	Journal  []healthmgr.Record `json:"journal"` // the latest records, oldest first
	InFlight *Flight            `json:"in_flight,omitempty"`

	Holds    map[string]Held      `json:"holds,omitempty"`    // the diagnoses that have been recorded, and last
	Setbacks map[string]Setback   `json:"setbacks,omitempty"` // remedies that did not help
	Curves   map[string]Curve     `json:"curves,omitempty"`   // by component
	Doubts   map[string]Doubt     `json:"doubts,omitempty"`   // by component
	Debt     *Debt                `json:"debt,omitempty"`
	Avoid    map[string]time.Time `json:"avoid,omitempty"` // nodes, and until when
	// Acted holds the times of each action within the last hour.
	Acted map[string][]time.Time `json:"acted,omitempty"`

	FullUntil  time.Time `json:"full_until,omitzero"`  // the cluster has refused a container
	QuietUntil time.Time `json:"quiet_until,omitzero"` // an action has failed for another cause

	Shrunk    map[string]time.Time `json:"shrunk,omitempty"`    // each component's last scale-down
	Reversed  time.Time            `json:"reversed,omitzero"`   // when one last had to be reversed
	Reversals int                  `json:"reversals,omitempty"` // in a row, each within an hour of the last

	Pinned           map[string]time.Time `json:"pinned,omitempty"` // components, and until when
	PinnedContainers time.Time            `json:"pinned_containers,omitzero"`
	Suspension       *Suspension          `json:"suspension,omitempty"`

	// Rules is kept by the Loop: the state of each of the policy's rules.
	Rules map[string]rules.State `json:"rules,omitempty"`

	window *window
}

// A Flight is an action that is under way, or being judged.
type Flight struct {
	Record     int              `json:"record"`
	Action     healthmgr.Action `json:"action"`
	Before     map[string]int   `json:"before,omitempty"` // the sizes that it changes
	Containers int              `json:"containers"`       // before it
	// Rates has what those components did before it, if the topology was behind.
	Rates map[string]float64 `json:"rates,omitempty"`
	Done  time.Time          `json:"done,omitzero"` // when it took effect
}

// reversedBy reports whether an action grows what f has shrunk.
func (f *Flight) reversedBy(a healthmgr.Action) bool {
	for component, size := range f.Action.Parallelism {
		if size < f.Before[component] && a.Parallelism[component] > size {
			return true
		}
	}
	return false
}

// Held is a diagnosis without a change that has been recorded.
type Held struct {
	Record healthmgr.Record `json:"record"`
	Seen   time.Time        `json:"seen"`
}

// A Setback holds back a remedy that did not help.
type Setback struct {
	Until time.Time     `json:"until"`
	Wait  time.Duration `json:"wait"`
}

// A Doubt is a run of scale-ups that showed no gain, and were too small for that to mean much.
type Doubt struct {
	healthmgr.Expectation
	From int       `json:"from"` // instances
	To   int       `json:"to"`
	At   time.Time `json:"at"`
}

// A Debt is a scale-up that is to be taken back.
type Debt struct {
	Name        string         `json:"diagnosis"`
	Component   string         `json:"component"`
	Reason      string         `json:"reason"`
	Before      map[string]int `json:"before"` // the sizes that the scale-up gave
	Parallelism map[string]int `json:"parallelism"`
}

type setbackKey struct{ action, component string }

func (k setbackKey) String() string { return k.action + " " + k.component }

// A Suspension is a person's order to leave the topology alone.
type Suspension struct {
	Until  time.Time `json:"until,omitzero"` // zero is until it is lifted
	Reason string    `json:"reason,omitempty"`
	By     string    `json:"by,omitempty"`
}

// Note adds a record to the journal, and returns it with its id.
func (m *Memory) Note(r healthmgr.Record) healthmgr.Record {
	if r.ID = 1; len(m.Journal) > 0 {
		r.ID = m.Journal[len(m.Journal)-1].ID + 1
	}
	if len(m.Journal) >= journalLength {
		// The oldest goes, unless it has yet to be judged.
		oldest := max(slices.IndexFunc(m.Journal, func(r healthmgr.Record) bool { return r.Outcome != healthmgr.Pending }), 0)
		m.Journal = slices.Delete(m.Journal, oldest, oldest+1)
	}
	m.Journal = append(m.Journal, r)
	return r
}

// Pin keeps the autopilot from resizing some components, and perhaps from changing the number of containers.
// A time that has passed lifts their pins.
func (m *Memory) Pin(components []string, containers bool, until time.Time) {
	for _, name := range components {
		set(&m.Pinned, name, until)
	}
	if containers {
		m.PinnedContainers = until
	}
}

// Interrupt gives up judging the action in flight, if there is one, as when the topology gets new code.
func (m *Memory) Interrupt() {
	if m.InFlight != nil {
		r := m.record(m.InFlight.Record)
		r.Outcome, r.Measured, m.InFlight = healthmgr.Noted, "an upgrade came before it could be judged", nil
	}
}

func (m *Memory) record(id int) *healthmgr.Record {
	if i := slices.IndexFunc(m.Journal, func(r healthmgr.Record) bool { return r.ID == id }); i >= 0 {
		return &m.Journal[i]
	}
	return &healthmgr.Record{ID: id} // only a journal that was edited lacks it
}

// setBack holds a remedy back for 5 minutes, and for twice as long each time that it fails again.
func (m *Memory) setBack(action, component string, now time.Time) time.Duration {
	key := setbackKey{action, component}.String()
	wait := firstSetback
	if last, ok := m.Setbacks[key]; ok && now.Sub(last.Until) < time.Hour {
		wait = min(2*last.Wait, longestSetback)
	}
	set(&m.Setbacks, key, Setback{now.Add(wait), wait})
	return wait
}

func set[V any](m *map[string]V, key string, value V) {
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
