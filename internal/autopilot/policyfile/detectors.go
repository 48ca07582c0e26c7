package policyfile

import (
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/yamlfile"
)

type detector struct {
	name    string
	above   float64
	span    span
	meaning string
}

// detectors is never written to.
var detectors = [...]detector{
	{"backpressure", 0.05, span{share, 0, 1}, "share of time blocked on output"},
	{"queue_depth", 0.05, span{seconds, 0.001, 3600}, "seconds of work queued for an instance"},
	{"queue_growth", 0.01, span{number, 0, 1000}, "seconds of queued work gained a second"},
	{"lag", 0.333, span{share, 0.001, 10}, "share of max_lag"},
	{"utilization", 0.95, span{share, 0.01, 1}, "share of time busy at which an instance counts as saturated"},
	{"shortfall", 1, span{number, 0.5, 1000}, "what a component must do to keep up and catch up, over what it can"},
	{"overload", 1.5, span{number, 1.01, 1000}, "input over what a component can do, at which a scale-up does not wait"},
	{"rate_skew", 1.15, span{number, 1.01, 1000}, "the busiest instance's tuples over its component's mean"},
	{"time_skew", 1.5, span{number, 1.01, 1000}, "a container's time per tuple over its peers' or its own past"},
	{"cpu", 0.9, span{share, 0.01, 10}, "share of the container's reserved cores"},
	{"memory", 0.9, span{share, 0.01, 10}, "share of the container's reserved memory"},
	{"no_progress", 30, span{seconds, 1, day}, "seconds in which input waits and nothing finishes"},
	{"errors", 0.1, span{share, 0, 1}, "share of tuples that fail"},
	{"crashes", 2, span{number, 0, 1000}, "restores since the last commit"},
	{"commit_age", 60, span{seconds, 1, 7 * day}, "seconds by which the next commit is overdue"},
	{"watermark_age", 120, span{seconds, 1, 7 * day}, "seconds for which one split holds event time back"},
	{"missing_metrics", 10, span{seconds, 1, 3600}, "seconds since the last metrics"},
}

func builtIn(name string) *detector {
	for i := range detectors {
		if detectors[i].name == name {
			return &detectors[i]
		}
	}
	return nil
}

func defaultThresholds() map[string]float64 {
	thresholds := make(map[string]float64, len(detectors))
	for _, d := range detectors {
		thresholds[d.name] = d.above
	}
	return thresholds
}

// UnmarshalValue is for [Parse]. It lets a threshold in seconds be written as a duration too, and not as a percentage.
func (t *Threshold) UnmarshalValue(v yamlfile.Value) {
	var written struct {
		Above yamlfile.Value `yaml:"above,share"`
	}
	v.Decode(&written)
	path, text := v.Path(), strings.TrimSpace(written.Above.Text())
	name, _ := path[len(path)-1].(string)
	if d := builtIn(name); d == nil || d.span.unit != seconds || strings.Trim(text, "0123456789.") == "" {
		written.Above.Decode(&t.Above)
		return
	}
	var duration time.Duration
	written.Above.Decode(&duration)
	t.Above = duration.Seconds()
}
