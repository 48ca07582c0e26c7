package scenario

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// A moment is a sample with what all expectations need of it.
type moment struct {
	Sample
	at           time.Duration
	inObjective  bool
	used, needed float64 // instances
}

// A tally sums up the seconds that one expectation is about.
type tally struct {
	Expectation
	seconds, good int
	used, needed  float64
	lag           gauge
	sizes         []sizeGauge
}

// A gauge follows a figure that is to stay within bounds.
type gauge struct {
	low, high   float64
	least, most float64
	outside     int // seconds
	first, last time.Duration
}

type sizeGauge struct {
	gauge
	component int
}

func newGauge(low, high float64) gauge { return gauge{low: low, high: high, least: math.Inf(1)} }

func (g *gauge) add(x float64, at time.Duration) {
	g.least, g.most = min(g.least, x), max(g.most, x)
	if x < g.low || x > g.high {
		if g.outside++; g.outside == 1 {
			g.first = at
		}
		g.last = at
	}
}

func (g *gauge) when() string {
	if g.outside == 1 {
		return "at " + Clock(g.first)
	}
	return fmt.Sprintf("for %s between %s and %s",
		Clock(time.Duration(g.outside)*time.Second), Clock(g.first), Clock(g.last+time.Second))
}

func newTally(s *Scenario, e Expectation) tally {
	t := tally{Expectation: e, lag: newGauge(0, math.Inf(1))}
	if e.Lag != nil {
		t.lag.high = e.Lag.Seconds()
	}
	for i, c := range s.Components {
		if r, ok := e.Parallelism[c.Name]; ok {
			t.sizes = append(t.sizes, sizeGauge{newGauge(float64(r[0]), float64(r[1])), i})
		}
	}
	return t
}

func (t *tally) add(m *moment) {
	if m.at < t.From || m.at >= t.Until {
		return
	}
	if t.seconds++; m.inObjective {
		t.good++
	}
	t.used, t.needed = t.used+m.used, t.needed+m.needed
	t.lag.add(m.Lag, m.at)
	for i := range t.sizes {
		t.sizes[i].add(float64(m.Parallelism[t.sizes[i].component]), m.at)
	}
}

func (t *tally) inObjective() float64 { return float64(t.good) / float64(max(t.seconds, 1)) }
func (t *tally) cost() float64        { return t.used / max(t.needed, 1) }

// judge gives a sentence for each part of the expectation that does not hold.
func (t *tally) judge(s *Scenario, records []Record) (failures []string) {
	period := ""
	if t.From > 0 {
		period = "from " + Clock(t.From) + " "
	}
	if t.Until < s.Duration {
		period += "until " + Clock(t.Until)
	}
	if period != "" {
		period = strings.TrimSpace(period) + ", "
	}
	fail := func(format string, args ...any) { failures = append(failures, period+fmt.Sprintf(format, args...)) }
	if t.seconds == 0 {
		fail("nothing was measured, because the run ended early")
		return failures
	}
	for _, g := range t.sizes {
		if g.outside > 0 {
			fail("%s should have %s instances, and had %s; it was outside that range %s",
				s.Components[g.component].Name, between(g.low, g.high), between(g.least, g.most), g.when())
		}
	}
	if t.lag.outside > 0 {
		fail("the lag should stay within %s, and reached %.1f s; it was above that %s", Clock(*t.Lag), t.lag.most, t.lag.when())
	}
	if t.InObjective != nil && t.inObjective() < *t.InObjective {
		fail("the lag should be within max_lag for %.6g%% of the time, and was for %.6g%% (%d of %d seconds)",
			100**t.InObjective, 100*t.inObjective(), t.good, t.seconds)
	}
	if t.Cost != nil && t.cost() > *t.Cost {
		fail("the cost should be at most %g, and was %.3f (%.0f instance-seconds where %.0f would do)",
			*t.Cost, t.cost(), t.used, t.needed)
	}
	t.judgeJournal(records, fail)
	return failures
}

func (t *tally) judgeJournal(records []Record, fail func(format string, args ...any)) {
	records = keep(records, func(r Record) bool { return r.At >= t.From.Seconds() && r.At < t.Until.Seconds() })
	if made := changes(records); t.Actions != nil && (len(made) < t.Actions[0] || len(made) > t.Actions[1]) {
		fail("the number of changes should be %s, and was %d%s",
			between(float64(t.Actions[0]), float64(t.Actions[1])), len(made), times(made))
	}
	named := func(name string) []Record {
		return keep(records, func(r Record) bool { return r.Diagnosis == name || r.Action == name })
	}
	if t.Diagnosis != "" && len(named(t.Diagnosis)) == 0 {
		fail("there should be the diagnosis %s, and %s",
			t.Diagnosis, instead(records, func(r Record) string { return r.Diagnosis }))
	}
	if t.Action != "" && len(named(t.Action)) == 0 {
		fail("there should be the action %s, and %s", t.Action, instead(records, func(r Record) string { return r.Action }))
	}
	for _, name := range t.Never {
		if found := named(name); len(found) > 0 {
			fail("there should be no %s, and the journal has %d%s", name, len(found), times(found))
		}
	}
}

func keep(records []Record, wanted func(Record) bool) []Record {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return !wanted(r) })
}

func changes(records []Record) []Record { return keep(records, Record.Changed) }

func between(low, high float64) string {
	if low == high {
		return fmt.Sprintf("%.0f", low)
	}
	return fmt.Sprintf("%.0f to %.0f", low, high)
}

func times(records []Record) string {
	const shown = 6
	if len(records) == 0 {
		return ""
	}
	var list []string
	for _, r := range records[:min(len(records), shown)] {
		list = append(list, Clock(time.Duration(r.At)*time.Second))
	}
	if len(records) > shown {
		list = append(list, "and later")
	}
	return " (at " + strings.Join(list, ", ") + ")"
}

func instead(records []Record, name func(Record) string) string {
	if len(records) == 0 {
		return "the journal has none at all"
	}
	var names []string
	for _, r := range records {
		names = append(names, name(r))
	}
	slices.Sort(names)
	return "the journal has only " + strings.Join(slices.Compact(names), ", ")
}

// Clock writes a time in a run as a scenario would, such as 45s, 1m30s or 2d4h.
func Clock(d time.Duration) string {
	const day = 24 * time.Hour
	text := ""
	for i, unit := range []time.Duration{day, time.Hour, time.Minute} {
		if d >= unit {
			text, d = text+fmt.Sprintf("%d%c", d/unit, "dhm"[i]), d%unit
		}
	}
	if d > 0 || text == "" {
		text += fmt.Sprintf("%gs", d.Seconds())
	}
	return text
}
