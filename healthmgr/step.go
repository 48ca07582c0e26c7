// Package healthmgr is the autopilot. It keeps a topology healthy and of the right size, in Dhalion's stages:
//
//	observation → detectors → symptoms → diagnosers → diagnoses → resolvers → action
//
// It then measures whether the action helped, takes back a scale-up that did not, and says why it did each.
//
// The core is [Stages.Step], a pure function with no clock, goroutine or I/O. A [Loop] feeds it in a topology's
// master, and the simulator feeds the very same function. The built-in stages are in the packages detectors,
// diagnosers and resolvers, and a topology can add its own.
package healthmgr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr/policy"
)

// A Decision is the result of a step.
type Decision struct {
	// Action is to be carried out, once the memory has been stored. Its id is that of Memory.InFlight's record.
	Action *Action
	// Records are those that are new, or have just got their outcome. Ended are holds whose cause has gone.
	Records, Ended []Record
	// Changed says that the part of the memory that is stored has changed.
	Changed bool
	// Waiting says why nothing, or nothing more, is being done.
	Waiting []string
}

// Step looks at a topology, and decides what to do. It is to be called once a second. It takes over the memory that
// it is given, and returns the one to give it next; it keeps no hold on the observation.
func (s Stages) Step(terms policy.Terms, memory Memory, o *Observation, now time.Time) (Memory, Decision) {
	if memory.window == nil {
		memory.window = &window{onsets: map[Symptom]onset{}}
	}
	w := memory.window
	w.view = View{Now: now, Terms: terms, Observation: o, Symptoms: w.view.Symptoms[:0], Diagnoses: w.view.Diagnoses[:0], memory: &memory}
	st := step{Stages: s, Memory: &memory, v: &w.view}
	if w.take(st.v); len(st.v.Components) > 0 {
		memory.size(st.v)
	}
	st.detect()
	if st.judge(); len(st.Records) > 0 && len(st.v.Components) > 0 {
		memory.size(st.v) // by what the outcome has taught
	}
	if st.diagnose(); st.mayDecide() {
		st.resolve()
	} else if terms.Mode != policy.Off && o.State != Finished {
		st.keepWatch()
	}
	st.endHolds()
	return memory, st.Decision
}

type step struct {
	Stages
	*Memory
	Decision
	v *View
}

func (s *step) wait(format string, args ...any) {
	s.Waiting = append(s.Waiting, fmt.Sprintf(format, args...))
}

func (s *step) detect() {
	v, w := s.v, s.window
	w.step++
	var name string
	raise := func(symptom Symptom) {
		symptom.Name = name
		key := Symptom{Name: name, Component: symptom.Component, Container: symptom.Container}
		began, ok := w.onsets[key]
		if !ok {
			began.since = v.Now
		}
		w.onsets[key], symptom.For = onset{began.since, w.step}, v.Now.Sub(began.since)+time.Second
		v.Symptoms = append(v.Symptoms, symptom)
	}
	for _, d := range s.Detectors {
		if name = d.Name; d.Always || len(v.Components) > 0 {
			d.Detect(v, v.Terms.Above(name, d.Above), raise)
		}
	}
	if len(v.Terms.Symptoms) > 0 {
		for _, name = range slices.Sorted(maps.Keys(v.Terms.Symptoms)) {
			raise(Symptom{Value: 1})
		}
	}
	// A moment without metrics does not end a symptom.
	if len(w.onsets) > len(v.Symptoms) && (v.Missing == 0 || v.Missing > maxGap) {
		maps.DeleteFunc(w.onsets, func(_ Symptom, o onset) bool { return o.step != w.step })
	}
}

func (s *step) mayDecide() bool {
	v := s.v
	if p := s.Suspension; p != nil && !p.Until.IsZero() && !v.Now.Before(p.Until) {
		s.Suspension = nil
		s.note(Record{Diagnosis: Manual, Action: "resume", Outcome: Noted, Reason: "the autopilot's pause has run out"})
	}
	switch p := s.Suspension; {
	case p != nil:
		s.wait("%s", p.describe(v.Now))
	case v.Terms.Mode == policy.Off:
		s.wait("the policy has turned the autopilot off")
	case v.Observation.State == Finished:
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
	conclude := func(d Diagnosis) {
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
		if d.isFault() {
			s.hold(d, "")
		}
	}
}

// mayAct keeps to one change at a time. A scale-down that is being judged gives way to a scale-up. And as no marker
// gets past an instance that hangs, no change begins while one seems to, and one that has begun gives way.
func (s *step) mayAct(d Diagnosis) bool {
	v, f := s.v, s.InFlight
	switch {
	case v.Observation.State != Running || v.Now.Before(s.QuietUntil):
		return false
	case d.Name == Stalled:
		return f == nil || f.Action.Restart == nil
	case slices.ContainsFunc(v.Diagnoses, func(d Diagnosis) bool { return d.Name == Stalled }):
		return false
	}
	return f == nil || !f.Done.IsZero() && len(f.Action.Expect) == 0 && d.Name == UnderProvisioned
}

func (s *step) remedy(d Diagnosis) {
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

// allows is permits for an action at hand. It also holds a topology's own resolvers to the limits.
func (s *step) allows(name string, d Diagnosis, a Action) (policy.Mode, string) {
	v := s.v
	if retry := v.Retry(name, d.Component); name != Scale && v.Now.Before(retry) {
		return policy.Off, fmt.Sprintf("it did not the last time, and waits another %v", retry.Sub(v.Now).Round(time.Second))
	}
	instances := 0
	for _, c := range v.Components {
		instances += cmp.Or(a.Parallelism[c.Name], len(c.Instances))
	}
	if v.ContainersPinned() && instances < len(v.Containers) {
		return policy.Off, fmt.Sprintf("the number of containers is pinned at %d, and each needs an instance", len(v.Containers))
	}
	for _, component := range slices.Sorted(maps.Keys(a.Parallelism)) {
		c, size := v.Component(component), a.Parallelism[component]
		if c == nil {
			return policy.Off, fmt.Sprintf("there are no measurements of a component %q", component)
		}
		n, direction := len(c.Instances), "scale_up"
		if size < n {
			direction = "scale_down"
		}
		if size > max(c.Most, n) || size < min(c.Least, n) {
			return policy.Off, fmt.Sprintf("%s must have %d to %d instances", component, c.Least, c.Most)
		}
		if rule, forbidden := v.Terms.Forbidden[direction]; forbidden && name != Undo {
			return policy.Off, fmt.Sprintf("the rule %s forbids it", rule)
		}
	}
	return s.permits(v, name)
}

func (s *step) newRecord(d Diagnosis, action string, outcome Outcome) Record {
	r := Record{Diagnosis: d.Name, Action: action, Outcome: outcome, Reason: d.Reason, Component: d.Component}
	for _, symptom := range s.v.Symptoms[:min(len(s.v.Symptoms), 12)] {
		r.Symptoms = append(r.Symptoms, symptom.String())
	}
	return r
}

func (s *step) note(r Record) Record {
	r.Time = s.v.Now
	r = s.Note(r)
	s.Records, s.Changed = append(s.Records, r), true
	return r
}

func (s *step) act(name string, d Diagnosis, a Action, mode policy.Mode) {
	v := s.v
	if mode == policy.Advise {
		s.wait("%s; it advises %s, and changes nothing", d.Reason, name)
		s.once(d, name, a.Parallelism, func() Record {
			r := s.newRecord(d, name, Advised)
			r.Parallelism, r.Prediction = a.Parallelism, a.Prediction
			return r
		})
		return
	}
	if f := s.InFlight; f != nil && f.reversedBy(a) {
		s.conclude(Worse, "it had to be reversed at once")
	} else if f != nil {
		s.conclude(NoEffect, "another action could not wait for it to be measured")
	}
	r := s.newRecord(d, name, Pending)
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
	maps.DeleteFunc(s.Avoid, func(node string, _ time.Time) bool { return !v.avoids(node) })
	a.Avoid = slices.Sorted(maps.Keys(s.Avoid))
	a.MinContainers, a.MaxContainers = v.Terms.Limits.Containers.Min, v.Terms.Limits.Containers.Max
	if v.ContainersPinned() {
		a.Containers = len(v.Observation.Containers)
	}
	if a.Demand == nil {
		a.Demand = v.Demand(a.Parallelism)
	}
	s.InFlight.Action, s.Action = a, &a
	recent := slices.DeleteFunc(s.Acted[name], func(at time.Time) bool { return v.Now.Sub(at) >= time.Hour })
	set(&s.Acted, name, append(recent, v.Now))
}
