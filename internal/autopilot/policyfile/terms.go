package policyfile

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr/policy"
)

// At returns the terms in force: the policy's own, overridden by the windows that are open and then by the rules that
// are named in firing, each in the order of the file. It does not change p.
//
// With neither windows nor firing rules it only copies. Otherwise it takes microseconds; a caller that minds can keep
// the result until [Policy.NextChange] or until firing changes.
func (p *Policy) At(now time.Time, firing []string) policy.Terms {
	t := p.Terms
	for i := range p.Schedule {
		w := &p.Schedule[i]
		if opening := w.opening(now); !opening.IsZero() && !opening.After(now) {
			w.override(&t)
		}
	}
	for i := range p.Rules {
		if r := &p.Rules[i]; slices.Contains(firing, r.Name) {
			r.override(&t)
		}
	}
	return t
}

// NextChange returns a moment after now before which no window opens or closes, or the zero Time if none ever will.
func (p *Policy) NextChange(now time.Time) (next time.Time) {
	for i := range p.Schedule {
		w := &p.Schedule[i]
		change := w.opening(now)
		if change.IsZero() {
			continue
		}
		if !change.After(now) {
			change = change.Add(w.For)
		}
		if next.IsZero() || change.Before(next) {
			next = change
		}
	}
	return next
}

// opening returns the start of the earliest period of the window that has not ended by now, or the zero Time.
func (w *Window) opening(now time.Time) time.Time {
	if w.calendar == nil {
		return time.Time{}
	}
	return w.calendar.next(now.Add(-w.For))
}

func (w *Window) override(t *policy.Terms) {
	t.Mode = cmp.Or(w.Mode, t.Mode)
	t.Objectives.MaxLag = cmp.Or(w.Objectives.MaxLag, t.Objectives.MaxLag)
	t.Objectives.Utilization = cmp.Or(w.Objectives.Utilization, t.Objectives.Utilization)
	t.Objectives.CatchUp = cmp.Or(w.Objectives.CatchUp, t.Objectives.CatchUp)
	t.ScaleDown.MaxStep = cmp.Or(w.ScaleDown.MaxStep, t.ScaleDown.MaxStep)
	override(&t.ScaleUp.For, w.ScaleUp.For, w.given, key{"scale_up", "", "for"})
	override(&t.ScaleDown.For, w.ScaleDown.For, w.given, key{"scale_down", "", "for"})
	overrideLimits(&t.Limits, w.Limits, w.given)
}

func (r *Rule) override(t *policy.Terms) {
	for _, action := range r.Then.Forbid {
		t.Forbidden = with(t.Forbidden, action, r.Name)
	}
	if r.Then.Symptom != "" {
		t.Symptoms = with(t.Symptoms, r.Then.Symptom, r.Name)
	}
	overrideLimits(&t.Limits, r.Then.Limits, r.Then.given)
}

func overrideLimits(l *policy.Limits, later policy.Limits, keys given) {
	overrideRange(&l.Containers, later.Containers, keys, "containers", "")
	if len(later.Components) == 0 {
		return
	}
	merged := make(map[string]policy.ComponentLimits, len(l.Components)+len(later.Components))
	maps.Copy(merged, l.Components)
	for name, c := range later.Components {
		m := merged[name]
		overrideRange(&m.Range, c.Range, keys, "components", name)
		override(&m.MaxRate, c.MaxRate, keys, key{"components", name, "max_rate"})
		merged[name] = m
	}
	l.Components = merged
}

// overrideRange settles a min above a max in favour of the later one.
func overrideRange(r *policy.Range, later policy.Range, keys given, section, component string) {
	override(&r.Min, later.Min, keys, key{section, component, "min"})
	override(&r.Max, later.Max, keys, key{section, component, "max"})
	switch {
	case r.Max == 0 || r.Min <= r.Max:
	case later.Max != 0:
		r.Min = r.Max
	default:
		r.Max = r.Min
	}
}

// given is the keys that a window or rule sets. It tells a 0, which lifts a limit, from a key that is left out.
type given map[key]bool

type key struct{ section, component, name string }

func override[T int | float64 | time.Duration](value *T, later T, keys given, k key) {
	if later != 0 || keys[k] {
		*value = later
	}
}

// with returns a copy of rules in which name belongs to rule.
func with(rules map[string]string, name, rule string) map[string]string {
	out := make(map[string]string, len(rules)+1)
	maps.Copy(out, rules)
	out[name] = rule
	return out
}
