package autopilot

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

// hold records a diagnosis that leads to no change.
func (s *step) hold(d healthmgr.Diagnosis, refusal string) {
	d.Reason += refusal
	s.wait("%s: %s", d.Name, d.Reason)
	s.once(d, healthmgr.Hold, nil, func() healthmgr.Record { return s.newRecord(d, healthmgr.Hold, healthmgr.Noted) })
}

// once records a diagnosis when it begins, and not again while it lasts, unless the advice has changed much.
func (s *step) once(d healthmgr.Diagnosis, action string, sizes map[string]int, record func() healthmgr.Record) {
	key := d.Name + " " + action + " " + d.Component
	held, known := s.Holds[key]
	similar := maps.EqualFunc(held.Record.Parallelism, sizes, func(a, b int) bool { return math.Abs(float64(a-b)) < 0.5*float64(a) })
	if !known || !similar && s.v.Now.Sub(held.Record.Time) >= lookAgain {
		held.Record = s.note(record())
	}
	held.Seen = s.v.Now
	set(&s.Holds, key, held)
}

// endHolds forgets the diagnoses that have not been made for a minute. A new master, which has no measurements
// yet, makes none, so the minute begins again with its first step.
func (s *step) endHolds() {
	if len(s.Holds) == 0 {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(s.Holds)) {
		held := s.Holds[key]
		if s.window.step == 1 {
			held.Seen = s.v.Now
			s.Holds[key] = held
		} else if s.v.Now.Sub(held.Seen) >= lookAgain {
			delete(s.Holds, key)
			s.Ended, s.Changed = append(s.Ended, held.Record), true
		}
	}
}

// explainIdleness adds what the diagnoses do not say about why nothing is done.
func (s *step) explainIdleness() {
	v := s.v
	switch f := s.InFlight; {
	case f != nil && f.Done.IsZero():
		s.wait("its %s is under way", s.record(f.Record).Action)
	case f != nil:
		s.wait("it is measuring whether its %s has helped", s.record(f.Record).Action)
	case v.Observation.State == healthmgr.Recovering:
		s.wait("the topology is starting, or being restored")
	case v.Observation.State == healthmgr.Changing:
		s.wait("another change is under way")
	case v.Observation.State == healthmgr.Paused:
		s.wait("the topology is deactivated")
	case v.Now.Before(s.QuietUntil):
		s.wait("its last action failed, so it waits another %v", s.QuietUntil.Sub(v.Now).Round(time.Second))
	case len(s.Waiting) > 0:
	case v.Missing > 0:
		s.wait("some metrics have been missing for %v", v.Missing.Round(time.Second))
	case len(v.Components) == 0:
		s.wait("it is letting the topology settle before it measures")
	case v.Behind():
		s.Waiting = append(s.Waiting, "the topology is behind, and has the capacity to catch up")
	case v.Has("errors", ""):
		s.Waiting = append(s.Waiting, "the topology keeps up; nothing shrinks during a surge of errors, which may pass for spare time")
	default:
		for i := range v.Components {
			if c := &v.Components[i]; c.Need < c.Least && len(c.Instances) == c.Least {
				s.wait("%s needs %d, and a pin or the policy's min keeps it at %d", c.Name, c.Need, c.Least)
			}
		}
		s.Waiting = append(s.Waiting, "the topology keeps up, and no component could shed a fifth of its instances")
	}
}

// isFault reports whether a diagnosis is of a topology that is not doing its job, whatever its size.
func isFault(d healthmgr.Diagnosis) bool {
	return d.Name == healthmgr.NoData || d.Name == healthmgr.CrashLoop || d.Name == healthmgr.CommitStalled || d.Name == healthmgr.WatermarkStuck
}

// Missed lists the objectives that a topology does not meet, as of the last step.
func (m *Memory) Missed() []string {
	if m.window == nil {
		return nil
	}
	var missed []string
	v := &m.window.view
	if most := v.Terms.Objectives.MaxLag; m.window.lag > most.Seconds() {
		missed = append(missed, fmt.Sprintf("the lag is %s s, and max_lag is %v", healthmgr.Number(m.window.lag), most))
	}
	for _, d := range v.Diagnoses {
		if isFault(d) {
			missed = append(missed, strings.ReplaceAll(d.Name, "_", " ")+": "+d.Reason)
		}
	}
	return missed
}
