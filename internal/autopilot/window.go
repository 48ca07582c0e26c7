package autopilot

import (
	"math"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

const (
	// warmUp is how long after a change measurements still show the change, and not its result.
	warmUp = 2 * time.Second
	// maxGap is the longest break in the metrics across which measurements still belong together.
	maxGap = 3 * time.Second
	// smoothing is the weight of each second's measurement against those before it.
	smoothing = 0.35
)

// A window holds the measurements that a View is made from. It is the part of Memory that is not stored: a new
// master measures afresh.
type window struct {
	generation int
	began      time.Time // when the present generation was first seen, or a gap ended
	last       time.Time // of the last complete observation
	missing    time.Time // since when they have been incomplete, or zero
	samples    int       // since began, not counting the warm-up
	first      time.Time // of those

	components []componentWindow
	containers []healthmgr.Container
	backlogs   ring // the spouts' total, each second
	views      []healthmgr.ComponentView
	onsets     map[healthmgr.Symptom]onset // by symptom, without its value
	view       healthmgr.View
	step       int
	lag        float64 // as last observed, settled or not
}

type onset struct {
	since time.Time
	step  int // the last at which the symptom was raised
}

type componentWindow struct {
	name      string
	instances []instanceWindow
	views     []healthmgr.InstanceView
	cost      float64 // seconds a tuple, as last measured; it outlasts changes
	usual     float64 // the same, over many minutes at the present size
	arrivals  ring    // of a spout
	edges     []edge
	weights   []float64 // its tuples for each tuple of each spout, by component
	peak      peak
}

type instanceWindow struct {
	container int // id
	smooth    healthmgr.Instance
	growth    float64
	// tuples took work seconds. pending is the busy time since the last one finished, which is added when the
	// next does, so that a slow tuple counts whole.
	tuples, work, pending float64
}

// take adds an observation, and fills in the view's measurements if there are enough.
func (w *window) take(v *healthmgr.View) {
	o, now := v.Observation, v.Now
	w.lag = 0
	for i := range o.Components {
		if b := o.Components[i].Backlog; b != nil && !b.Missing && b.Lag > w.lag {
			w.lag = b.Lag
		}
	}
	if o.State != healthmgr.Running && o.State != healthmgr.Finished {
		w.missing, w.began = time.Time{}, time.Time{}
		return
	}
	if !complete(o) {
		if w.missing.IsZero() {
			w.missing = now
		}
		v.Missing = now.Sub(w.missing) + time.Second
		return
	}
	if w.began.IsZero() || w.generation != o.Generation || now.Sub(w.last) > maxGap || !w.matches(o) {
		w.restart(o, now)
	}
	w.last, w.missing = now, time.Time{}
	settled := now.Sub(w.began) >= warmUp
	if settled {
		if w.samples++; w.samples == 1 {
			w.first = now
		}
	}
	weight := max(smoothing, 1/float64(max(w.samples, 1)))
	for i := range o.Components {
		for j, in := range o.Components[i].Instances {
			w.components[i].instances[j].take(in, weight, settled)
		}
	}
	for i, c := range o.Containers {
		s := &w.containers[i]
		c.Used.CPU, c.CPUWait = blend(s.Used.CPU, c.Used.CPU, weight), blend(s.CPUWait, c.CPUWait, weight)
		c.IdleCores = blend(s.IdleCores, c.IdleCores, weight)
		*s = c
	}
	w.takeLoad(o)
	if settled {
		w.show(v)
	}
}

// complete reports whether an observation has every figure, and a sane one. Unknown is never zero.
func complete(o *healthmgr.Observation) bool {
	sane := func(x float64) bool { return x >= 0 && x <= math.MaxFloat64 }
	for i := range o.Components {
		c := &o.Components[i]
		if b := c.Backlog; b != nil && (b.Missing || !sane(b.Tuples) || !sane(b.Lag) || !sane(b.Arriving)) || len(c.Instances) == 0 {
			return false
		}
		for _, in := range c.Instances {
			if in.Missing || !sane(in.Rate) || !sane(in.Errors) || !sane(in.Busy) || !sane(in.Blocked) || !sane(in.Queue) {
				return false
			}
		}
		for _, in := range c.Inputs {
			if !sane(in.Rate) {
				return false
			}
		}
	}
	return len(o.Components) > 0 && !slices.ContainsFunc(o.Containers, func(c healthmgr.Container) bool {
		return !sane(c.Used.CPU) || !sane(c.Used.Memory) || !sane(c.CPUWait) || !sane(c.IdleCores)
	})
}

func (w *window) matches(o *healthmgr.Observation) bool {
	return len(w.containers) == len(o.Containers) && slices.EqualFunc(w.components, o.Components, func(c componentWindow, oc healthmgr.Component) bool {
		return c.name == oc.Name && len(c.instances) == len(oc.Instances)
	})
}

// restart forgets what a change has made misleading. What is known of the input, and of each edge, still holds.
func (w *window) restart(o *healthmgr.Observation, now time.Time) {
	if !slices.EqualFunc(w.components, o.Components, func(c componentWindow, oc healthmgr.Component) bool { return c.name == oc.Name }) {
		w.components = make([]componentWindow, len(o.Components))
	}
	for i, oc := range o.Components {
		c := &w.components[i]
		old := c.instances
		if len(old) != len(oc.Instances) {
			c.usual = 0
		}
		c.name, c.peak = oc.Name, nil
		c.instances, c.views = make([]instanceWindow, len(oc.Instances)), make([]healthmgr.InstanceView, len(oc.Instances))
		for j, in := range oc.Instances {
			c.instances[j].container = o.Containers[in.Container].ID
			// An instance that has stayed is still at the same tuple, unless it had been at it for far too long.
			if j < len(old) && old[j].container == c.instances[j].container && old[j].pending < 2*c.cost {
				c.instances[j].pending = old[j].pending
			}
		}
	}
	w.containers, w.views = slices.Clone(o.Containers), make([]healthmgr.ComponentView, len(o.Components))
	w.generation, w.began, w.samples, w.backlogs = o.Generation, now, 0, ring{}
}

func blend(old, sample, weight float64) float64 { return old + (sample-old)*weight }

func (w *instanceWindow) take(in healthmgr.Instance, weight float64, settled bool) {
	s := &w.smooth
	w.growth = blend(w.growth, in.Queue-s.Queue, smoothing)
	s.Container, s.Queue, s.Retrying = in.Container, in.Queue, in.Retrying
	s.Rate, s.Errors = blend(s.Rate, in.Rate, weight), blend(s.Errors, in.Errors, weight)
	s.Busy, s.Blocked = blend(s.Busy, in.Busy, weight), blend(s.Blocked, in.Blocked, weight)

	if w.pending += in.Busy; in.Rate > 0 && settled {
		// Fade as fast as the other figures do, but keep enough tuples for their mean to be worth something.
		const enough = 30
		keep := min(max(1-smoothing, enough/w.tuples), 1)
		w.tuples, w.work = w.tuples*keep+in.Rate, w.work*keep+w.pending
	}
	if in.Rate == 0 && in.Timers > 0 && settled { // that work is the price of the tuples before it
		w.work += w.pending
	}
	if in.Rate > 0 || in.Timers > 0 || in.Busy < 0.5 {
		w.pending = 0
	}
}

func (w *window) show(v *healthmgr.View) {
	o := v.Observation
	v.Components, v.Containers, v.Measuring = w.views, w.containers, v.Now.Sub(w.first)+time.Second
	for i := range o.Components {
		w.views[i] = w.components[i].show(&o.Components[i], o.Containers)
	}
	v.Lag = w.lag
	w.showCPU()
	w.showLoad(v)
}

func (w *componentWindow) show(c *healthmgr.Component, containers []healthmgr.Container) healthmgr.ComponentView {
	view := healthmgr.ComponentView{Component: c, Instances: w.views}
	n := float64(len(w.instances))
	var tuples, work, ownRates, measured float64
	for i := range w.instances {
		in := &w.instances[i]
		s := &w.views[i]
		*s = healthmgr.InstanceView{Instance: in.smooth, QueueGrowth: in.growth, Stuck: time.Duration(in.pending * float64(time.Second))}
		if in.tuples >= 10 && in.work > 0 {
			s.Cost = in.work / in.tuples
			ownRates, measured = ownRates+1/s.Cost, measured+1
		}
		tuples, work = tuples+in.tuples, work+in.work
		view.Rate, view.Errors, view.Busiest = view.Rate+s.Rate, view.Errors+s.Errors, max(view.Busiest, s.Busy)
		view.Busy, view.Blocked = view.Busy+s.Busy/n, view.Blocked+s.Blocked/n
	}
	if view.Measured = tuples >= 3; view.Measured {
		w.cost = work / tuples
	}
	view.Capacity = n / w.cost // infinite for no cost
	view.Throughput = view.Capacity
	if c.Keyed && view.Busiest > 0.1 && view.Rate >= 20*n {
		view.Throughput = min(view.Rate/view.Busiest, view.Capacity)
	} else if !c.Keyed && measured == n {
		view.Throughput = ownRates
	}
	w.compareNodes(&view, containers)
	return view
}

// showCPU shares each container's CPU time among its instances by their busy time.
func (w *window) showCPU() {
	if !slices.ContainsFunc(w.containers, func(c healthmgr.Container) bool { return c.Used.CPU > 0 }) {
		return
	}
	busy := make([]float64, len(w.containers))
	for _, c := range w.views {
		for _, in := range c.Instances {
			busy[in.Container] += in.Busy
		}
	}
	for i := range w.views {
		c := &w.views[i]
		for _, in := range c.Instances {
			// A container that is all but idle spends its time on itself, and not on its instances.
			c.CPU += min(w.containers[in.Container].Used.CPU/max(busy[in.Container], 0.5), 1) / float64(len(c.Instances))
		}
	}
}
