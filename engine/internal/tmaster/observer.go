package tmaster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// An observer turns the world into the health manager's observations.
type observer struct {
	generation   int
	attempt      int
	change       string    // the last that has ended, other than for new splits
	publishFails time.Time // since when a sink has, or zero
	eventTime    eventTimeWatch
}

// observe describes the world. own is the id of the autopilot's own change.
func (ob *observer) observe(w *world, own string, now time.Time) *healthmgr.Observation {
	r := w.record
	change := ob.change
	for _, outcome := range r.Outcomes {
		if outcome.Error == "" && !strings.HasPrefix(outcome.ID, splitsChange) {
			change = outcome.ID
		}
	}
	if change != ob.change || r.Attempt != ob.attempt {
		ob.generation, ob.change, ob.attempt = ob.generation+1, change, r.Attempt
	}
	o := &healthmgr.Observation{State: w.healthState(own), Generation: ob.generation, Crashes: r.Streak, Cluster: w.room()}
	if r.Failure != nil {
		o.Failure = r.Failure.Error()
	}
	ob.overdue(w, o, now)
	ob.eventTime.observe(w, o, now)
	at := map[int]int{}
	for i, c := range w.plan().Containers {
		at[c.ID] = i
		o.Containers = append(o.Containers, w.observeContainer(c, now))
	}
	o.Components = make([]healthmgr.Component, len(w.plan().Components))
	for i := range o.Components {
		o.Components[i] = w.describeComponent(i)
	}
	for i := range o.Components {
		w.measureComponent(o, i, at, now)
	}
	return o
}

func (w *world) healthState(own string) healthmgr.State {
	switch r := w.record; {
	case r.Phase.Ended() || w.finalized():
		return healthmgr.Finished
	case r.Phase != record.Running:
		return healthmgr.Recovering
	case r.Paused:
		return healthmgr.Paused
	case r.Change != nil && r.Change.ID != own && !strings.HasPrefix(r.Change.ID, splitsChange):
		return healthmgr.Changing
	}
	return healthmgr.Running
}

func (ob *observer) overdue(w *world, o *healthmgr.Observation, now time.Time) {
	r, away := w.record, w.allAway()
	if away[awaySink] == "" {
		ob.publishFails = time.Time{}
	} else if ob.publishFails.IsZero() {
		ob.publishFails = now
	}
	if r.Phase.Ended() {
		return
	}
	o.Overdue = now.Sub(later(w.spec.Submitted, r.Committed().Time)) - w.settings().CheckpointInterval
	if !ob.publishFails.IsZero() {
		o.Overdue = max(o.Overdue, now.Sub(ob.publishFails))
	}
	var causes []string
	for _, what := range slices.Sorted(maps.Keys(away)) {
		if what == awayStorage || what == awaySink {
			causes = append(causes, fmt.Sprintf("the %s fails (%s)", what, away[what]))
		}
	}
	if waiting := w.waiting(now); waiting != "" {
		causes = append(causes, "the master waits for "+waiting)
	}
	o.OverdueCause = strings.Join(causes, "; ")
}

func (w *world) room() healthmgr.Cluster {
	size := w.spec.Size.OrDefault()
	cluster := healthmgr.Cluster{InstancesPerContainer: size.Instances, ContainerSize: amount(size.Resources)}
	for _, n := range w.cluster.nodes {
		node := healthmgr.Node{Name: n.Name, Room: healthmgr.Unlimited}
		if n.Free != nil {
			node.Room = max(min(int(n.Free.CPU/size.CPU+1e-9), int(n.Free.Memory/size.Memory)), 0)
		}
		cluster.Nodes = append(cluster.Nodes, node)
	}
	return cluster
}

func amount(r plan.Resources) healthmgr.Resources {
	return healthmgr.Resources{CPU: r.CPU, Memory: float64(r.Memory)}
}

func (w *world) observeContainer(c plan.Container, now time.Time) healthmgr.Container {
	k := healthmgr.Container{ID: c.ID, Node: w.record.Members[c.ID].Node}
	if len(w.cluster.nodes) > 0 && w.cluster.nodes[0].Free != nil {
		k.Reserved = amount(c.Resources)
	}
	history := w.measures.fresh(c.ID, w.record.Attempt, now)
	if len(history) < 2 {
		return k // its instances are missing too
	}
	before, last := history[len(history)-2], history[len(history)-1]
	seconds := max((last.Uptime - before.Uptime).Seconds(), 1e-3)
	k.Used = healthmgr.Resources{CPU: (last.CPU - before.CPU).Seconds() / seconds, Memory: float64(last.Memory)}
	k.CPUWait = max((last.CPUWait-before.CPUWait).Seconds()/seconds, 0)
	if last.Idle >= 0 {
		k.Cores, k.IdleCores = float64(last.Cores), max((last.Idle-before.Idle)/seconds, 0)
	}
	return k
}

// describeComponent gives what the plans say of a component.
func (w *world) describeComponent(i int) healthmgr.Component {
	lc, placement := w.logical().Components[i], w.plan().Components[i]
	c := healthmgr.Component{
		Name: lc.Name, Declared: amount(lc.Resources), MaxParallelism: lc.MaxParallelism(), MaxCause: "no component can have more",
	}
	for _, from := range w.logical().Upstream(i) {
		c.Inputs = append(c.Inputs, healthmgr.Input{From: from})
	}
	all := func(groupings ...plan.Grouping) bool {
		return !slices.ContainsFunc(lc.Inputs, func(in plan.Input) bool { return !slices.Contains(groupings, in.Grouping) })
	}
	c.Keyed = !all(plan.Shuffle, plan.All)
	switch {
	case lc.Kind == plan.Spout:
		c.MaxParallelism, c.MaxCause = max(len(placement.Splits), 1), fmt.Sprintf("its source has %d splits", len(placement.Splits))
	case lc.Kind != plan.AckedSpout && all(plan.All, plan.Global):
		c.MaxParallelism, c.MaxCause = len(placement.Staying()), "under its groupings, more instances would not share the work"
	case lc.KeyGroups > 0 && lc.KeyGroups <= plan.MaxParallelism:
		c.MaxCause = fmt.Sprintf("it has %d key groups", lc.KeyGroups)
	}
	return c
}

func (w *world) measureComponent(o *healthmgr.Observation, i int, containerAt map[int]int, now time.Time) {
	c, lc, attempt := &o.Components[i], w.logical().Components[i], w.record.Attempt
	busiest := -1
	if lc.KeyGroups > 0 {
		c.Shards, busiest = autopilot.Shares(w.measures.loads[lc.Name], lc.KeyGroups)
	}
	for _, t := range w.plan().Components[i].Staying() {
		first, last, seconds := w.measures.span(t, attempt, now, 2)
		in := healthmgr.Instance{Container: containerAt[t.Container], Missing: seconds == 0}
		if c.Instances = append(c.Instances, in); in.Missing {
			continue
		}
		in.Rate, in.Errors = float64(last.In-first.In)/seconds, float64(last.Errors-first.Errors)/seconds
		in.Busy, in.Blocked = min((last.Busy-first.Busy).Seconds()/seconds, 1), min((last.Blocked-first.Blocked).Seconds()/seconds, 1)
		in.Queue, in.Retrying = last.QueuedTime.Seconds(), last.Retrying > 0
		in.Timers = float64(last.Fired-first.Fired) / seconds
		c.Instances[len(c.Instances)-1] = in
		for _, to := range w.logical().Downstream(i) {
			inputs := o.Components[to].Inputs
			inputs[slices.IndexFunc(inputs, func(in healthmgr.Input) bool { return in.From == i })].Rate += float64(last.Sent[to]-first.Sent[to]) / seconds
		}
		for _, hot := range slices.Backward(last.HotKeys) {
			if hot.Shard == busiest {
				c.HotKey = hot.Key
			}
		}
		if !last.Tells {
			continue
		}
		if c.Backlog == nil {
			c.Backlog = new(healthmgr.Backlog)
		}
		if last.Watched == first.Watched { // a slow source's answers may be further apart than heartbeats
			first, last, _ = w.measures.span(t, attempt, now, historyLength)
		}
		b, watched := c.Backlog, (last.Watched - first.Watched).Seconds()
		if b.Missing = b.Missing || !last.Told || watched == 0; !b.Missing {
			b.Tuples, b.Lag = b.Tuples+float64(last.Backlog), max(b.Lag, last.Lag.Seconds())
			b.Arriving += max(last.Arrived-first.Arrived, 0) / watched
		}
	}
}
