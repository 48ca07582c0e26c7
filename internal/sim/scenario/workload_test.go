package scenario

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
)

func TestEventsOverlapAndEnd(t *testing.T) {
	w := NewWorkload(mustParse(t, minimal+`  sink: {from: [work, events]}
events:
  - {at: 2m, for: 1m, set: {events: {rate: 0}}}
  - {at: 1m, for: 4m, set: {events: {rate: 2000}, work: {fanout: 3}}}
  - {at: 4m, for: 10s, metrics: missing}
  - {at: 6m, cluster: {nodes: 2}}`), 1)
	for second, want := range map[int]float64{59: 2000, 60: 8000, 120: 0, 179: 0, 180: 8000, 300: 2000} {
		if got := w.At(second).Load[2]; got != want {
			t.Errorf("sink's load in second %d is %g, want %g", second, got, want)
		}
	}
	if !w.At(249).MetricsMissing || w.At(250).MetricsMissing || w.At(360).Nodes != 2 || w.At(359).Nodes != 8 {
		t.Error("the metrics or the cluster change at the wrong time")
	}
}

func TestNoiseIsEvenIndependentAndSeeded(t *testing.T) {
	s := mustParse(t, "duration: 3h\ntopology: {a: {rate: 100, noise: 30%}, b: {rate: 100, noise: 30%}}")
	loads := func(seed uint64, component int) (loads []float64) {
		w := NewWorkload(s, seed)
		for second := range s.Seconds() {
			loads = append(loads, w.At(second).Load[component])
		}
		return loads
	}
	a := loads(1, 0)
	if mean, deviation := stat.MeanStdDev(a, nil); math.Abs(mean-100) > 1 || math.Abs(deviation-30/math.Sqrt(3)) > 1 ||
		slices.Min(a) < 70 || slices.Max(a) > 130 || !slices.Equal(a, loads(1, 0)) {
		t.Errorf("the load is %g ± %g, from %g to %g", mean, deviation, slices.Min(a), slices.Max(a))
	}
	for what, other := range map[string][]float64{"next second": append(a[1:], 100), "next seed": loads(2, 0), "other source": loads(1, 1)} {
		if r := stat.Correlation(a, other, nil); math.Abs(r) > 0.05 {
			t.Errorf("the correlation with the %s is %g", what, r)
		}
	}
}

func TestCapacityTableIsReadLinearlyBothWays(t *testing.T) {
	c := Capacity{Table: []Point{{2, 2000}, {6, 4000}}}
	for n, total := range map[int]float64{1: 1000, 2: 2000, 3: 2500, 6: 4000} {
		if c.Total(n) != total || c.Needed(total) != float64(n) || c.Needed(total-1) != float64(n) {
			t.Errorf("%d instances do %g, and %g needs %g", n, c.Total(n), total, c.Needed(total))
		}
	}
	if c.Total(9) != 4000 || c.Needed(5000) != 6 || c.Needed(0) != 1 || (Capacity{}).Needed(5) != 1 {
		t.Error("it is wrong beyond its ends")
	}
}
