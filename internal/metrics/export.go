package metrics

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/metricsmgr"
)

// Export sends a report to each of the sinks, which are given by name, at every interval until ctx ends. It counts
// them in egret_metrics_sink_sent_total and egret_metrics_sink_dropped_total. Call it at most once.
func (m *Manager) Export(ctx context.Context, sinks map[string]metricsmgr.Sink, interval time.Duration, logger *slog.Logger) {
	if len(sinks) == 0 {
		return
	}
	var outlets []*outlet
	for name, sink := range sinks {
		counter := func(kind, help string) prometheus.Counter {
			c := prometheus.NewCounter(prometheus.CounterOpts{
				Name: "egret_metrics_sink_" + kind + "_total", Help: help, ConstLabels: prometheus.Labels{"sink": name},
			})
			if err := m.registerer.Register(c); err != nil {
				logger.Warn("a metrics sink's reports are not counted", "sink", name, "error", err)
			}
			return c
		}
		outlets = append(outlets, &outlet{
			sink: sink, logger: logger.With("sink", name),
			sent:    counter("sent", "Reports that the metrics sink has delivered."),
			dropped: counter("dropped", "Reports that the metrics sink failed to deliver, or was too slow for."),
		})
	}

	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		samples, _ := m.Samples() // those that could be collected
		report := metricsmgr.Report{
			Time: time.Now(), Topology: m.labels["topology"], Container: m.labels["container"], Node: m.labels["node"], Samples: samples,
		}
		for _, o := range outlets {
			o.offer(ctx, report, interval)
		}
	}
}

// An outlet keeps one sink from harming the process or the other sinks.
type outlet struct {
	sink          metricsmgr.Sink
	logger        *slog.Logger
	sent, dropped prometheus.Counter
	busy, failing atomic.Bool
}

// offer returns at once. The goroutine that it starts is never waited for, since a sink may hang.
func (o *outlet) offer(ctx context.Context, report metricsmgr.Report, interval time.Duration) {
	if !o.busy.CompareAndSwap(false, true) {
		o.settle(errors.New("it is still busy with an earlier report"))
		return
	}
	go func() {
		// A sink that heeds its deadline is free again in time for the next report.
		bounded, cancel := context.WithTimeout(ctx, interval-interval/10)
		err := errors.New("it ended its goroutine")
		defer func() {
			cancel()
			if cause := recover(); cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
			if ctx.Err() == nil {
				o.settle(err)
			}
			o.busy.Store(false)
		}()
		err = o.sink.Send(bounded, clone(report))
	}()
}

// settle counts a report, and logs only the beginning and the end of an outage.
func (o *outlet) settle(err error) {
	if err != nil {
		o.dropped.Inc()
	} else {
		o.sent.Inc()
	}
	switch wasFailing := o.failing.Swap(err != nil); {
	case err != nil && !wasFailing:
		o.logger.Warn("a metrics sink drops its reports", "error", err)
	case err == nil && wasFailing:
		o.logger.Info("a metrics sink works again")
	}
}

func clone(r metricsmgr.Report) metricsmgr.Report {
	r.Samples = slices.Clone(r.Samples)
	for i, s := range r.Samples {
		r.Samples[i].Labels = maps.Clone(s.Labels)
	}
	return r
}
