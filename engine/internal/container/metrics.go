package container

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
)

// dumpAfter is how long an instance must be stuck for its stack to go with its stats.
const dumpAfter = 5 * time.Second

// stats measures the process, and the tasks of the running plan.
func (c *container) stats() *wire.Stats {
	s := &wire.Stats{Uptime: time.Since(c.started), Idle: -1}
	if c.Metrics != nil {
		c.usage.measure(s)
	}
	if a := c.attempt.Load(); a != nil {
		current := a.orders.Load().Plan
		s.Attempt = a.number
		for _, t := range a.snapshot() {
			if _, ok := current.Components[t.Component].Task(t.Self.ID); ok {
				stats := t.Stats()
				if stats.Stuck > dumpAfter {
					stats.Stack = instance.Clip(stacks(t.Name()), 16<<10)
				}
				s.Tasks = append(s.Tasks, stats)
			}
		}
	}
	return s
}

// A collector presents the container's stats to Prometheus.
type collector struct{ *container }

// Describe sends nothing, which tells the registry that the series come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	var labels prometheus.Labels
	send := func(kind prometheus.ValueType, name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("egret_"+name, help, nil, labels), kind, value)
	}
	counter := func(name, help string, value float64) { send(prometheus.CounterValue, name, help, value) }
	gauge := func(name, help string, value float64) { send(prometheus.GaugeValue, name, help, value) }

	s := c.stats()
	counter("container_cpu_seconds_total", "CPU time that the container has used.", s.CPU.Seconds())
	counter("container_cpu_wait_seconds_total", "Time that its threads have waited for a core.", s.CPUWait.Seconds())
	gauge("container_memory_bytes", "Memory that the container holds.", float64(s.Memory))
	if a := c.attempt.Load(); a != nil {
		if self, ok := a.orders.Load().Plan.Container(c.ID); ok {
			gauge("container_reserved_cores", "Cores that are reserved for the container.", self.Resources.CPU)
			gauge("container_reserved_memory_bytes", "Memory that is reserved for the container.", float64(self.Resources.Memory))
		}
	}
	seen := map[string]bool{} // an instance that is moving within the container counts once
	for _, t := range s.Tasks {
		component := c.Program.Logical.Components[t.Component]
		name := component.Name + "-" + strconv.Itoa(t.Index)
		if seen[name] {
			continue
		}
		seen[name], labels = true, prometheus.Labels{"component": component.Name, "task": name}
		counter("tuples_in_total", "Tuples that the instance has processed, or read.", float64(t.In))
		counter("errors_total", "Calls of the user's code that have failed.", float64(t.Errors))
		counter("busy_seconds_total", "Time spent working.", t.Busy.Seconds())
		counter("idle_seconds_total", "Time spent without input.", t.Idle.Seconds())
		counter("backpressure_seconds_total", "Time spent waiting for room downstream.", t.Blocked.Seconds())
		counter("aligning_seconds_total", "Time spent waiting for a marker or a shard.", t.Aligning.Seconds())
		gauge("switch_pause_seconds", "The longest that the last switch held any of its tuples.", t.SwitchPause.Seconds())
		if !component.IsSpout() {
			gauge("stmgr_queue_tuples", "Tuples that wait for the instance.", float64(t.QueuedTuples))
			gauge("stmgr_queue_bytes", "Bytes that wait for the instance.", float64(t.QueuedBytes))
			gauge("stmgr_queue_seconds", "Work that waits for the instance, at its present pace.", t.QueuedTime.Seconds())
		}
		if !component.IsSpout() && component.State != "" {
			gauge("state_keys", "Keys in the instance's state at the last checkpoint.", float64(t.Keys))
		}
		if component.EventTime && t.Watermark != stmgr.Unknown && t.Watermark != stmgr.End {
			gauge("watermark_lag_seconds", "How far the instance's event time is behind the clock.", time.Since(time.Unix(0, t.Watermark)).Seconds())
		}
		if component.EventTime && !component.IsSpout() {
			counter("late_tuples_total", "Tuples that came after their windows had closed.", float64(t.Late))
		}
		if t.Told {
			gauge("source_lag_seconds", "Age of the oldest input that the instance has yet to read.", t.Lag.Seconds())
			gauge("source_backlog_tuples", "Input that the instance has yet to read.", float64(t.Backlog))
		}
		if component.Kind == plan.AckedSpout {
			counter("acks_total", "Tuple trees that have completed.", float64(t.Acked))
			counter("fails_total", "Tuple trees that have failed or timed out.", float64(t.Failed))
			counter("complete_latency_seconds_total", "Time from emit to completion, summed over the trees.", t.CompleteLatency.Seconds())
		}
		for i, stream := range component.Outputs {
			labels = prometheus.Labels{"component": component.Name, "task": name, "stream": stream.Name}
			counter("tuples_out_total", "Tuples that the instance has emitted.", float64(t.Out[i]))
		}
	}
}

// A registerer takes one task's own metrics, and remembers them so that they can go when the task does.
type registerer struct {
	prometheus.Registerer
	registered []prometheus.Collector
}

func (c *container) registererFor(in plan.Instance) *registerer {
	if c.Metrics == nil {
		return &registerer{Registerer: prometheus.NewRegistry()}
	}
	labels := prometheus.Labels{"component": in.Component, "task": in.String()}
	return &registerer{Registerer: prometheus.WrapRegistererWith(labels, c.Metrics.Registerer())}
}

func (r *registerer) Register(c prometheus.Collector) error {
	err := r.Registerer.Register(c)
	if err == nil {
		r.registered = append(r.registered, c)
	}
	return err
}

func (r *registerer) MustRegister(collectors ...prometheus.Collector) {
	for _, c := range collectors {
		if err := r.Register(c); err != nil {
			panic(err)
		}
	}
}

func (r *registerer) unregisterAll() {
	for _, c := range r.registered {
		r.Unregister(c)
	}
}
