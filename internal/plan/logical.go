// Package plan owns the three descriptions of a topology: the logical plan (components and streams), the packing
// plan (instances in containers) and the physical plan (tasks, and the owner of each shard). Plans are plain data,
// are never changed once made, and the functions between them are pure.
package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/egret-stream/egret/internal/schema"
)

// Logical is a topology as its program describes it.
type Logical struct {
	Name       string      `json:"name"`
	Guarantee  Guarantee   `json:"guarantee"`
	Components []Component `json:"components"` // each after all that feed it
	Config     Config      `json:"config,omitempty"`
}

// A Guarantee says what a failure may do to the output.
type Guarantee string

// The guarantees.
const (
	AtMostOnce      Guarantee = "at-most-once"
	AtLeastOnce     Guarantee = "at-least-once"
	EffectivelyOnce Guarantee = "effectively-once"
)

// A Component is a spout or a bolt.
type Component struct {
	Name        string    `json:"name"`
	Kind        Kind      `json:"kind"`
	Parallelism int       `json:"parallelism"` // at submission
	Resources   Resources `json:"resources"`   // of one instance
	Inputs      []Input   `json:"inputs,omitempty"`
	Outputs     []Stream  `json:"outputs,omitempty"`
	KeyGroups   int       `json:"key_groups,omitempty"` // 0 unless an input is grouped by fields
	State       string    `json:"state,omitempty"`      // the schema of a shard's state; empty if it has none
	// Migrations let it take over state of other types.
	Migrations []schema.Migration `json:"migrations,omitempty"`
	// EventTime says that a spout gives its tuples event times, or that a bolt goes by those of its input.
	EventTime bool `json:"event_time,omitempty"`
}

// WithTimers ends the State of a bolt whose key groups hold timers too.
const WithTimers = " with timers"

// Kind says how the runtime drives a component.
type Kind string

// The kinds of component.
const (
	Spout      Kind = "spout"       // reads splits, which can be replayed
	AckedSpout Kind = "acked-spout" // emits with message ids, and replays by itself
	Bolt       Kind = "bolt"
	Sink       Kind = "sink" // a bolt that publishes in two phases
)

// IsSpout reports whether tuples enter the topology at this component.
func (c Component) IsSpout() bool { return c.Kind == Spout || c.Kind == AckedSpout }

// MaxParallelism is the most instances that can have work.
func (c Component) MaxParallelism() int {
	if c.KeyGroups > 0 {
		return min(c.KeyGroups, MaxParallelism)
	}
	return MaxParallelism
}

// A Stream is a named output of a component.
type Stream struct {
	Name   string `json:"name"`
	Schema string `json:"schema"`
	Timed  bool   `json:"timed,omitempty"` // its tuples have event times
}

// An Input subscribes a bolt to a stream.
type Input struct {
	From     string   `json:"from"`
	Stream   string   `json:"stream"`
	Grouping Grouping `json:"grouping"`
}

// A Grouping says which of a bolt's instances receive a tuple.
type Grouping string

// The groupings.
const (
	Shuffle        Grouping = "shuffle"
	LocalOrShuffle Grouping = "local-or-shuffle"
	Fields         Grouping = "fields"
	All            Grouping = "all"
	Global         Grouping = "global"
	Direct         Grouping = "direct"
	Custom         Grouping = "custom"
)

// Resources is an amount of a node.
type Resources struct {
	CPU    float64 `json:"cpu"`    // cores
	Memory int64   `json:"memory"` // bytes
}

// Plus adds two amounts.
func (r Resources) Plus(s Resources) Resources { return Resources{r.CPU + s.CPU, r.Memory + s.Memory} }

// Within reports whether r is no more than limit, forgiving the rounding of summed cores.
func (r Resources) Within(limit Resources) bool {
	return r.CPU <= limit.CPU+1e-9 && r.Memory <= limit.Memory
}

// KeyGroup maps a key's hash to one of n key groups. It is part of the storage format. It reads the hash's upper
// half, which leaves the lower half to the tables that hold each group's state.
func KeyGroup(hash uint64, n int) int { return int(hash >> 32 * uint64(n) >> 32) }

// Index gives a component's position in Components, or -1.
func (l *Logical) Index(name string) int {
	return slices.IndexFunc(l.Components, func(c Component) bool { return c.Name == name })
}

// Names lists the components.
func (l *Logical) Names() []string {
	names := make([]string, len(l.Components))
	for i, c := range l.Components {
		names[i] = c.Name
	}
	return names
}

// Stream gives the stream that an input subscribes to.
func (l *Logical) Stream(in Input) Stream {
	from := l.Components[l.Index(in.From)]
	return from.Outputs[from.Output(in.Stream)]
}

// AllTimed reports whether all of component c's inputs have event times.
func (l *Logical) AllTimed(c int) bool {
	return !slices.ContainsFunc(l.Components[c].Inputs, func(in Input) bool { return !l.Stream(in).Timed })
}

// Replayed reports whether a restore brings a component's tuples again, as a spout with splits feeds it.
func (l *Logical) Replayed(component int) bool {
	fed := make([]bool, len(l.Components))
	for i, c := range l.Components {
		fed[i] = c.Kind == Spout || slices.ContainsFunc(l.Upstream(i), func(from int) bool { return fed[from] })
	}
	return fed[component] && l.Guarantee != AtMostOnce
}

// Upstream lists the components that feed component c directly, each once.
func (l *Logical) Upstream(c int) []int {
	var from []int
	for _, in := range l.Components[c].Inputs {
		from = append(from, l.Index(in.From))
	}
	slices.Sort(from)
	return slices.Compact(from)
}

// Downstream lists the components that component c feeds directly, each once.
func (l *Logical) Downstream(c int) []int {
	var to []int
	for i := c + 1; i < len(l.Components); i++ {
		if slices.Contains(l.Upstream(i), c) {
			to = append(to, i)
		}
	}
	return to
}

// FeedsState reports whether component c's tuples can reach anything that a restore rolls back.
func (l *Logical) FeedsState(c int) bool {
	reached := map[string]bool{l.Components[c].Name: true}
	for _, d := range l.Components[c+1:] {
		if slices.ContainsFunc(d.Inputs, func(in Input) bool { return reached[in.From] }) {
			if d.State != "" || d.Kind == Sink {
				return true
			}
			reached[d.Name] = true
		}
	}
	return false
}

// Fingerprint is equal for two plans whose containers can work together.
func (l *Logical) Fingerprint() string {
	h := sha256.New()
	for _, c := range l.Components {
		fmt.Fprintf(h, "%q %q %q %#v %d %q\n", c.Name, c.Kind, c.Inputs, c.Outputs, c.KeyGroups, c.State)
	}
	return hex.EncodeToString(h.Sum(nil)[:8])
}
