package scenario

import (
	"math/rand/v2"
	"time"
)

// A State is what a scenario asks for during one second. Its slices are in the order of Scenario.Components.
type State struct {
	Second   int
	Settings []Settings // with the events applied
	// Load is the tuples a second that a source is offered, noise included, and that a bolt would get if all kept up.
	Load           []float64
	Nodes          int
	MetricsMissing bool
	// Phase changes whenever an event begins or ends, and so whenever Settings may have.
	Phase int
}

// A Workload gives the state of a scenario at any second. The state depends on nothing but the scenario, the seed
// and the second, so separate processes agree on it. A Workload is not safe for concurrent use.
type Workload struct {
	scenario    *Scenario
	seed        uint64
	inputs      [][]int
	state       State
	from, until time.Duration // the phase that the state is of
}

// NewWorkload starts a workload whose noise comes from the seed.
func NewWorkload(s *Scenario, seed uint64) *Workload {
	n := len(s.Components)
	w := &Workload{scenario: s, seed: seed, inputs: make([][]int, n)}
	w.state = State{Settings: make([]Settings, n), Load: make([]float64, n)}
	for i, c := range s.Components {
		for _, from := range c.From {
			w.inputs[i] = append(w.inputs[i], s.Index(from))
		}
	}
	return w
}

// At gives the state during a second, counted from 0. It is valid until the next call.
func (w *Workload) At(second int) *State {
	at, state := time.Duration(second)*time.Second, &w.state
	if state.Second = second; at < w.from || at >= w.until {
		w.enterPhase(at)
	}
	for i := range state.Settings {
		s := &state.Settings[i]
		load := s.MeanRate(at)
		if s.Noise > 0 {
			load *= 1 + s.Noise*w.noise(i, second)
		}
		for _, from := range w.inputs[i] {
			load += state.Load[from] * state.Settings[from].Fanout
		}
		state.Load[i] = load
	}
	return state
}

// MeanRate is what a source is offered at a time, without the noise.
func (s *Settings) MeanRate(at time.Duration) float64 {
	if s.Trace != nil {
		return s.Trace.At(at)
	}
	return s.Rate
}

// noise is even from -1 to 1.
func (w *Workload) noise(component, second int) float64 {
	const odd = 0x9e3779b97f4a7c15 // spreads neighbouring seeds over the generator's state
	var source rand.PCG
	source.Seed((w.seed*mostComponents+uint64(component))*odd, uint64(second)*odd)
	source.Uint64()
	return float64(source.Uint64()>>11)/(1<<52) - 1
}

// enterPhase applies the events that are in force, of which the one that began last has the last word.
func (w *Workload) enterPhase(at time.Duration) {
	s, state := w.scenario, &w.state
	for i, c := range s.Components {
		state.Settings[i] = c.Settings
	}
	state.Nodes, state.MetricsMissing, state.Phase = s.Cluster.Nodes, false, 0
	w.from, w.until = 0, 2*longest
	for _, e := range s.Events {
		for _, edge := range []time.Duration{e.At, e.At + e.For} {
			if edge <= at {
				w.from, state.Phase = max(w.from, edge), state.Phase+1
			} else {
				w.until = min(w.until, edge)
			}
		}
		if !e.Active(at) {
			continue
		}
		for name, patch := range e.Set {
			patch.apply(&state.Settings[s.Index(name)])
		}
		if e.Cluster != nil {
			state.Nodes = e.Cluster.Nodes
		}
		state.MetricsMissing = state.MetricsMissing || e.Metrics != ""
	}
}
