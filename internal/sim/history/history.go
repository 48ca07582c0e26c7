// Package history owns the turning of a real topology's metrics into a scenario.
package history

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// ErrTooShort says that there are not yet metrics enough to take a rate from.
var ErrTooShort = errors.New("there are too few metrics")

// A Topology is what the plans say, which the metrics do not.
type Topology struct {
	Name                  string
	Logical               *plan.Logical
	Splits                map[string]int // by spout
	InstancesPerContainer int
}

// A Source keeps metrics.
type Source struct {
	// Query evaluates PromQL at each step of a period that ends now.
	Query func(ctx context.Context, query string, period, step time.Duration) ([]Series, error)
	// Window is the shortest time over which the source has samples enough for a rate.
	Window time.Duration
}

// A Series is one result of a query.
type Series struct {
	Labels map[string]string
	Times  []time.Time
	Values []float64
}

// A Recording is a topology's measured load and capacities.
type Recording struct {
	Topology
	start      time.Time
	step       time.Duration
	steps      int
	components []component
}

type component struct {
	plan.Component
	parallelism int     // at the start
	capacity    float64 // of one instance; 0 if it took no time
	fanout      float64
	uneven      bool // its readers get different numbers of tuples

	load       []float64 // of a spout, at each step
	lag        float64   // seconds, at the start
	reportsLag bool
}

// A table has a figure's value at each step, and NaN where it has none.
type table map[key][]float64

type key struct{ component, stream string }

// Record measures a topology over a period that ends now, or over as much of it as the source has metrics for.
func Record(ctx context.Context, t Topology, source Source, period time.Duration) (*Recording, error) {
	const leastStep, mostSteps = 5 * time.Second, 2016 // a week, in steps of 5 minutes
	step := max((period/mostSteps + leastStep - 1).Truncate(leastStep), leastStep)
	m := measurements{step: step, steps: int(period/step) + 1, window: int((source.Window + step - 1) / step)}
	if m.steps <= m.window+1 {
		return nil, fmt.Errorf("%w: a rate needs %s of them", ErrTooShort, scenario.Clock(time.Duration(m.window+1)*step))
	}
	if err := m.query(ctx, t.Name, source); err != nil {
		return nil, err
	}
	// Rates are too low until their window lies within the topology's life.
	first, last := m.covered(t.Logical)
	if first += m.window; first >= last {
		return nil, fmt.Errorf("%w with the label topology=%q in the last %s", ErrTooShort, t.Name, scenario.Clock(period))
	}
	// A rate describes the middle of its window.
	r := &Recording{Topology: t, step: step, steps: last - first + 1}
	r.start = m.began.Add(time.Duration(2*first-m.window) * step / 2).Truncate(time.Second)
	for _, c := range t.Logical.Components {
		r.components = append(r.components, m.describe(t.Logical, c, first, last+1))
	}
	return r, nil
}

type measurements struct {
	began  time.Time
	step   time.Duration
	steps  int
	window int // steps

	instances, in, out, busy, backlog, lag table
}

func (m *measurements) query(ctx context.Context, topology string, source Source) error {
	period := time.Duration(m.steps-1) * m.step
	of := fmt.Sprintf("{topology=%q}", topology)
	rate := func(by, metric string) string {
		return fmt.Sprintf("sum by (%s) (rate(%s%s[%.0fs]))", by, metric, of, float64(m.window)*m.step.Seconds())
	}
	for _, q := range []struct {
		into *table
		text string
	}{
		{&m.instances, "count by (component) (count by (component, task) (egret_tuples_in_total" + of + "))"},
		{&m.in, rate("component", "egret_tuples_in_total")},
		{&m.out, rate("component, stream", "egret_tuples_out_total")},
		{&m.busy, rate("component", "egret_busy_seconds_total")},
		{&m.backlog, "sum by (component) (max by (component, task) (egret_source_backlog_tuples" + of + "))"},
		{&m.lag, "max by (component) (egret_source_lag_seconds" + of + ")"},
	} {
		began := time.Now().Add(-period)
		found, err := source.Query(ctx, q.text, period, m.step)
		if err != nil {
			return err
		}
		if *q.into = m.tabulate(found, began); m.began.IsZero() {
			m.began = began
		}
	}
	return nil
}

func (m *measurements) tabulate(found []Series, began time.Time) table {
	t := table{}
	for _, s := range found {
		values := slices.Repeat([]float64{math.NaN()}, m.steps)
		for i, at := range s.Times {
			step := int(math.Round(float64(at.Sub(began)) / float64(m.step)))
			if step >= 0 && step < m.steps && !math.IsInf(s.Values[i], 0) {
				values[step] = s.Values[i]
			}
		}
		t[key{s.Labels["component"], s.Labels["stream"]}] = values
	}
	return t
}

func (t table) at(k key, step int) float64 {
	if values, ok := t[k]; ok {
		return values[step]
	}
	return math.NaN()
}

// covered gives the first and the last step at which every component has metrics.
func (m *measurements) covered(l *plan.Logical) (first, last int) {
	first = m.steps
	for step := range m.steps {
		if !slices.ContainsFunc(l.Components, func(c plan.Component) bool { return !(m.instances.at(key{c.Name, ""}, step) > 0) }) {
			first, last = min(first, step), step
		}
	}
	return first, last
}

// ratio divides the sum of one figure by that of another, over the steps at which both are known.
func ratio(above, below []float64, from, until int) float64 {
	var a, b float64
	for step := from; step < until && above != nil && below != nil; step++ {
		if !math.IsNaN(above[step] + below[step]) {
			a, b = a+above[step], b+below[step]
		}
	}
	if b == 0 {
		return 0
	}
	return a / b
}

func (m *measurements) describe(l *plan.Logical, lc plan.Component, from, until int) component {
	self := key{lc.Name, ""}
	c := component{Component: lc, parallelism: lc.Parallelism, capacity: ratio(m.in[self], m.busy[self], from, until)}
	if n := m.instances.at(self, from-m.window/2); n > 0 {
		c.parallelism = int(n)
	}
	var fanouts []float64 // by reader
	for _, reader := range l.Downstream(l.Index(lc.Name)) {
		fanout := 0.0
		for _, in := range l.Components[reader].Inputs {
			if in.From == lc.Name {
				fanout += ratio(m.out[key{lc.Name, in.Stream}], m.in[self], from, until)
			}
		}
		fanouts = append(fanouts, fanout)
	}
	if c.fanout = 1; len(fanouts) > 0 {
		c.fanout = slices.Max(fanouts)
		c.uneven = slices.Min(fanouts) < 0.95*c.fanout
	}
	if lc.IsSpout() {
		c.load, c.reportsLag = m.offered(self, from, until), m.backlog[self] != nil
		if lag := m.lag.at(self, from-m.window/2); lag > 0 {
			c.lag = lag
		}
	}
	return c
}

// offered is what a spout has read, and what its backlog has grown by. Across a gap it is what it was before.
func (m *measurements) offered(spout key, from, until int) (load []float64) {
	last := 0.0
	for step := from; step < until; step++ {
		read, growth := m.in.at(spout, step), 0.0
		if m.backlog[spout] != nil {
			growth = (m.backlog[spout][step] - m.backlog[spout][step-m.window]) / (float64(m.window) * m.step.Seconds())
		}
		if !math.IsNaN(read + growth) {
			last = max(read+growth, 0)
		} else if len(load) == 0 && read > 0 {
			last = read
		}
		load = append(load, last)
	}
	return load
}
