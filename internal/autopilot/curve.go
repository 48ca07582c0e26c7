package autopilot

import (
	"math"

	"gonum.org/v1/gonum/stat"
)

// A Curve is what is known of how a component's capacity grows with its size.
type Curve struct {
	History  []Resizing `json:"history"`
	Exponent float64    `json:"exponent"`
}

// A Resizing is a change of size, and the change of capacity that it brought, both as ratios.
type Resizing struct {
	Size     float64 `json:"size"`
	Capacity float64 `json:"capacity"`
}

// extendCurve adds a resizing, which multiplied a component's capacity by gain, to its capacity curve.
func (s *step) extendCurve(f *Flight, component string, gain float64) {
	const kept = 6
	if gain > 0 && !math.IsInf(gain, 0) {
		history := s.Curves[component].History
		history = append(history[max(len(history)-kept+1, 0):],
			Resizing{float64(f.Action.Parallelism[component]) / float64(f.Before[component]), gain})
		set(&s.Curves, component, Curve{history, fitExponent(history)})
	}
}

// fitExponent fits the capacity curve to a component's past resizings. Each compares two measurements seconds
// apart, so a change in the work itself, between one and the next, does not bend the curve.
func fitExponent(history []Resizing) float64 {
	if len(history) == 0 {
		return 1
	}
	// The first point is a mild belief in linear scaling, which keeps small and noisy steps from deciding.
	x, y, weights := []float64{0.15}, []float64{0.15}, []float64{1}
	for i, r := range history {
		x, y = append(x, math.Log(r.Size)), append(y, math.Log(r.Capacity))
		weights = append(weights, math.Pow(0.5, float64(len(history)-1-i)))
	}
	_, exponent := stat.LinearRegression(x, y, weights, true)
	return min(max(exponent, 0.3), 1)
}
