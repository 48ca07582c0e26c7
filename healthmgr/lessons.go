package healthmgr

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// learn takes in an action that has helped.
func (s *step) learn(f *Flight, findings []finding) {
	r := s.record(f.Record)
	delete(s.Setbacks, setbackKey{r.Action, r.Component}.String())
	for _, found := range findings {
		delete(s.Setbacks, setbackKey{r.Action, found.Component}.String())
		if _, resized := f.Action.Parallelism[found.Component]; resized && found.measured && found.Measure == MeasureCapacity {
			s.extendCurve(f, found.Component, found.value/found.Before)
		}
	}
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

// regret holds back a remedy that has not helped, and has a scale-up taken back.
func (s *step) regret(f *Flight, unmet []finding, text string) {
	r, outcome := *s.record(f.Record), NoEffect
	undo := Diagnosis{Explains: true}
	for _, found := range unmet {
		if found.gain() < 0 && math.Abs(found.value-found.Before) > 0.1*found.Before {
			outcome = Worse
		}
		if f.Action.Parallelism[found.Component] > f.Before[found.Component] && found.Predicted >= worthUndoing*found.Before {
			s.takeBack(f, found, &undo)
		}
	}
	if r.Action != Scale {
		s.setBack(r.Action, r.Component, s.v.Now)
	}
	delete(s.Avoid, f.Action.Leave) // the node was not the cause
	if s.conclude(outcome, text); undo.Name != "" {
		s.v.Diagnoses = append(s.v.Diagnoses, undo)
	}
}

// takeBack adds to undo the instances that a component has gained in vain, and those that others gained in order to
// match it. Each keeps as many as the gain that did come would call for.
func (s *step) takeBack(f *Flight, found finding, undo *Diagnosis) {
	v, name := s.v, found.Component
	const rounding = 0.97
	for _, other := range slices.Sorted(maps.Keys(f.Action.Parallelism)) {
		if other != name && !s.window.together(name, other) {
			continue
		}
		size, share := f.Action.Parallelism[other], found.value/found.Predicted
		if other != name {
			share /= v.Terms.Objectives.Utilization // it is not the one that is to be flat out
		}
		keep := max(int(math.Ceil(rounding*float64(size)*share)), f.Before[other], v.Component(other).Least)
		if earlier, ok := undo.Parallelism[other]; keep < size && (!ok || keep < earlier) {
			set(&undo.Parallelism, other, keep)
		}
	}
	delete(s.Curves, name)
	wait := s.setBack(Scale, name, v.Now)
	if undo.Name != "" {
		return
	}
	cause := "something outside the topology holds it back"
	if undo.Name, undo.Component = ExternalBottleneck, name; v.outOfCPU(v.Component(name)) {
		undo.Name, cause = ClusterFull, "it computes, and its machine has no idle CPU"
	}
	undo.Reason = fmt.Sprintf("%d instances of %s can do %s/s where %d did %s/s and %s/s was predicted, so %s; more are tried again in %v",
		f.Action.Parallelism[name], name, Number(found.value), f.Before[name], Number(found.Before), Number(found.Predicted), cause, wait)
}

// relent lets a component grow again whose undo has cost it throughput. It had met no ceiling, then, and only
// scales badly; the undo has shown how badly.
func (s *step) relent(f *Flight, c *ComponentView) {
	if r := s.record(f.Record); r.Action == Undo && r.Component == c.Name && f.Rates[c.Name] > 0 {
		key := setbackKey{Scale, c.Name}.String()
		set(&s.Setbacks, key, Setback{s.v.Now, s.Setbacks[key].Wait})
		s.extendCurve(f, c.Name, c.Throughput/f.Rates[c.Name])
	}
}
