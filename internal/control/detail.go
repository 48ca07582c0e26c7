package control

import (
	"slices"
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// GetDetail is GetStatus down to each instance.
const GetDetail Call[struct{}, Detail] = "/api/v1/read/detail"

// Detail is a topology's graph, its placement, and the work of each part over the last 5 s.
type Detail struct {
	Status Status `json:"status"`
	// Measured is when the master gave it. It is nil for what was put together without one.
	Measured *time.Time `json:"measured"`

	Submission  string            `json:"submission"`
	Version     string            `json:"version"` // of Egret
	Config      plan.Config       `json:"config"`
	Components  []ComponentDetail `json:"components"` // each after all that feed it
	Edges       []Edge            `json:"edges"`
	Containers  []ContainerDetail `json:"containers"`  // by id; a master comes first
	Checkpoints []Checkpoint      `json:"checkpoints"` // those retained, oldest first
}

// Work is what an instance, or all of a component's, have done lately. Unless it is Measured, it is unknown.
type Work struct {
	Measured     bool     `json:"measured"`
	Rate         float64  `json:"rate"`
	Errors       float64  `json:"errors"`        // a second
	Utilization  float64  `json:"utilization"`   // a component's is the mean
	Backpressure float64  `json:"backpressure"`  // the share of time blocked on output; a component's is the mean
	QueueSeconds float64  `json:"queue_seconds"` // a component's is the longest
	Pressure     Pressure `json:"pressure"`
}

// Pressure is the part that an instance or a component has in backpressure, if it has one.
type Pressure string

// The parts.
const (
	Culprit Pressure = "culprit" // it has no time to spare, and what feeds it must wait
	Victim  Pressure = "victim"  // it waits for room downstream
)

// Saturated is the utilization from which an instance can be a Culprit.
const Saturated = 0.8

// ComponentDetail is a spout or a bolt.
type ComponentDetail struct {
	Name      string         `json:"name"`
	Kind      plan.Kind      `json:"kind"`
	Stateful  bool           `json:"stateful"`
	KeyGroups int            `json:"key_groups"`
	Outputs   []string       `json:"outputs"`
	Resources plan.Resources `json:"resources"` // that one instance is declared to need
	Work
	Instances []Instance `json:"instances"`
}

// IsSpout reports whether tuples enter the topology at this component.
func (c ComponentDetail) IsSpout() bool { return plan.Component{Kind: c.Kind}.IsSpout() }

// An Instance is one of a component's.
type Instance struct {
	Name      string      `json:"name"`
	Index     int         `json:"index"`
	Task      plan.TaskID `json:"task"`
	Container int         `json:"container"`
	Work
	QueueTuples  int64    `json:"queue_tuples"`
	LagSeconds   *float64 `json:"lag_seconds,omitempty"`   // of a spout whose source tells it
	StuckSeconds float64  `json:"stuck_seconds,omitempty"` // on one tuple, if that is a second or more
	HotKeys      []HotKey `json:"hot_keys"`
}

// A HotKey is a key with a large share of one instance's tuples.
type HotKey struct {
	Key   string  `json:"key"`
	Share float64 `json:"share"`
}

// An Edge is a bolt's subscription to a stream.
type Edge struct {
	From     string        `json:"from"`
	To       string        `json:"to"`
	Stream   string        `json:"stream"`
	Grouping plan.Grouping `json:"grouping"`
	Rate     float64       `json:"rate"` // emitted on the stream
}

// ContainerDetail is a container of the plan. Its Node, PID and Addr are empty until it has started.
type ContainerDetail struct {
	ID        int            `json:"id"`
	Node      string         `json:"node"`
	PID       int            `json:"pid"`
	Addr      string         `json:"addr"`
	Instances []string       `json:"instances"`
	Reserved  plan.Resources `json:"reserved"`

	Measured bool    `json:"measured"`
	CPU      float64 `json:"cpu"`      // cores
	CPUWait  float64 `json:"cpu_wait"` // cores that it would have used, had they been free
	Memory   int64   `json:"memory"`   // bytes
}

// A Checkpoint is a committed one.
type Checkpoint struct {
	ID      uint64    `json:"id"`
	Time    time.Time `json:"time"`
	Seconds float64   `json:"seconds"` // from its marker to its commit
	Final   bool      `json:"final,omitempty"`
}

// EmptyDetail is all that a status tells, when neither storage nor a master tells more.
func EmptyDetail(s Status) Detail {
	return Detail{
		Status: s, Config: plan.Config{}, Components: []ComponentDetail{}, Edges: []Edge{},
		Containers: []ContainerDetail{}, Checkpoints: []Checkpoint{},
	}
}

// DetailOf adds to a status all of a Detail that is stored.
func DetailOf(s Status, r *record.Record, spec *record.Spec, p *plan.Physical) Detail {
	d := EmptyDetail(s)
	d.Submission, d.Version, d.Config = r.Submission, spec.Version, spec.Logical.Config.With(r.Config)
	for i, c := range spec.Logical.Components {
		d.Components = append(d.Components, componentOf(c, p.Components[i]))
		for _, in := range c.Inputs {
			d.Edges = append(d.Edges, Edge{From: in.From, To: c.Name, Stream: in.Stream, Grouping: in.Grouping})
		}
	}
	for _, c := range p.Containers {
		container := ContainerDetail{ID: c.ID, Instances: []string{}, Reserved: c.Resources}
		if m := r.Members[c.ID]; !r.Phase.Ended() {
			container.Node, container.PID, container.Addr = m.Node, m.PID, m.Addr
		}
		for _, in := range c.Instances {
			container.Instances = append(container.Instances, in.String())
		}
		d.Containers = append(d.Containers, container)
	}
	for _, c := range r.Checkpoints {
		d.Checkpoints = append(d.Checkpoints, Checkpoint{ID: c.ID, Time: c.Time, Seconds: c.Took.Seconds(), Final: c.Final})
	}
	return d
}

func componentOf(c plan.Component, placement plan.Placement) ComponentDetail {
	d := ComponentDetail{
		Name: c.Name, Kind: c.Kind, Stateful: c.State != "", KeyGroups: c.KeyGroups, Resources: c.Resources,
		Outputs: []string{}, Instances: []Instance{},
	}
	for _, stream := range c.Outputs {
		d.Outputs = append(d.Outputs, stream.Name)
	}
	for _, t := range placement.Staying() {
		name := plan.Instance{Component: c.Name, Index: t.Index}.String()
		d.Instances = append(d.Instances, Instance{Name: name, Index: t.Index, Task: t.ID, Container: t.Container, HotKeys: []HotKey{}})
	}
	return d
}

// Component finds a component by its name.
func (d *Detail) Component(name string) (ComponentDetail, bool) {
	i := slices.IndexFunc(d.Components, func(c ComponentDetail) bool { return c.Name == name })
	if i < 0 {
		return ComponentDetail{}, false
	}
	return d.Components[i], true
}

// Container finds a container by its id.
func (d *Detail) Container(id int) (ContainerDetail, bool) {
	i := slices.IndexFunc(d.Containers, func(c ContainerDetail) bool { return c.ID == id })
	if i < 0 {
		return ContainerDetail{}, false
	}
	return d.Containers[i], true
}

// Summarize derives each component's Work from that of its instances, and tells culprits from victims.
//
// A culprit is busy nearly all of the time while something that feeds it is blocked, or for a spout, while its input
// waits in the source. A victim is blocked itself, and so has time to spare: more instances of it would gain nothing.
func (d *Detail) Summarize() {
	const blocked, behindSeconds = 0.1, 2
	waits := map[string]bool{}
	for i := range d.Components {
		c := &d.Components[i]
		holdsUp := slices.ContainsFunc(d.Edges, func(e Edge) bool { return e.To == c.Name && waits[e.From] })
		measured := 0.0
		for j := range c.Instances {
			in := &c.Instances[j]
			if !in.Measured {
				continue
			}
			if in.Backpressure >= blocked {
				in.Pressure, waits[c.Name] = Victim, true
			}
			behind := in.LagSeconds != nil && *in.LagSeconds >= behindSeconds
			if (holdsUp || behind) && in.Utilization >= Saturated {
				in.Pressure = Culprit
			}
			if c.Pressure != Culprit && in.Pressure != "" {
				c.Pressure = in.Pressure
			}
			measured++
			c.Rate, c.Errors, c.QueueSeconds = c.Rate+in.Rate, c.Errors+in.Errors, max(c.QueueSeconds, in.QueueSeconds)
			c.Utilization += (in.Utilization - c.Utilization) / measured
			c.Backpressure += (in.Backpressure - c.Backpressure) / measured
		}
		c.Measured = measured > 0
	}
}
