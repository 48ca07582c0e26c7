package sim

import (
	"math"
	"slices"
)

// tiny is an amount of tuples or of time that is only rounding.
const tiny = 1e-6

// A flow is what passes through a component during a stretch of time in which no rate changes. Queues are too short
// to matter, so what the slowest component cannot take is never read from the sources.
type flow struct {
	want, got float64 // the rate at which it would originate tuples, and does
	rising    bool    // got has yet to meet a bound
	rate      float64 // taken in
	saturated bool    // it holds back an origin
	blocked   bool    // on output
}

// rate works out what each component can do. It must follow every change of plan, settings or faults.
func (w *world) rate() {
	w.phase = w.state.Phase
	stalled := false
	for i := range w.components {
		c := &w.components[i]
		n := len(c.instances)
		each := c.settings.Capacity.Total(n) / float64(n)
		for j := range c.instances {
			in := &c.instances[j]
			if in.stall != nil && !in.stall.Active(w.now()) {
				in.stall = nil
			}
			if in.capacity = each * w.speed(in.node); in.stall != nil {
				in.capacity, stalled = 0, true
			}
		}
		c.findLimit()
		w.weigh(i)
	}
	if !stalled {
		w.stalled = -1
	} else if w.stalled < 0 {
		w.stalled = w.state.Second
	}
}

// findLimit lets a keyed component go at the pace of its busiest instance. A shuffle passes over those that are slow.
func (c *component) findLimit() {
	c.unaided, c.slowest = 0, math.Inf(1)
	if c.shards != nil {
		c.unaided = math.Inf(1)
		c.shards.share(c.settings.Hot, c.instances)
	}
	for j, in := range c.instances {
		c.slowest = min(c.slowest, in.capacity)
		switch {
		case c.shards != nil && in.share > 0:
			c.unaided = min(c.unaided, in.capacity/in.share)
		case c.shards == nil && (c.input == nil || slices.Contains(c.input.owners, j)):
			c.unaided += in.capacity
		}
	}
	if c.limit = c.unaided; c.settings.Ceiling > 0 {
		c.limit = min(c.limit, c.settings.Ceiling)
	}
}

// weigh finds how a component's tuples depend on each origin's. Those that feed it must have been weighed.
func (w *world) weigh(i int) {
	c := &w.components[i]
	for origin := range c.in {
		c.in[origin], c.out[origin] = 0, 0
		for _, from := range c.inputs {
			c.in[origin] += w.components[from].out[origin]
		}
		if c.settings.Burst == 0 {
			c.out[origin] = c.in[origin] * c.settings.Fanout
		}
	}
	c.out[i] = 1
}

// advance runs until a burst has been taken or the time that is left has passed, and returns how long that was.
func (w *world) advance(left float64) float64 {
	const instant = 1e-3 // the seconds in which a burst leaves if nothing holds it back
	for i := range w.components {
		c := &w.components[i]
		if c.flow = (flow{want: c.released / instant}); c.input != nil {
			c.flow.want = c.input.want(c.instances, left)
		}
		c.flow.rising = c.flow.want > 0
	}
	for w.raise() {
	}
	w.block()
	span := left
	for i := range w.components {
		if c := &w.components[i]; c.released > 0 && c.flow.got > 0 {
			span = min(span, c.released/c.flow.got)
		}
	}
	for i := range w.components {
		w.components[i].spend(span)
	}
	return span
}

// raise lifts the origins that are still rising by the same rate, until one has all it wants or a component is
// saturated. That is the fair share which credit for each channel gives. It reports whether any was rising.
func (w *world) raise() bool {
	all := w.components
	step, bottleneck := math.Inf(1), -1
	for i := range all {
		if f := &all[i].flow; f.rising {
			step = min(step, f.want-f.got)
		}
	}
	if math.IsInf(step, 1) {
		return false
	}
	for i := range all {
		c, room := &all[i], 0.0
		if c.released == 0 {
			room = max(c.limit-c.flow.rate, 0)
		}
		if slope := w.slope(c); slope*step > room+tiny {
			step, bottleneck = room/slope, i
		}
	}
	for i := range all {
		all[i].flow.rate += step * w.slope(&all[i])
	}
	for i := range all {
		if f := &all[i].flow; f.rising && f.want-f.got <= step {
			f.got, f.rising = f.want, false
		} else if f.rising {
			f.got, f.rising = f.got+step, bottleneck < 0 || all[bottleneck].in[i] == 0
		}
	}
	if bottleneck >= 0 {
		all[bottleneck].flow.saturated = true
	}
	return true
}

// slope is how much more a component takes in for each tuple that all rising origins add.
func (w *world) slope(c *component) (sum float64) {
	for origin, weight := range c.in {
		if w.components[origin].flow.rising {
			sum += weight
		}
	}
	return sum
}

// block marks the components that lie between an origin that is held back and what holds it back.
func (w *world) block() {
	all := w.components
	for i := len(all) - 1; i >= 0; i-- {
		c := &all[i]
		if c.flow.blocked = c.flow.blocked || c.released > 0; !c.flow.blocked && !c.flow.saturated {
			continue
		}
		for _, from := range c.inputs {
			for origin, weight := range all[from].out {
				if f := &all[origin].flow; weight > 0 && f.got < f.want {
					all[from].flow.blocked = true
				}
			}
		}
	}
}

// spend lets a component's flow last for some seconds.
func (c *component) spend(span float64) {
	f := &c.flow
	if c.input != nil {
		c.input.read(c.instances, f, span)
		return
	}
	// At the ceiling, instances wait for the outside service for as long as keeps the busiest of them busy.
	waits := f.saturated && c.limit < c.unaided && c.released == 0
	level := f.rate / float64(len(c.instances))
	if c.shards == nil && level > c.slowest {
		level = evenLevel(f.rate, len(c.instances), func(j int) float64 { return c.instances[j].capacity })
	}
	busiest := 0.0
	for j := 0; waits && j < len(c.instances); j++ {
		busiest = max(busiest, c.instances[j].share)
	}
	for j := range c.instances {
		in := &c.instances[j]
		rate := min(level, in.capacity)
		if c.shards != nil {
			rate = f.rate * in.share
		}
		busy := in.busyAt(rate)
		if waits && c.shards == nil {
			busy = 1
		} else if waits {
			busy = max(busy, in.share/busiest)
		}
		in.spend(span, rate, busy, f.blocked)
		if f.blocked || busy > 1-tiny {
			in.pressed += span
		}
	}
	if c.taken += f.rate * span; c.settings.Burst > 0 {
		c.held += f.rate * span * c.settings.Fanout
	}
	c.unsent += f.got * span
	if c.released -= f.got * span; c.released < tiny {
		c.released = 0
	}
}

// evenLevel is the rate that each of n takers gets when they share a total evenly, but none gets more than its most.
func evenLevel(total float64, n int, most func(int) float64) float64 {
	level := total / float64(n)
	for {
		rest, open := total, 0
		for j := range n {
			if m := most(j); m < level {
				rest -= m
			} else {
				open++
			}
		}
		if open == 0 || rest/float64(open) <= level {
			return level
		}
		level = rest / float64(open)
	}
}

func (in *instance) busyAt(rate float64) float64 {
	if in.stall != nil {
		return 1
	}
	return min(rate/in.capacity, 1)
}

func (in *instance) spend(span, rate, busy float64, blocked bool) {
	in.tuples, in.busy = in.tuples+rate*span, in.busy+busy*span
	if blocked {
		in.blocked += (1 - busy) * span
	}
}

// endSecond turns the second's fluid into whole tuples. heard says whether the master gets the metrics.
func (c *component) endSecond(heard bool) {
	finished := 0.0
	for j := range c.instances {
		c.instances[j].finish()
		finished += c.instances[j].tuples
	}
	if c.settings.Burst == 0 {
		c.unsent += finished * c.settings.Fanout
	}
	c.sent = math.Floor(c.unsent + tiny)
	c.unsent -= c.sent
	if c.input != nil {
		c.input.endSecond()
	} else if c.shards != nil && heard {
		c.shards.count(c.taken, c.settings.Hot)
	}
}

// finish counts the tuples that have been finished. An instance with few of them is not busy evenly: it waits for
// each, and then works on it without a break.
func (in *instance) finish() {
	const few = 20
	from, to := in.progress, in.progress+in.tuples
	if share := in.busy; in.tuples > tiny && in.tuples < few && share < 1-tiny {
		worked := func(x float64) float64 { return math.Floor(x)*share + max(x-math.Floor(x)-(1-share), 0) }
		in.busy = min(max((worked(to)-worked(from))/in.tuples, 0), 1)
		in.blocked *= (1 - in.busy) / (1 - share)
	}
	in.tuples = math.Floor(to)
	in.progress = to - in.tuples
}
