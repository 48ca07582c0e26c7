package multilang

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/internal/instance"
)

// maxMetrics bounds the names that one shell may report under.
const maxMetrics = 1000

// reports takes the commands that need no answer: log, error and metrics.
type reports struct {
	c         *engine.Context
	lastError string
	errors    prometheus.Counter

	// In Storm, Java code says whether a metric is counted, assigned or averaged. These give all three.
	totals *prometheus.SummaryVec
	latest *prometheus.GaugeVec
	names  map[string]bool
	warned bool
}

func newReports(c *engine.Context) (*reports, error) {
	name := []string{"name"}
	r := &reports{
		c: c, names: map[string]bool{},
		errors: prometheus.NewCounter(prometheus.CounterOpts{Name: "shell_errors_total", Help: "Errors that a multilang shell has reported."}),
		totals: prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: "shell_metric", Help: "The values that a multilang shell has given a metric."}, name),
		latest: prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "shell_metric_last", Help: "The last value that a multilang shell has given a metric."}, name),
	}
	return r, errors.Join(c.Metrics().Register(r.errors), c.Metrics().Register(r.totals), c.Metrics().Register(r.latest))
}

// take deals with a message if it is a report.
func (r *reports) take(m *message) bool {
	switch m.Command {
	case "log":
		r.c.Logger().Log(r.c, logLevel(m.Level), text(m.Msg))
	case "error":
		r.lastError = text(m.Msg)
		r.errors.Inc()
		r.c.Logger().Error(r.lastError)
	case "metrics":
		r.measure(text(m.Name), m.Params)
	default:
		return false
	}
	return true
}

func (r *reports) measure(name string, params any) {
	if params == nil { // as for Storm's counters
		params = json.Number("1")
	}
	number, _ := params.(json.Number)
	value, err := number.Float64()
	if err != nil || !r.names[name] && len(r.names) == maxMetrics {
		if !r.warned {
			r.warned = true
			r.c.Logger().Warn("metrics are dropped: each takes a number, and there may be 1,000 names", "name", name, "params", text(params))
		}
		return
	}
	r.names[name] = true
	r.totals.WithLabelValues(name).Observe(value)
	r.latest.WithLabelValues(name).Set(value)
}

// logLevel reads Storm's levels, which go from 0 for trace to 4 for error.
func logLevel(level any) slog.Level {
	switch number, _ := level.(json.Number); number {
	case "0", "1":
		return slog.LevelDebug
	case "3":
		return slog.LevelWarn
	case "4":
		return slog.LevelError
	}
	return slog.LevelInfo
}

func text(v any) string {
	if v == nil {
		return ""
	}
	return fmt.Sprint(v)
}

// gist shortens an error that may be a traceback, whose point is at one end or the other.
func gist(report string) string {
	lines := strings.Split(strings.TrimSpace(report), "\n")
	if len(lines) == 1 {
		return instance.Clip(lines[0], 300)
	}
	return instance.Clip(lines[0], 150) + " … " + instance.Clip(lines[len(lines)-1], 150)
}
