package autopilot

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/egret-stream/egret/healthmgr"
)

// A ring holds the last minute of a figure, a sample a second.
type ring struct {
	samples [60]float64
	n       int
	steps   uint64 // a bit for each second at which the figure began to jump, the latest lowest
}

func (r *ring) add(x float64) {
	if r.steps = r.steps << 1 & (1<<len(r.samples) - 1); r.n > 0 && r.steps&0b110 == 0 && differ(x, r.back(0)) {
		r.steps |= 1
	}
	r.samples[r.n%len(r.samples)], r.n = x, r.n+1
}

func (r *ring) len() int { return min(r.n, len(r.samples)) }

// back gives the sample from so many seconds ago.
func (r *ring) back(age int) float64 { return r.samples[(r.n-1-age)%len(r.samples)] }

// level is the rate to plan for. It is the mean of the last 10 s, or of as long as it takes a slow source to bring
// 30 tuples. It does not reach back across a step, so a single decision can meet the new level. Input that comes in
// bursts, which are steps one after another, counts at its mean over a minute.
func (r *ring) level() float64 {
	const span, enough, bursty = 10, 30, 3
	from, n := 0, r.len()
	if bits.OnesCount64(r.steps) < bursty {
		if n > 1 && differ(r.back(0), r.back(1)) {
			from = 1 // one second is no level yet
		}
		sum := r.back(from)
		for n = from + 1; n < r.len() && (n < span || sum < enough); n++ {
			if differ(r.back(n), sum/float64(n-from)) {
				n = max(n-1, min(n, from+2)) // the second of the step itself has some of each level
				break
			}
			sum += r.back(n)
		}
	}
	sum := 0.0
	for age := from; age < n; age++ {
		sum += r.back(age)
	}
	return sum / float64(max(n-from, 1))
}

// differ reports whether two counts are further apart than noise, or the chance of small numbers, would put them.
func differ(a, b float64) bool { return math.Abs(a-b) > 0.5*max(a, b)+2*math.Sqrt(min(a, b))+2 }

// slope is the trend of the last 10 s, a second.
func (r *ring) slope() float64 {
	const span = 10
	if r.len() < span/2 || r.back(0) == 0 {
		return 0
	}
	var times, values [span]float64
	n := min(r.len(), span)
	for age := range n {
		times[age], values[age] = -float64(age), r.back(age)
	}
	_, slope := stat.LinearRegression(times[:n], values[:n], nil, false)
	return slope
}

func (w *window) takeLoad(o *healthmgr.Observation) {
	backlog := 0.0
	for i := range o.Components {
		c, cw := &o.Components[i], &w.components[i]
		if len(cw.edges) != len(c.Inputs) {
			cw.edges = make([]edge, len(c.Inputs))
		}
		for e, input := range c.Inputs {
			cw.edges[e].take(totalRate(&o.Components[input.From]), input.Rate)
		}
		if c.Backlog != nil {
			cw.arrivals.add(c.Backlog.Arriving)
			backlog += c.Backlog.Tuples
		} else if c.IsSpout() {
			cw.arrivals.add(totalRate(c))
		}
	}
	w.backlogs.add(backlog)
}

func totalRate(c *healthmgr.Component) (sum float64) {
	for i := range c.Instances {
		sum += c.Instances[i].Rate
	}
	return sum
}

// showLoad carries each spout's input through the graph.
func (w *window) showLoad(v *healthmgr.View) {
	v.Growing = w.backlogs.slope() > 0
	for i := range v.Components {
		c, cw := &v.Components[i], &w.components[i]
		if len(cw.weights) != len(v.Components) {
			cw.weights = make([]float64, len(v.Components))
		}
		clear(cw.weights)
		switch b := c.Component.Backlog; {
		case b != nil:
			cw.weights[i], c.Offered, c.Backlog = 1, cw.arrivals.level(), b.Tuples
			c.Lag, c.Behind = b.Lag, b.Lag > v.Terms.Objectives.MaxLag.Seconds()/10
		case c.IsSpout() && c.Busy+c.Blocked > 0.9:
			c.Behind = true
			// How much is on offer cannot be known, so it is taken to be what calls for twice the capacity.
			cw.weights[i], c.Offered = 1, cw.arrivals.level()*max(2*v.Terms.Objectives.Utilization, 1.25)
		case c.IsSpout():
			cw.weights[i], c.Offered = 1, cw.arrivals.level()
		}
		for e, input := range c.Inputs {
			ratio, from := cw.edges[e].ratio(), &v.Components[input.From]
			c.Offered, c.Backlog = c.Offered+ratio*from.Offered, c.Backlog+ratio*from.Backlog
			c.Burst += ratio*from.Burst + cw.edges[e].burst()
			c.Lag, c.Behind = max(c.Lag, from.Lag), c.Behind || from.Behind
			for s, weight := range w.components[input.From].weights {
				cw.weights[s] += ratio * weight
			}
		}
	}
	for i := range v.Components {
		if taker := &v.Components[i]; taker.Burst > 10*taker.Offered {
			for j := range v.Components {
				if c := &v.Components[j]; c.Burst == 0 && w.together(c.Name, taker.Name) {
					c.Waiting = max(c.Waiting, taker.Offered/max(taker.Throughput, forBurst(v, taker), 2*taker.Offered))
				}
			}
		}
	}
}

// together reports whether some spout feeds both of two components, so that one can hold the other's input back.
func (w *window) together(a, b string) bool {
	weights := func(name string) []float64 {
		return w.components[slices.IndexFunc(w.components, func(c componentWindow) bool { return c.name == name })].weights
	}
	for s, weight := range weights(a) {
		if weight > 0 && weights(b)[s] > 0 {
			return true
		}
	}
	return false
}
