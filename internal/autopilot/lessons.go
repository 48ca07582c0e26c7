package autopilot

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

// backOff takes in an action that could not be carried out. After a first refusal for lack of room, what fits into
// the present containers may be tried at once. Otherwise the wait doubles with each failure in a row.
func (s *step) backOff(f *Flight, noRoom bool) {
	now := s.v.Now
	delete(s.Avoid, f.Action.Leave)
	if noRoom && !now.Before(s.FullUntil) {
		s.FullUntil = now.Add(lookAgain)
		return
	} else if noRoom {
		s.QuietUntil = s.FullUntil
		return
	}
	wait := lookAgain / 8
	for _, r := range slices.Backward(s.Journal) {
		if r.Outcome == healthmgr.Failed {
			wait = min(2*wait, firstSetback)
		} else if r.Action != healthmgr.Hold {
			break
		}
	}
	s.QuietUntil = now.Add(wait)
}

// learn takes in an action that has helped.
func (s *step) learn(f *Flight, findings []finding) {
	r := s.record(f.Record)
	delete(s.Setbacks, setbackKey{r.Action, r.Component}.String())
	for _, found := range findings {
		delete(s.Setbacks, setbackKey{r.Action, found.Component}.String())
		delete(s.Doubts, found.Component)
		if _, resized := f.Action.Parallelism[found.Component]; resized && found.measured && found.Measure == healthmgr.MeasureCapacity {
			s.extendCurve(f, found.Component, found.value/found.Before)
		}
	}
}

// regret holds back a remedy that has not helped, and has a scale-up taken back.
func (s *step) regret(f *Flight, unmet []finding, text string) {
	r, outcome := *s.record(f.Record), healthmgr.NoEffect
	undo := Debt{Before: f.Action.Parallelism}
	for _, found := range unmet {
		if found.gain() < 0 && math.Abs(found.value-found.Before) > 0.1*found.Before {
			outcome = healthmgr.Worse
		}
		if f.Action.Parallelism[found.Component] <= f.Before[found.Component] {
			continue
		}
		if found, plain := s.addUp(f, found); plain {
			s.takeBack(f, found, &undo)
		}
	}
	if r.Action != healthmgr.Scale {
		s.setBack(r.Action, r.Component, s.v.Now)
	}
	delete(s.Avoid, f.Action.Leave) // the node was not the cause
	if s.conclude(outcome, text); undo.Name != "" {
		s.Debt = &undo
	}
}

// addUp joins a scale-up that has not helped to those just before it that were too small to tell, and reports
// whether together they plainly fell short. If they cannot tell yet, it keeps them for the next.
func (s *step) addUp(f *Flight, found finding) (_ finding, plain bool) {
	name, now := found.Component, s.v.Now
	if d, ok := s.Doubts[name]; ok && d.To == f.Before[name] && d.Measure == found.Measure && now.Sub(d.At) < 10*time.Minute {
		found.Before, found.Predicted, f.Before[name] = d.Before, d.Predicted*found.Predicted/found.Before, d.From
	}
	if delete(s.Doubts, name); found.Predicted < worthUndoing*found.Before {
		set(&s.Doubts, name, Doubt{found.Expectation, f.Before[name], f.Action.Parallelism[name], now})
		return found, false
	}
	return found, !found.met()
}

// recallUndo makes the diagnosis that calls for an undo, until that is done or overtaken.
func (s *step) recallUndo() {
	v, debt := s.v, s.Debt
	if debt == nil || len(v.Components) == 0 {
		return
	}
	// Once it is time for the next try, the ceiling may have gone, and the instances be of use.
	if s.superseded(debt.Before) || !v.Now.Before(s.retry(healthmgr.Scale, debt.Component)) {
		s.Debt, s.Changed = nil, true
		return
	}
	v.Diagnoses = append(v.Diagnoses, healthmgr.Diagnosis{
		Name: debt.Name, Component: debt.Component, Reason: debt.Reason, Parallelism: debt.Parallelism, Explains: true,
	})
}

// takeBack adds to undo the instances that a component has gained in vain, and those that others gained in order to
// match it. Each keeps as many as the gain that did come would call for.
func (s *step) takeBack(f *Flight, found finding, undo *Debt) {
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
	wait := s.setBack(healthmgr.Scale, name, v.Now)
	if undo.Name != "" {
		return
	}
	cause := "something outside the topology holds it back"
	if undo.Name, undo.Component = healthmgr.ExternalBottleneck, name; outOfCPU(v, v.Component(name)) {
		undo.Name, cause = healthmgr.ClusterFull, "it computes, and its machine has no idle CPU"
	}
	undo.Reason = fmt.Sprintf("%d instances of %s can do %s/s where %d did %s/s and %s/s was predicted, so %s; more are tried again in %v",
		f.Action.Parallelism[name], name, healthmgr.Number(found.value), f.Before[name], healthmgr.Number(found.Before), healthmgr.Number(found.Predicted), cause, wait)
}

// relent lets a component grow again whose undo has cost it throughput. It had met no ceiling, then, and only
// scales badly; the undo has shown how badly.
func (s *step) relent(f *Flight, c *healthmgr.ComponentView) {
	if r := s.record(f.Record); r.Action == healthmgr.Undo && r.Component == c.Name && f.Rates[c.Name] > 0 {
		key := setbackKey{healthmgr.Scale, c.Name}.String()
		set(&s.Setbacks, key, Setback{s.v.Now, s.Setbacks[key].Wait})
		s.extendCurve(f, c.Name, c.Throughput/f.Rates[c.Name])
	}
}
