// Package scenario owns the scenario file, which is a unit test for a policy: a synthetic topology, a load, faults and
// expectations. [Read] checks a file, a [Workload] says what it asks for in each second, and a [Recorder] judges a
// run. The simulator and drills share all three, so that they differ only in what does the work.
package scenario

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// A Scenario is a file that has been checked, with its defaults filled in and the files that it names read. It is
// plain data, and survives JSON.
type Scenario struct {
	File     string
	Name     string
	Duration time.Duration // whole seconds
	Seed     uint64
	Start    time.Time // on the simulator's clock
	Policy   Policy
	Cluster  Cluster
	// Components has each after all that feed it, and otherwise in the order of the file.
	Components []Component
	Events     []Event // by time
	Expect     []Expectation
}

// A Policy is the text of a policy file. The zero Policy is the default one.
type Policy struct {
	File string
	Text string
}

// A Cluster is the room that the topology runs in. The master takes none of it.
type Cluster struct {
	Nodes                 int           `yaml:"nodes"`
	ContainersPerNode     int           `yaml:"containers_per_node"`
	InstancesPerContainer int           `yaml:"instances_per_container"`
	StartDelay            time.Duration `yaml:"start_delay"` // of every change
}

// A Component is a source or a bolt.
type Component struct {
	Name        string
	Parallelism int           `yaml:"parallelism"` // at the start
	Splits      int           `yaml:"splits"`
	Backlog     time.Duration `yaml:"backlog"` // of input that waits at the start
	ReportsLag  bool          `yaml:"reports_lag"`
	From        []string      `yaml:"from"`
	Keyed       bool          `yaml:"keyed"`
	Settings    `yaml:",inline"`
}

// Settings are the keys of a component that an event can set.
type Settings struct {
	Capacity Capacity      `yaml:"capacity"`
	Rate     float64       `yaml:"rate"`
	Trace    *Trace        `yaml:"trace"` // in place of Rate
	Noise    float64       `yaml:"noise,share"`
	Fanout   float64       `yaml:"fanout"`    // tuples sent to each reader, for each one taken in
	Hot      []float64     `yaml:"hot,share"` // shares of the hottest keys, each in a shard of its own
	Ceiling  float64       `yaml:"ceiling"`   // tuples a second that an outside service allows; 0 for no limit
	Burst    time.Duration `yaml:"burst"`     // output is held, and emitted at each multiple of this
}

// SetDefaults is for package yamlfile.
func (c *Component) SetDefaults() {
	*c = Component{Parallelism: 1, Splits: 1, ReportsLag: true, Settings: Settings{Fanout: 1}}
}

// IsSource reports whether tuples enter the topology at this component.
func (c *Component) IsSource() bool { return len(c.From) == 0 }

// An Event changes the workload or the cluster. It does exactly one of the things below For.
type Event struct {
	At  time.Duration `yaml:"at"`
	For time.Duration `yaml:"for"` // 0 for the rest of the run

	Set     map[string]Patch `yaml:"set"` // by component
	Slow    *Slow            `yaml:"slow"`
	Stall   string           `yaml:"stall"`   // a component, whose first instance hangs until it is restarted
	Metrics string           `yaml:"metrics"` // "missing"
	Kill    string           `yaml:"kill"`    // "master"
	Cluster *Resize          `yaml:"cluster"`
}

// Active reports whether the event is in force at a time.
func (e *Event) Active(at time.Duration) bool { return at >= e.At && (e.For == 0 || at < e.At+e.For) }

// A Patch overrides some of a component's settings.
type Patch struct {
	Keys []string
	Settings
}

// Slow slows the node that a component's first instance is on when the event begins.
type Slow struct {
	HostOf string  `yaml:"host_of"`
	Speed  float64 `yaml:"speed,share"`
}

// Resize changes the size of the cluster.
type Resize struct {
	Nodes int `yaml:"nodes"`
}

// An Expectation is what must hold from one time until just before another. What is nil or empty is not checked.
type Expectation struct {
	From  time.Duration `yaml:"from"`
	Until time.Duration `yaml:"until"`

	Parallelism map[string][2]int `yaml:"parallelism"`
	Lag         *time.Duration    `yaml:"lag"`
	Actions     *[2]int           `yaml:"actions"`
	Diagnosis   string            `yaml:"diagnosis"`
	Action      string            `yaml:"action"`
	Never       []string          `yaml:"never"`
	InObjective *float64          `yaml:"in_objective,share"`
	Cost        *float64          `yaml:"cost"`
}

// Seconds is the length of a run.
func (s *Scenario) Seconds() int { return int(s.Duration / time.Second) }

// Index gives a component's position in Components, or -1.
func (s *Scenario) Index(name string) int {
	return slices.IndexFunc(s.Components, func(c Component) bool { return c.Name == name })
}

// Names lists the components.
func (s *Scenario) Names() (names []string) {
	for _, c := range s.Components {
		names = append(names, c.Name)
	}
	return names
}

// ParsePolicy checks a policy, the scenario's own or another, against the scenario's topology.
func (s *Scenario) ParsePolicy(p Policy) (*policyfile.Policy, error) {
	return policyfile.Parse(p.File, []byte(p.Text), policyfile.Known{Components: s.Names()})
}

// Capacity is how many tuples a second a component can do. The zero Capacity is unlimited.
type Capacity struct {
	Each  float64 // of one instance
	Table []Point // in place of Each; by parallelism
}

// A Point is a row of a capacity table.
type Point struct {
	Parallelism int
	Total       float64
}

// Total is what n instances can do together. A table is read linearly from zero, and is level after its last row.
func (c Capacity) Total(n int) float64 {
	if c.Each > 0 {
		return c.Each * float64(n)
	} else if len(c.Table) == 0 {
		return math.Inf(1)
	}
	var last Point
	for _, p := range c.Table {
		if n <= p.Parallelism {
			return last.Total + (p.Total-last.Total)*float64(n-last.Parallelism)/float64(p.Parallelism-last.Parallelism)
		}
		last = p
	}
	return last.Total
}

// Needed is the fewest instances that can do a load, or that come closest to it. It is at least 1.
func (c Capacity) Needed(load float64) float64 {
	const rounding = 1e-9
	if c.Each > 0 {
		return max(1, math.Ceil(load/c.Each-rounding))
	}
	var last, best Point
	for _, p := range c.Table {
		if load <= p.Total {
			share := (load - last.Total) / (p.Total - last.Total)
			return max(1, math.Ceil(float64(last.Parallelism)+share*float64(p.Parallelism-last.Parallelism)-rounding))
		}
		if last = p; p.Total > best.Total {
			best = p
		}
	}
	return float64(max(1, best.Parallelism))
}

// UnmarshalValue is for package yamlfile. It takes a number or a table.
func (c *Capacity) UnmarshalValue(v yamlfile.Value) {
	const want = "give the tuples a second of one instance, or a table such as {1: 1000, 4: 3400}"
	if v.Kind() != yamlfile.Map {
		if v.Decode(&c.Each) && (c.Each < leastCapacity || c.Each > mostRate) {
			v.Errorf("%s is not from %g to %g; %s", v.Text(), leastCapacity, mostRate, want)
		}
		return
	}
	var table map[int]float64
	if v.Decode(&table) && len(table) == 0 {
		v.Errorf("the table is empty; %s", want)
	}
	for _, n := range slices.Sorted(maps.Keys(table)) {
		if n < 1 || table[n] < leastCapacity || table[n] > mostRate {
			v.Errorf("%d instances cannot do %g tuples a second; %s", n, table[n], want)
		}
		c.Table = append(c.Table, Point{n, table[n]})
	}
}

// UnmarshalValue is for package yamlfile. It notes which keys the file gives.
func (p *Patch) UnmarshalValue(v yamlfile.Value) {
	v.Decode(&p.Settings)
	p.Keys = slices.DeleteFunc(v.Keys(), func(key string) bool { return !v.File().Has(v.Path(key)) })
}

func (p *Patch) apply(to *Settings) {
	for _, key := range p.Keys {
		switch key {
		case "capacity":
			to.Capacity = p.Capacity
		case "rate", "trace":
			to.Rate, to.Trace = p.Rate, p.Trace
		case "noise":
			to.Noise = p.Noise
		case "fanout":
			to.Fanout = p.Fanout
		case "hot":
			to.Hot = p.Hot
		case "ceiling":
			to.Ceiling = p.Ceiling
		case "burst":
			to.Burst = p.Burst
		}
	}
}
