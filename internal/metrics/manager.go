// Package metrics collects the metrics of one process. The engine and the user's code register client_golang metrics
// with its [Manager], which serves them to Prometheus, and flattens them into samples for the sinks and the master.
package metrics

import (
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/model"

	"github.com/egret-stream/egret/metricsmgr"
)

// Manager holds the metrics of one process. It is safe for concurrent use.
type Manager struct {
	labels     map[string]string
	registerer prometheus.Registerer
	gatherer   prometheus.Gatherer
}

// New returns a Manager whose every series carries the given labels. It panics if they are not valid for Prometheus.
//
// Of the usual process and Go metrics it has these, where the platform offers them: process_cpu_seconds_total,
// process_resident_memory_bytes, process_open_fds, process_start_time_seconds, go_goroutines, go_gc_heap_live_bytes
// and go_cpu_classes_gc_total_cpu_seconds_total.
func New(labels map[string]string) *Manager {
	labels = maps.Clone(labels)
	registry := prometheus.NewRegistry()
	return &Manager{
		labels:     labels,
		registerer: prometheus.WrapRegistererWith(labels, registry),
		gatherer:   prometheus.Gatherers{registry, processMetrics(labels)},
	}
}

// processMetrics keeps a few of the standard collectors' series, since each is multiplied by the number of containers.
func processMetrics(labels prometheus.Labels) prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	prometheus.WrapRegistererWith(labels, registry).MustRegister(
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		collectors.NewGoCollector(
			collectors.WithGoCollectorMemStatsMetricsDisabled(),
			collectors.WithGoCollectorRuntimeMetrics(collectors.GoRuntimeMetricsRule{
				Matcher: regexp.MustCompile(`^/(gc/heap/live|cpu/classes/gc/total):`),
			}),
		),
	)
	kept := []string{
		"process_cpu_seconds_total", "process_resident_memory_bytes", "process_open_fds", "process_start_time_seconds",
		"go_goroutines", "go_gc_heap_live_bytes", "go_cpu_classes_gc_total_cpu_seconds_total",
	}
	return prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := registry.Gather()
		return slices.DeleteFunc(families, func(f *dto.MetricFamily) bool {
			return !slices.Contains(kept, f.GetName())
		}), err
	})
}

// Registerer is where metrics are added. It refuses one that has a label of its own with the name of one of New's.
func (m *Manager) Registerer() prometheus.Registerer { return m.registerer }

// Handler serves the metrics to Prometheus; mount it at /metrics. A collector that fails does not hide the others.
func (m *Manager) Handler() http.Handler {
	return promhttp.HandlerFor(m.gatherer, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// Samples returns the current value of every series, as Prometheus's text format would list them: a histogram becomes
// its _bucket, _sum and _count series, and characters that a classic name cannot have become underscores. If some
// collectors fail, it returns the samples of the others along with the error.
func (m *Manager) Samples() ([]metricsmgr.Sample, error) {
	families, err := m.gatherer.Gather()
	var samples []metricsmgr.Sample
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			samples = flatten(samples, family, metric)
		}
	}
	return samples, err
}

func flatten(samples []metricsmgr.Sample, family *dto.MetricFamily, metric *dto.Metric) []metricsmgr.Sample {
	name := model.EscapeName(family.GetName(), model.UnderscoreEscaping)
	add := func(suffix string, value float64) (labels map[string]string) {
		labels = make(map[string]string, len(metric.GetLabel())+1)
		for _, pair := range metric.GetLabel() {
			labels[model.EscapeName(pair.GetName(), model.UnderscoreEscaping)] = pair.GetValue()
		}
		samples = append(samples, metricsmgr.Sample{Name: name + suffix, Labels: labels, Value: value})
		return labels
	}
	switch family.GetType() {
	case dto.MetricType_COUNTER:
		add("", metric.GetCounter().GetValue())
	case dto.MetricType_GAUGE:
		add("", metric.GetGauge().GetValue())
	case dto.MetricType_UNTYPED:
		add("", metric.GetUntyped().GetValue())
	case dto.MetricType_SUMMARY:
		summary := metric.GetSummary()
		for _, q := range summary.GetQuantile() {
			add("", q.GetValue())[model.QuantileLabel] = strconv.FormatFloat(q.GetQuantile(), 'g', -1, 64)
		}
		add("_sum", summary.GetSampleSum())
		add("_count", float64(summary.GetSampleCount()))
	case dto.MetricType_HISTOGRAM, dto.MetricType_GAUGE_HISTOGRAM:
		histogram := metric.GetHistogram()
		for _, bucket := range histogram.GetBucket() {
			if bound := bucket.GetUpperBound(); !math.IsInf(bound, 1) {
				add("_bucket", float64(bucket.GetCumulativeCount()))[model.BucketLabel] = strconv.FormatFloat(bound, 'g', -1, 64)
			}
		}
		add("_bucket", float64(histogram.GetSampleCount()))[model.BucketLabel] = "+Inf"
		add("_sum", histogram.GetSampleSum())
		add("_count", float64(histogram.GetSampleCount()))
	}
	return samples
}
