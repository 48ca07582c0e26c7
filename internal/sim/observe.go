package sim

import (
	"fmt"
	"math"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

const (
	fullQueue = 0.1  // seconds of work
	jitter    = 0.01 // the error of a measured busy time, either way
)

// observePlan describes what changes only with the plan. The rest of the observation is filled in each second.
func (w *world) observePlan() {
	o, position := &w.observation, map[int]int{}
	o.Containers, o.Components = nil, nil
	for i, c := range w.plan.Containers {
		position[c.ID] = i
		o.Containers = append(o.Containers, healthmgr.Container{ID: c.ID, Node: w.hosts[c.ID]})
	}
	for i, c := range w.components {
		oc := healthmgr.Component{
			Name: c.Name, Keyed: c.Keyed,
			MaxParallelism: w.logical.Components[i].MaxParallelism(), MaxCause: "no component can have more",
		}
		if c.input != nil {
			oc.MaxParallelism, oc.MaxCause = c.Splits, fmt.Sprintf("its source has %d splits", c.Splits)
		} else if c.Keyed {
			oc.MaxCause = fmt.Sprintf("it has %d key groups", keyGroups)
		}
		if c.input != nil && c.ReportsLag {
			oc.Backlog = new(healthmgr.Backlog)
		}
		for _, from := range c.inputs {
			oc.Inputs = append(oc.Inputs, healthmgr.Input{From: from})
		}
		for _, t := range w.plan.Components[i].Tasks {
			oc.Instances = append(oc.Instances, healthmgr.Instance{Container: position[t.Container]})
		}
		o.Components = append(o.Components, oc)
	}
	w.observeRoom()
}

func (w *world) observeRoom() {
	w.observation.Cluster = healthmgr.Cluster{InstancesPerContainer: w.scenario.Cluster.InstancesPerContainer, Nodes: w.nodes()}
}

// observe shows the second that has just ended as the metrics would. The result is valid until the next tick.
func (w *world) observe() *healthmgr.Observation {
	o := &w.observation
	if o.State = healthmgr.Running; w.down() {
		o.State = healthmgr.Recovering
	}
	o.Generation, o.Change, o.Crashes, o.Failure = w.generation, w.progress, w.restores, w.failure
	o.Overdue, o.OverdueCause = time.Duration(w.state.Second+1-w.committed)*time.Second-w.engine.CheckpointInterval, ""
	if w.stalled >= 0 {
		o.OverdueCause = "the master waits for a marker"
	}
	if len(o.Cluster.Nodes) != w.state.Nodes {
		w.observeRoom()
	}
	missing := w.state.MetricsMissing || w.state.Second <= w.unmeasured
	for i := range w.components {
		if c := &o.Components[i]; missing {
			hide(c)
		} else {
			w.measure(&w.components[i], c)
		}
	}
	return o
}

func hide(c *healthmgr.Component) {
	for j := range c.Instances {
		c.Instances[j] = healthmgr.Instance{Container: c.Instances[j].Container, Missing: true}
	}
	for e := range c.Inputs {
		c.Inputs[e].Rate = 0
	}
	if c.Backlog != nil {
		*c.Backlog = healthmgr.Backlog{Missing: true}
	}
}

func (w *world) measure(c *component, into *healthmgr.Component) {
	for j := range c.instances {
		in, shown := &c.instances[j], &into.Instances[j]
		shown.Missing, shown.Rate = false, in.tuples
		shown.Busy = min(in.busy*(1+jitter*(2*w.random.Float64()-1)), 1)
		shown.Blocked = min(in.blocked, 1-shown.Busy)
		if shown.Queue = 0; in.busy > 0 {
			shown.Queue = fullQueue * in.pressed
		}
	}
	for e, from := range c.inputs {
		into.Inputs[e].Rate = w.components[from].sent
	}
	if into.Backlog != nil {
		*into.Backlog = healthmgr.Backlog{Tuples: math.Floor(c.input.backlog), Lag: c.input.lag, Arriving: c.input.arriving}
	}
	if c.shards != nil {
		into.Shards, into.HotKey = c.shards.show()
	}
}
