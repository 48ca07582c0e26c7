package autopilot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

const (
	// An action has helped as soon as firstVerdict of measurements say so. That it has not takes lastVerdict,
	// or the time of several tuples if they are slow.
	firstVerdict = 3 * time.Second
	lastVerdict  = 12 * time.Second
	// giveUpAfter ends the wait for measurements that do not come.
	giveUpAfter = 10 * time.Minute
	// worthUndoing is the least predicted gain whose absence is more than noise.
	worthUndoing = 1.15
)

// judge follows the action in flight, and gives it its outcome.
func (s *step) judge() {
	f, v := s.InFlight, s.v
	if f == nil {
		return
	}
	change, finished := v.Observation.Change, v.Observation.State == healthmgr.Finished
	switch {
	case !f.Done.IsZero():
	case change.Done:
		f.Done, s.Changed = v.Now, true
		s.record(f.Record).Measured = change.Note
		s.remember(f)
		s.window.began = time.Time{} // what was measured before does not judge it
		if finished {
			s.conclude(healthmgr.NoEffect, "the input ended before it could be measured")
		}
		return
	case change.Error != "" || finished:
		s.conclude(healthmgr.Failed, cmp.Or(change.Error, "the input ended first"))
		s.backOff(f, change.NoRoom)
		return
	default:
		return
	}
	switch {
	case len(v.Components) > 0 && s.superseded(f.Action.Parallelism):
		s.conclude(healthmgr.NoEffect, "another change came before it could be measured")
	case len(v.Components) > 0:
		s.weigh(f, finished)
	case finished:
		s.conclude(healthmgr.NoEffect, "the input ended before it could be measured")
	case v.Now.Sub(f.Done) > giveUpAfter:
		s.conclude(healthmgr.NoEffect, "it could not be measured")
	}
}

// remember notes a scale-down, or the reversal of one.
func (s *step) remember(f *Flight) {
	now, reversed := s.v.Now, false
	for component, size := range f.Action.Parallelism {
		if size < f.Before[component] && s.record(f.Record).Action != healthmgr.Undo {
			set(&s.Shrunk, component, now)
		} else if at, shrunk := s.Shrunk[component]; shrunk {
			reversed = reversed || now.Sub(at) < max(s.v.HoldPeriod, longestHold)
			delete(s.Shrunk, component)
		}
	}
	if reversed {
		if now.Sub(s.Reversed) >= reversalMemory {
			s.Reversals = 0
		}
		s.Reversed, s.Reversals = now, min(s.Reversals+1, 10)
		s.v.HoldPeriod = s.holdPeriod(s.v)
	}
}

// superseded reports whether any component no longer has the size that it was given.
func (s *step) superseded(sizes map[string]int) bool {
	for name, size := range sizes {
		if c := s.v.Component(name); c == nil || len(c.Instances) != size {
			return true
		}
	}
	return false
}

// A finding is how one expectation has turned out so far.
type finding struct {
	healthmgr.Expectation
	value    float64
	measured bool
}

func (f finding) gain() float64 { return (f.value - f.Before) / (f.Predicted - f.Before) }
func (f finding) met() bool     { return !f.measured || f.gain() >= 0.5 }

func (f finding) String() string {
	switch {
	case f.Measure == healthmgr.MeasureCrowding:
		return fmt.Sprintf("the fullest container needs %.0f%% of its reservation", 100*f.value)
	case f.Measure == healthmgr.MeasureProgress && f.value > 0:
		return f.Component + " is finishing tuples again"
	case f.Measure == healthmgr.MeasureProgress:
		return f.Component + " is still stuck"
	case !f.measured:
		return f.Component + " has had too little input to tell"
	}
	return fmt.Sprintf("%s can do %s/s, after %s/s", f.Component, healthmgr.Number(f.value), healthmgr.Number(f.Before))
}

func find(v *healthmgr.View, e healthmgr.Expectation) finding {
	f := finding{Expectation: e, measured: true}
	c := v.Component(e.Component)
	switch {
	case e.Measure == healthmgr.MeasureCrowding:
		for _, container := range v.Containers {
			f.value = max(f.value, container.Crowding())
		}
	case c == nil:
		f.measured = false
	case e.Measure == healthmgr.MeasureProgress:
		if (c.Measured || c.Busiest < 0.5) && !slices.ContainsFunc(c.Instances, func(in healthmgr.InstanceView) bool { return c.Suspect(in) }) {
			f.value = 1
		}
	case e.Measure == healthmgr.MeasureThroughput:
		f.value, f.measured = c.Throughput, c.Measured
	default:
		f.value, f.measured = c.Capacity, c.Measured
	}
	return f
}

// weigh judges an action that has taken effect, if it is time to.
func (s *step) weigh(f *Flight, finished bool) {
	v := s.v
	var (
		findings  []finding
		texts     []string
		tupleTime float64
		measured  = true
		unmet     []finding
	)
	for _, e := range f.Action.Expect {
		found := find(v, e)
		findings, measured = append(findings, found), measured && found.measured
		if !found.met() {
			unmet = append(unmet, found)
		}
		if c := v.Component(e.Component); c != nil {
			tupleTime = max(tupleTime, float64(len(c.Instances))/c.Capacity)
		}
	}
	// A slow host explains why a scale-up falls short, so that is neither waited for nor held against it.
	slowed := func(f finding) bool { return v.Has("time_skew", f.Component) }
	excused := s.record(f.Record).Action == healthmgr.Scale && slices.ContainsFunc(unmet, slowed)
	wait := lastVerdict + time.Duration(4*tupleTime*float64(time.Second))
	if len(findings) > 0 && measured && (len(unmet) == 0 || excused) {
		wait = firstVerdict + time.Duration(2*tupleTime*float64(time.Second))
	}
	if v.Measuring < wait && !finished {
		return
	}
	for _, found := range findings {
		texts = append(texts, found.String())
	}
	switch text := strings.Join(texts, "; "); {
	case len(findings) == 0:
		s.weighCalm(f)
	case !slices.ContainsFunc(findings, func(f finding) bool { return f.measured }):
		s.conclude(healthmgr.NoEffect, text)
	case len(unmet) == 0:
		s.learn(f, findings)
		s.conclude(healthmgr.Helped, text)
	case excused:
		s.conclude(healthmgr.NoEffect, text+"; a slow host holds it back")
	default:
		s.regret(f, unmet, text)
	}
}

// weighCalm judges an action that was to save resources, and to do no harm.
func (s *step) weighCalm(f *Flight) {
	v, texts, outcome := s.v, []string(nil), healthmgr.Helped
	for _, name := range slices.Sorted(maps.Keys(f.Action.Parallelism)) {
		c := v.Component(name)
		text, needed := fmt.Sprintf("%s is %.0f%% busy", name, 100*c.Busy), c.Offered
		if before, behind := f.Rates[name]; behind {
			text, needed = fmt.Sprintf("%s does %s/s, after %s/s", name, healthmgr.Number(c.Rate), healthmgr.Number(before)), min(0.85*before, c.Offered)
		}
		if texts = append(texts, text); c.Throughput < needed {
			outcome = healthmgr.Worse
			s.relent(f, c)
		}
	}
	texts = append(texts, fmt.Sprintf("the lag is %s s", healthmgr.Number(v.Lag)))
	if freed := f.Containers - len(v.Containers); freed > 0 {
		texts = append(texts, fmt.Sprintf("%d of %d containers freed", freed, f.Containers))
	}
	s.conclude(outcome, strings.Join(texts, "; "))
}

// conclude gives the action in flight its outcome.
func (s *step) conclude(outcome healthmgr.Outcome, measured string) {
	r := s.record(s.InFlight.Record)
	if r.Measured != "" {
		measured += "; " + r.Measured
	}
	r.Outcome, r.Measured = outcome, measured
	s.Records, s.InFlight, s.Changed = append(s.Records, *r), nil, true
}
