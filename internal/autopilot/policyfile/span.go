package policyfile

import (
	"fmt"
	"strconv"
	"time"

	"github.com/prometheus/common/model"

	"github.com/egret-stream/egret/internal/plan"
)

const (
	day = 24 * 60 * 60 // seconds

	maxWindows   = 64
	maxRules     = 32
	maxReceivers = 16
)

type unit int

const (
	number unit = iota
	share
	seconds
)

// A span is the values that a key may have, both ends included.
type span struct {
	unit        unit
	least, most float64
}

// spanOf gives the span of a number in the file, by its key and that of the map or list that it is in.
func spanOf(section, key string) span {
	switch section + "." + key {
	case "objectives.max_lag", "objectives.catch_up":
		return span{seconds, 1, 30 * day}
	case "objectives.utilization", "scale_down.max_step":
		return span{share, 0.01, 1}
	case "containers.min", "containers.max":
		return span{number, 0, plan.MaxContainers}
	case "components.min", "components.max":
		return span{number, 0, plan.MaxParallelism}
	case "components.max_rate":
		return span{number, 0, 1e12}
	case "scale_up.for", "scale_down.for", "rules.for":
		return span{seconds, 0, 7 * day}
	case "schedule.for":
		return span{seconds, 1, 366 * day}
	case "resolvers.max_per_hour":
		return span{number, 0, 3600}
	}
	panic("policy: no span for " + section + "." + key)
}

// complaint says what is wrong with x and how to mend it, or returns "".
func (s span) complaint(x float64) string {
	switch {
	case x >= s.least && x <= s.most:
		return ""
	case s.unit == share && x >= 2 && x <= 100:
		return fmt.Sprintf("%g means %s; did you mean %[1]g%%?", x, s.format(x))
	}
	return fmt.Sprintf("%s is out of range; use %s", s.format(x), s)
}

func (s span) String() string { return s.format(s.least) + " to " + s.format(s.most) }

func (s span) format(x float64) string {
	switch {
	case s.unit == share:
		return fmt.Sprintf("%.10g%%", x*100)
	case s.unit == seconds && x >= 0.001 && x < 1e9:
		return model.Duration(x * float64(time.Second)).String()
	case s.unit == seconds:
		return strconv.FormatFloat(x, 'f', -1, 64) + "s"
	}
	return fmt.Sprintf("%.10g", x)
}
