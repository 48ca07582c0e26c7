package process

import (
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/internal/metrics"
)

// A collector presents the metrics that a process last told of.
type collector struct {
	latest atomic.Pointer[[]prometheus.Metric]
}

func (c *collector) set(told []Message) {
	var metrics []prometheus.Metric
	for _, m := range told {
		kind, labels := prometheus.GaugeValue, prometheus.Labels{}
		if Get[string](m, "kind") == "counter" {
			kind = prometheus.CounterValue
		}
		for name := range Get[map[string]any](m, "labels") {
			labels[name] = Get[string](Get[map[string]any](m, "labels"), name)
		}
		value, isFloat := m["value"].(float64)
		if !isFloat {
			value = float64(Get[int64](m, "value"))
		}
		desc := prometheus.NewDesc(Get[string](m, "name"), Get[string](m, "help"), nil, labels)
		metric, err := prometheus.NewConstMetric(desc, kind, value)
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		metrics = append(metrics, metric)
	}
	c.latest.Store(&metrics)
}

// Describe names a metric that is never sent. A collector that describes none could not be unregistered.
func (c *collector) Describe(out chan<- *prometheus.Desc) {
	out <- prometheus.NewDesc("egret_process_metrics", "Stands for the metrics of an instance's process.", nil, nil)
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	if metrics := c.latest.Load(); metrics != nil {
		for _, m := range *metrics {
			out <- m
		}
	}
}

// tellMetrics gives a Go process's own metrics, with a histogram or summary as its several series.
func tellMetrics(manager *metrics.Manager) (told []any) {
	samples, _ := manager.Samples() // those that could be collected
	for _, s := range samples {
		if strings.HasPrefix(s.Name, "go_") || strings.HasPrefix(s.Name, "process_") {
			continue
		}
		kind := "gauge"
		if strings.HasSuffix(s.Name, "_total") {
			kind = "counter"
		}
		told = append(told, Message{"name": s.Name, "kind": kind, "labels": s.Labels, "value": s.Value})
	}
	return told
}
