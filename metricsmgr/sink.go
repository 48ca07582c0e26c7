// Package metricsmgr is how a topology's metrics reach systems other than Prometheus.
//
// Each container flattens its metrics into a [Report] at intervals, and hands that to every [Sink]. [Graphite],
// [Scribe] and [Files] are Heron's sinks, which a cluster file can turn on. A topology adds one of these, or its own,
// with engine.Topology.AddMetricsSink.
package metricsmgr

import (
	"context"
	"time"
)

// A Sink takes a container's metrics to another system.
type Sink interface {
	// Send delivers one report, which it may keep or change. Calls never overlap, and ctx ends when the next report
	// is due. A report whose Send fails or panics is dropped, as are those that fall due while it is still running.
	// Nothing waits for Send, not even the end of the process.
	Send(ctx context.Context, report Report) error
}

// A Report is all of a container's metrics at one moment. Counters are totals, so a lost report loses no count.
type Report struct {
	Time                      time.Time
	Topology, Container, Node string // container "0" is the master
	Samples                   []Sample
}
