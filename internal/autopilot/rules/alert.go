package rules

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/prometheus/common/model"
	"github.com/zeebo/xxh3"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/metricsmgr"
)

// refillTime is how long a new master's empty cache may take to have the series that a rule was firing on.
const refillTime = 15 * time.Second

// State is what is known of one rule.
type State struct {
	Firing bool `json:"firing"`
	// Since is when the expression began to hold, which is the rule's "for" before it fires. It is zero while it does not.
	Since time.Time `json:"since,omitzero"`
	// Value is that of the series that has held longest. For JSON's sake it is finite, with 0 for NaN.
	Value float64 `json:"value"`
	Error string  `json:"error,omitempty"` // why the last evaluation failed
	// Digest identifies the expression and the source that all this is about.
	Digest string `json:"digest,omitempty"`
}

// An alert turns a rule's answers into its State, as Prometheus does for an alerting rule: each series counts towards
// "for" by itself, and starts again when an answer lacks it.
type alert struct {
	State
	rule policyfile.Rule
	// series has the time since which each has held. It is nil while Since rests on no answer of this Watcher's, and
	// then the series of the next answer inherit Since.
	series map[uint64]time.Time
	// refilled is when an empty answer begins to count.
	refilled time.Time
}

func newAlert(rule policyfile.Rule, previous State, now time.Time) *alert {
	digest := fmt.Sprintf("%016x", xxh3.HashString(rule.Source.URL+" "+rule.Expr))
	a := &alert{rule: rule}
	if previous.Digest == digest || previous.Digest == "" {
		a.State = previous
	}
	a.Digest = digest
	if latest := now.Add(-rule.For); a.Firing && (a.Since.IsZero() || a.Since.After(latest)) {
		a.Since = latest // neither a longer "for" nor another machine's clock interrupts it
	}
	if a.Firing && rule.Source.URL == "" {
		a.refilled = now.Add(refillTime)
	}
	return a
}

func (a *alert) observe(samples []metricsmgr.Sample, now time.Time) {
	a.Error = ""
	if len(samples) == 0 {
		if !now.Before(a.refilled) {
			a.clear()
		}
		return
	}
	a.refilled = time.Time{}

	series := make(map[uint64]time.Time, len(samples))
	var oldest time.Time
	for _, s := range samples {
		id := model.LabelsToSignature(s.Labels)
		since := a.Since
		if a.series != nil {
			since = a.series[id]
		}
		since = cmp.Or(since, now)
		series[id] = since
		if value := finite(s.Value); oldest.IsZero() || since.Before(oldest) || since.Equal(oldest) && value > a.Value {
			oldest, a.Value = since, value
		}
	}
	a.series, a.Since = series, oldest
	a.Firing = now.Sub(oldest) >= a.rule.For
}

func (a *alert) fail(err error, now time.Time) {
	a.Error = fmt.Sprintf("%.300s", err) // it is stored, and much of it may be the source's own text
	switch a.rule.OnError {
	case policyfile.Fire:
		a.series, a.Since = nil, cmp.Or(a.Since, now)
		a.Firing = now.Sub(a.Since) >= a.rule.For
	case policyfile.Ignore:
		a.clear()
	}
}

func (a *alert) clear() {
	a.series, a.Firing, a.Since, a.Value = nil, false, time.Time{}, 0
}

func finite(x float64) float64 {
	if math.IsNaN(x) {
		return 0
	}
	return min(max(x, -math.MaxFloat64), math.MaxFloat64)
}
