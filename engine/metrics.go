package engine

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"time"

	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/metricsmgr"
)

// AddMetricsSink has each container, the master too, send its metrics to a sink: once a minute, or at the cluster
// file's metrics.interval. The name labels the sink's own counters. A sink named graphite, scribe or files takes the
// place of the cluster file's. Only a submitted topology has containers.
func (t *Topology) AddMetricsSink(name string, sink metricsmgr.Sink) {
	switch err := plan.CheckName("metrics sink", name); {
	case err != nil:
		t.failf("%w", err)
	case sink == nil:
		t.failf("the metrics sink %q is nil", name)
	case t.metricsSinks[name] != nil:
		t.failf("there are two metrics sinks named %q; rename one", name)
	case t.metricsSinks == nil:
		t.metricsSinks = map[string]metricsmgr.Sink{name: sink}
	default:
		t.metricsSinks[name] = sink
	}
}

// exportMetrics feeds the cluster's and the topology's sinks until stop, which waits for none of them.
func (t *Topology) exportMetrics(m *metrics.Manager, c cluster.Metrics, logger *slog.Logger) (stop func()) {
	sinks := map[string]metricsmgr.Sink{}
	if c.Graphite != nil {
		sinks["graphite"] = metricsmgr.Graphite(*c.Graphite)
	}
	if c.Scribe != nil {
		sinks["scribe"] = metricsmgr.Scribe(*c.Scribe)
	}
	if c.Files != nil {
		sinks["files"] = &metricsmgr.Files{Path: c.Files.Path, Keep: c.Files.Keep}
	}
	maps.Copy(sinks, t.metricsSinks)
	ctx, cancel := context.WithCancel(context.Background())
	go m.Export(ctx, sinks, cmp.Or(c.Interval, time.Minute), logger)
	return cancel
}
