package policyfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/egret-stream/egret/healthmgr/policy"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// Known is what a topology has that its policy may name.
type Known struct {
	Components []string // nil to accept any

	// These are in addition to the built-in ones.
	Detectors []string
	Diagnoses []string
	Resolvers []string
}

// Parse reads a policy from data, which errors call file. Empty data gives the default. The error has every mistake,
// one a line, as "file:line:column: what is wrong; the likely fix".
func Parse(file string, data []byte, known Known) (*Policy, error) {
	f, err := yamlfile.Parse(file, data)
	if err != nil {
		return nil, err
	}
	p := Default()
	f.Decode(p)

	top := place{file: f, known: &known}
	if p.Version != 1 {
		top.in("version").errorf("version %d is not one that this Egret reads; write 1, or upgrade Egret", p.Version)
	}
	top.checkTerms(p.Terms)
	top.in("detectors").checkDetectors(p.Detectors)
	top.in("resolvers").checkResolvers(p.Resolvers)
	top.in("schedule").checkSchedule(p.Schedule)
	top.in("notify").checkReceivers(p.Notify, p.Rules)
	top.in("rules").checkRules(p.Rules)
	if err := f.Err(); err != nil {
		return nil, err
	}
	for name, t := range p.Detectors {
		p.Thresholds[name] = t.Above
	}
	return p, nil
}

// A place is a value in a file that is being checked, or where one might have been.
type place struct {
	file  *yamlfile.File
	known *Known
	path  yamlfile.Path
}

func (at place) in(steps ...any) place {
	at.path = slices.Concat(at.path, steps)
	return at
}

func (at place) isSet() bool { return at.file.Has(at.path) }

func (at place) setsAny(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return at.in(key).isSet() })
}

func (at place) errorf(format string, args ...any) { at.file.Errorf(at.path, format, args...) }

// checkNumber checks the value x of a key, if the file sets it.
func (at place) checkNumber(key string, x float64, s span) {
	if complaint := s.complaint(x); complaint != "" && at.in(key).isSet() {
		at.in(key).errorf("%s: %s", key, complaint)
	}
}

// checkName checks a name of the given kind, if the file sets it.
func (at place) checkName(kind, name string, known []string) {
	if at.isSet() && !slices.Contains(known, name) {
		at.unknown(kind, name, known)
	}
}

func (at place) unknown(kind, name string, known []string) {
	at.errorf("unknown %s %.60q%s", kind, name, yamlfile.Suggest(name, known))
}

// checkCount reports whether a list is short enough to be worth checking.
func (at place) checkCount(kind string, n, most int) bool {
	if n > most {
		at.in(most).errorf("there are %d %s; keep at most %d", n, kind, most)
	}
	return n <= most
}

// checkTerms checks the terms that a window may override too, and returns the keys that the file gives.
func (at place) checkTerms(t policy.Terms) given {
	at.in("mode").checkName("mode", string(t.Mode), modes())
	keys := at.in("limits").checkLimits(t.Limits)
	for k, x := range map[key]float64{
		{"objectives", "", "max_lag"}:     t.Objectives.MaxLag.Seconds(),
		{"objectives", "", "utilization"}: t.Objectives.Utilization,
		{"objectives", "", "catch_up"}:    t.Objectives.CatchUp.Seconds(),
		{"scale_up", "", "for"}:           t.ScaleUp.For.Seconds(),
		{"scale_down", "", "for"}:         t.ScaleDown.For.Seconds(),
		{"scale_down", "", "max_step"}:    t.ScaleDown.MaxStep,
	} {
		at.in(k.section).checkSetting(k, x, keys)
	}
	return keys
}

func (at place) checkSetting(k key, x float64, keys given) {
	at.checkNumber(k.name, x, spanOf(k.section, k.name))
	if at.in(k.name).isSet() {
		keys[k] = true
	}
}

func (at place) checkLimits(l policy.Limits) given {
	keys := given{}
	at.in("containers").checkRange("containers", "", l.Containers, keys)
	for name, c := range l.Components {
		at := at.in("components", name)
		if known := at.known.Components; known != nil && !slices.Contains(known, name) {
			at.errorf("the topology has no component %.60q%s", name, yamlfile.Suggest(name, known))
		}
		at.checkRange("components", name, c.Range, keys)
		at.checkSetting(key{"components", name, "max_rate"}, c.MaxRate, keys)
	}
	return keys
}

func (at place) checkRange(section, component string, r policy.Range, keys given) {
	at.checkSetting(key{section, component, "min"}, float64(r.Min), keys)
	at.checkSetting(key{section, component, "max"}, float64(r.Max), keys)
	switch {
	case r.Max <= 0 || r.Min <= r.Max:
	case at.in("max").isSet():
		at.in("min").errorf("min %d is above max %d; lower min or raise max", r.Min, r.Max)
	default:
		at.in("min").errorf("min %d is above the default max of %d; set max too", r.Min, r.Max)
	}
}

// checkDetectors also removes those that the file names without a threshold.
func (at place) checkDetectors(thresholds map[string]Threshold) {
	known := slices.Clone(at.known.Detectors)
	for _, d := range detectors {
		known = append(known, d.name)
	}
	for name, t := range thresholds {
		if d := builtIn(name); d != nil {
			at.in(name).checkNumber("above", t.Above, d.span)
		} else if !slices.Contains(known, name) {
			at.in(name).unknown("detector", name, known)
		}
	}
	maps.DeleteFunc(thresholds, func(name string, _ Threshold) bool { return !at.in(name, "above").isSet() })
}

func (at place) checkResolvers(allowances map[string]policy.Allowance) {
	known := append(resolvers(), at.known.Resolvers...)
	for name, a := range allowances {
		at := at.in(name)
		if !slices.Contains(known, name) {
			at.unknown("resolver", name, known)
		}
		at.in("mode").checkName("mode", string(a.Mode), modes())
		at.checkNumber("max_per_hour", float64(a.MaxPerHour), spanOf("resolvers", "max_per_hour"))
	}
}

// checkSchedule also makes the windows ready to open.
func (at place) checkSchedule(windows []Window) {
	if !at.checkCount("windows", len(windows), maxWindows) {
		return
	}
	for i := range windows {
		w, at := &windows[i], at.in(i)
		zone, err := loadZone(w.Zone)
		if err != nil {
			at.in("zone").errorf("%v", err)
		}
		if strings.TrimSpace(w.Cron) == "" {
			at.in("cron").errorf(`the window has no cron; say when it opens, as in cron: "30 8 * * mon-fri"`)
		} else if w.calendar, err = newCalendar(w.Cron, zone); err != nil {
			at.in("cron").errorf("%v", err)
		}
		if !at.in("for").isSet() {
			at.errorf(`the window has no length; add one, as in "for: 2h"`)
		}
		at.checkNumber("for", w.For.Seconds(), spanOf("schedule", "for"))

		w.given = at.checkTerms(policy.Terms{
			Mode: w.Mode, Objectives: w.Objectives, Limits: w.Limits, ScaleUp: w.ScaleUp, ScaleDown: w.ScaleDown,
		})
		if !at.setsAny("mode", "objectives", "limits", "scale_up", "scale_down") {
			at.errorf("the window has no effect; give it mode, objectives, limits, scale_up or scale_down")
		}
	}
}
