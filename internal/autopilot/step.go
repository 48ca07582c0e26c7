// Package autopilot runs the stages of package healthmgr, judges their actions, and remembers what came of them.
//
// The core is [Step], a pure function with no clock, goroutine or I/O. A [Loop] feeds it in a topology's master, and
// the simulator feeds the very same function.
package autopilot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/policy"
)

// A Decision is the result of a step.
type Decision struct {
	// Action is to be carried out, once the memory has been stored. Its id is that of Memory.InFlight's record.
	Action *healthmgr.Action
	// Records are those that are new, or have just got their outcome. Ended are holds whose cause has gone.
	Records, Ended []healthmgr.Record
	// Changed says that the part of the memory that is stored has changed.
	Changed bool
	// Waiting says why nothing, or nothing more, is being done.
	Waiting []string
}

// Step looks at a topology, and decides what to do. It is to be called once a second. It takes over the memory that
// it is given, and returns the one to give it next; it keeps no hold on the observation.
func Step(s healthmgr.Stages, terms policy.Terms, memory Memory, o *healthmgr.Observation, now time.Time) (Memory, Decision) {
	if memory.window == nil {
		memory.window = &window{onsets: map[healthmgr.Symptom]onset{}}
	}
	w := memory.window
	w.view = healthmgr.View{Now: now, Terms: terms, Observation: o, Symptoms: w.view.Symptoms[:0], Diagnoses: w.view.Diagnoses[:0]}
	st := step{Stages: s, Memory: &memory, v: &w.view}
	memory.restrain(st.v)
	if w.take(st.v); len(st.v.Components) > 0 {
		memory.size(st.v)
	}
	st.detect()
	if st.judge(); len(st.Records) > 0 && len(st.v.Components) > 0 {
		memory.size(st.v) // by what the outcome has taught
	}
	if st.diagnose(); st.mayDecide() {
		st.resolve()
	} else if terms.Mode != policy.Off && o.State != healthmgr.Finished {
		st.keepWatch()
	}
	st.endHolds()
	return memory, st.Decision
}

type step struct {
	healthmgr.Stages
	*Memory
	Decision
	v *healthmgr.View
}

func (s *step) wait(format string, args ...any) {
	s.Waiting = append(s.Waiting, fmt.Sprintf(format, args...))
}

func (s *step) detect() {
	v, w := s.v, s.window
	w.step++
	var name string
	raise := func(symptom healthmgr.Symptom) {
		symptom.Name = name
		key := healthmgr.Symptom{Name: name, Component: symptom.Component, Container: symptom.Container}
		began, ok := w.onsets[key]
		if !ok {
			began.since = v.Now
		}
		w.onsets[key], symptom.For = onset{began.since, w.step}, v.Now.Sub(began.since)+time.Second
		v.Symptoms = append(v.Symptoms, symptom)
	}
	for _, d := range s.Detectors {
		if name = d.Name; d.Always || len(v.Components) > 0 {
			above, given := v.Terms.Thresholds[name]
			if !given {
				above = d.Above
			}
			d.Detect(v, above, raise)
		}
	}
	if len(v.Terms.Symptoms) > 0 {
		for _, name = range slices.Sorted(maps.Keys(v.Terms.Symptoms)) {
			raise(healthmgr.Symptom{Value: 1})
		}
	}
	// A moment without metrics does not end a symptom.
	if len(w.onsets) > len(v.Symptoms) && (v.Missing == 0 || v.Missing > maxGap) {
		maps.DeleteFunc(w.onsets, func(_ healthmgr.Symptom, o onset) bool { return o.step != w.step })
	}
}

func (s *step) mayDecide() bool {
	v := s.v
	if p := s.Suspension; p != nil && !p.Until.IsZero() && !v.Now.Before(p.Until) {
		s.Suspension = nil
		s.note(healthmgr.Record{Diagnosis: healthmgr.Manual, Action: "resume", Outcome: healthmgr.Noted, Reason: "the autopilot's pause has run out"})
	}
	switch p := s.Suspension; {
	case p != nil:
		s.wait("%s", p.describe(v.Now))
	case v.Terms.Mode == policy.Off:
		s.wait("the policy has turned the autopilot off")
	case v.Observation.State == healthmgr.Finished:
		s.wait("the topology has finished")
	default:
		return true
	}
	return false
}

func (p *Suspension) describe(now time.Time) string {
	text := cmp.Or(p.By, "somebody") + " has paused the autopilot"
	if !p.Until.IsZero() {
		text += fmt.Sprintf(" for another %v", p.Until.Sub(now).Round(time.Second))
	}
	if p.Reason != "" {
		text += ": " + p.Reason
	}
	return text
}

func (s *step) diagnose() {
	v := s.v
	var name string
	conclude := func(d healthmgr.Diagnosis) {
		d.Name = cmp.Or(d.Name, name)
		v.Diagnoses = append(v.Diagnoses, d)
	}
	s.recallUndo()
	for _, d := range s.Diagnosers {
		if name = d.Name; d.Always || len(v.Components) > 0 {
			d.Diagnose(v, conclude)
		}
	}
}

// resolve takes the first action that there is for a diagnosis, and records those that have none.
func (s *step) resolve() {
	for _, d := range s.v.Diagnoses {
		switch {
		case d.Wait > 0:
			s.wait("%s; if that lasts another %v, it is %s", d.Reason, max(d.Wait.Round(time.Second), time.Second), d.Name)
		case d.Hold && d.Component != "" && s.InFlight != nil && s.InFlight.Done.IsZero():
			// It is about a plan that is on its way out.
		case d.Hold:
			s.hold(d, "")
		case s.Action == nil && s.mayAct(d):
			s.remedy(d)
		}
	}
	if s.Action == nil {
		s.explainIdleness()
	}
}

// keepWatch goes on recording, while the autopilot is paused, the faults that no action of its own would mend.
func (s *step) keepWatch() {
	for _, d := range s.v.Diagnoses {
		if isFault(d) {
			s.hold(d, "")
		}
	}
}

// mayAct keeps to one change at a time. A scale-down that is being judged gives way to a scale-up. And as no marker
// gets past an instance that hangs, no change begins while one seems to, and one that has begun gives way.
func (s *step) mayAct(d healthmgr.Diagnosis) bool {
	v, f := s.v, s.InFlight
	switch {
	case v.Observation.State != healthmgr.Running || v.Now.Before(s.QuietUntil):
		return false
	case d.Name == healthmgr.Stalled:
		return f == nil || f.Action.Restart == nil
	case slices.ContainsFunc(v.Diagnoses, func(d healthmgr.Diagnosis) bool { return d.Name == healthmgr.Stalled }):
		return false
	}
	return f == nil || !f.Done.IsZero() && len(f.Action.Expect) == 0 && d.Name == healthmgr.UnderProvisioned
}

func (s *step) remedy(d healthmgr.Diagnosis) {
	refusal := ""
	for _, r := range s.Resolvers {
		if !slices.Contains(r.Diagnoses, d.Name) {
			continue
		}
		action, ok := r.Resolve(s.v, d)
		if !ok {
			continue
		}
		mode, why := s.allows(r.Action, d, action)
		if why == "" {
			s.act(r.Action, d, action, mode)
			return
		}
		refusal = cmp.Or(refusal, fmt.Sprintf("; %s would help, but %s", r.Action, why))
	}
	s.hold(d, refusal)
}

func (s *step) newRecord(d healthmgr.Diagnosis, action string, outcome healthmgr.Outcome) healthmgr.Record {
	r := healthmgr.Record{Diagnosis: d.Name, Action: action, Outcome: outcome, Reason: d.Reason, Component: d.Component}
	for _, symptom := range s.v.Symptoms[:min(len(s.v.Symptoms), 12)] {
		r.Symptoms = append(r.Symptoms, symptom.String())
	}
	return r
}

func (s *step) note(r healthmgr.Record) healthmgr.Record {
	r.Time = s.v.Now
	r = s.Note(r)
	s.Records, s.Changed = append(s.Records, r), true
	return r
}

func (s *step) act(name string, d healthmgr.Diagnosis, a healthmgr.Action, mode policy.Mode) {
	v := s.v
	if mode == policy.Advise {
		s.wait("%s; it advises %s, and changes nothing", d.Reason, name)
		s.once(d, name, a.Parallelism, func() healthmgr.Record {
			r := s.newRecord(d, name, healthmgr.Advised)
			r.Parallelism, r.Prediction = a.Parallelism, a.Prediction
			return r
		})
		return
	}
	if f := s.InFlight; f != nil && f.reversedBy(a) {
		s.conclude(healthmgr.Worse, "it had to be reversed at once")
	} else if f != nil {
		s.conclude(healthmgr.NoEffect, "another action could not wait for it to be measured")
	}
	r := s.newRecord(d, name, healthmgr.Pending)
	r.Parallelism, r.Prediction = a.Parallelism, a.Prediction
	s.InFlight = &Flight{Record: s.note(r).ID, Containers: len(v.Observation.Containers)}
	for component := range a.Parallelism {
		c := v.Component(component)
		if set(&s.InFlight.Before, component, len(c.Instances)); c.Behind {
			set(&s.InFlight.Rates, component, c.Rate)
		}
	}
	if a.Leave != "" {
		set(&s.Avoid, a.Leave, v.Now.Add(avoidFor))
	}
	maps.DeleteFunc(s.Avoid, func(node string, _ time.Time) bool { return !s.avoids(v, node) })
	a.Avoid = slices.Sorted(maps.Keys(s.Avoid))
	a.MinContainers, a.MaxContainers = v.Terms.Limits.Containers.Min, v.Terms.Limits.Containers.Max
	if v.ContainersPinned {
		a.Containers = len(v.Observation.Containers)
	}
	if a.Demand == nil {
		a.Demand = v.Demand(a.Parallelism)
	}
	s.InFlight.Action, s.Action = a, &a
	recent := slices.DeleteFunc(s.Acted[name], func(at time.Time) bool { return v.Now.Sub(at) >= time.Hour })
	set(&s.Acted, name, append(recent, v.Now))
}
