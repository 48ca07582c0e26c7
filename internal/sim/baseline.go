package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/policy"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/sim/scenario"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// Baselines names the models of other autoscalers. None of those can drive this engine, so each is a model of the
// rule that it documents, with its default settings.
func Baselines() []string { return []string{"flink", "hpa", "heron", "static"} }

// A rule sizes one component as another autoscaler would.
type rule interface {
	// size is called for each second that has metrics. It returns the size that it wants, and why if that is new.
	size(second int, r reading) (n int, reason string)
	// changed is called at the first such second after each change of the topology.
	changed(second int)
}

// A reading is what a model measures of a component in one second.
type reading struct {
	n                int
	rate, busy       float64 // summed over the instances
	offered, backlog float64 // carried through the graph
	backpressure     bool    // it causes some
}

// A model applies a rule to each component, within the policy's limits and the cluster's room.
type model struct {
	name       string
	rules      []rule
	terms      termsCache
	start      time.Time
	generation int
	readings   []reading
	taken      []float64   // by component: all its tuples so far
	sent       [][]float64 // the same for each of its inputs
	inFlight   *healthmgr.Record
	decisions  int
}

// newModel also returns the scenario that the model runs, since a static topology starts at another size.
func newModel(name string, s *scenario.Scenario, p *policyfile.Policy, seed uint64) (*model, *scenario.Scenario, error) {
	if !slices.Contains(Baselines(), name) {
		return nil, nil, fmt.Errorf("unknown baseline %q%s", name, yamlfile.Suggest(name, Baselines()))
	}
	n := len(s.Components)
	m := &model{
		name: name, terms: termsCache{policy: p, renewAt: s.Start}, start: s.Start,
		readings: make([]reading, n), taken: make([]float64, n),
	}
	for _, c := range s.Components {
		m.sent = append(m.sent, make([]float64, len(c.From)))
		switch name {
		case "flink":
			m.rules = append(m.rules, new(flinkRule))
		case "hpa":
			m.rules = append(m.rules, new(hpaRule))
		case "heron":
			m.rules = append(m.rules, new(heronRule))
		}
	}
	if name == "static" {
		s = sizedForPeak(s, p, seed)
	}
	return m, s, nil
}

func (m *model) replace() error { return nil }

func (m *model) step(o *healthmgr.Observation, now time.Time) ([]healthmgr.Record, *healthmgr.Action) {
	if r := m.inFlight; r != nil {
		if !o.Change.Done && o.Change.Error == "" {
			return nil, nil
		}
		if m.inFlight, r.Outcome, r.Measured = nil, scenario.Applied, o.Change.Error; !o.Change.Done {
			r.Outcome = healthmgr.Failed
		}
		return []healthmgr.Record{*r}, nil
	}
	if o.State != healthmgr.Running || o.Components[0].Instances[0].Missing {
		return nil, nil
	}
	m.read(o)
	r := m.decide(o, now)
	if r == nil {
		return nil, nil
	}
	m.decisions++
	r.ID, m.inFlight = m.decisions, r
	return []healthmgr.Record{*r}, &healthmgr.Action{Parallelism: r.Parallelism, Consolidate: true}
}

func (m *model) read(o *healthmgr.Observation) {
	for i := range o.Components {
		c := &o.Components[i]
		r, flatOut := reading{n: len(c.Instances)}, false
		for _, in := range c.Instances {
			r.rate, r.busy, flatOut = r.rate+in.Rate, r.busy+in.Busy, flatOut || in.Busy > 0.95
		}
		if m.taken[i] += r.rate; c.Backlog != nil {
			r.offered, r.backlog = c.Backlog.Arriving, c.Backlog.Tuples
		} else if c.IsSpout() {
			r.offered = r.rate
		}
		for e, input := range c.Inputs {
			m.sent[i][e] += input.Rate
			ratio, from := m.sent[i][e]/max(m.taken[input.From], 1), m.readings[input.From]
			r.offered, r.backlog = r.offered+ratio*from.offered, r.backlog+ratio*from.backlog
			r.backpressure = r.backpressure || flatOut && o.Components[input.From].Instances[0].Blocked > 0
		}
		m.readings[i] = r
	}
}

// decide returns the record of a change, or nil.
func (m *model) decide(o *healthmgr.Observation, now time.Time) (record *healthmgr.Record) {
	second, limits := seconds(now.Sub(m.start)), m.terms.at(now).Limits
	containers := len(o.Containers)
	for _, node := range o.Cluster.Nodes {
		containers += max(node.Room, 0)
	}
	room := min(containers, cmp.Or(limits.Containers.Max, containers)) * o.Cluster.InstancesPerContainer
	for _, r := range m.readings {
		room -= r.n
	}
	for i, rule := range m.rules {
		if o.Generation != m.generation {
			rule.changed(second)
		}
		c, had := &o.Components[i], m.readings[i].n
		n, reason := rule.size(second, m.readings[i])
		if n = min(within(n, limits.Components[c.Name].Range), c.MaxParallelism, had+max(room, 0)); n == had || reason == "" {
			continue
		}
		if record == nil {
			record = &healthmgr.Record{
				Time: now, Diagnosis: healthmgr.UnderProvisioned, Action: healthmgr.Scale, Outcome: healthmgr.Pending,
				Component: c.Name, Reason: c.Name + " " + reason, By: "the " + m.name + " model", Parallelism: map[string]int{},
			}
			if n < had {
				record.Diagnosis = healthmgr.OverProvisioned
			}
		}
		record.Parallelism[c.Name], room = n, room-(n-had)
	}
	m.generation = o.Generation
	return record
}

func within(n int, limits policy.Range) int {
	return min(max(n, limits.Min, 1), cmp.Or(limits.Max, math.MaxInt))
}

// sizedForPeak gives each component, from the start, what its busiest second needs.
// If the cluster is too small for that, the largest components give way.
func sizedForPeak(s *scenario.Scenario, p *policyfile.Policy, seed uint64) *scenario.Scenario {
	sizes, workload := make([]int, len(s.Components)), scenario.NewWorkload(s, seed)
	for second := range s.Seconds() {
		state := workload.At(second)
		for i, load := range state.Load {
			sizes[i] = max(sizes[i], int(min(state.Settings[i].Capacity.Needed(load), keyGroups)))
		}
	}
	containers := s.Cluster.Nodes * s.Cluster.ContainersPerNode
	room := max(min(containers, cmp.Or(p.Limits.Containers.Max, containers))*s.Cluster.InstancesPerContainer, len(sizes))
	for i, c := range s.Components {
		if sizes[i] = within(sizes[i], p.Limits.Components[c.Name].Range); c.IsSource() {
			sizes[i] = min(sizes[i], c.Splits)
		}
		room -= sizes[i]
	}
	for ; room < 0; room++ {
		sizes[slices.Index(sizes, slices.Max(sizes))]--
	}
	sized := *s
	sized.Components = slices.Clone(s.Components)
	for i, n := range sizes {
		sized.Components[i].Parallelism = n
	}
	return &sized
}
