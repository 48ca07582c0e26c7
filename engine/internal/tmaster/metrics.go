package tmaster

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/engine/internal/wire"
)

// A collector presents to Prometheus what only the master knows.
type collector struct{ *Master }

// Describe sends nothing, which tells the registry that the series come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	r, err := c.inOffice()
	if err != nil {
		return
	}
	send := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("egret_"+name, help, nil, labels), kind, value)
	}
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	var w world
	r.read(func(present *world) {
		w = world{spec: present.spec, record: present.record, checkpoint: present.checkpoint}
	})
	status, _ := c.Status(r.ctx, struct{}{}) // it fails only before the first term

	send(counter, "restores_total", "Rollbacks to a checkpoint since submission.", float64(status.Restores), nil)
	send(gauge, "plan_epoch", "The epoch of the running plan.", float64(status.Epoch), nil)
	send(gauge, "checkpoint_age_seconds", "Time since the last commit, or since submission.", status.UnpublishedSeconds, nil)
	send(counter, "metrics_dropped_total", "Samples that the master's cache had no room for.", float64(c.cache.Dropped()), nil)
	if w.checkpoint != nil {
		send(gauge, "checkpoint_duration_seconds", "Time from the last checkpoint's marker to its commit.", w.record.Committed().Took.Seconds(), nil)
	}
	for name, sizes := range w.shardSizes() {
		total := int64(0)
		for _, size := range sizes {
			total += size
		}
		send(gauge, "state_bytes", "The component's state in the last checkpoint.", float64(total), prometheus.Labels{"component": name})
	}
	for name, component := range status.Components {
		send(gauge, "parallelism", "The component's instances.", float64(component.Parallelism), prometheus.Labels{"component": name})
	}
	decisions, evaluated := r.pilot.tally()
	for labels, n := range decisions {
		send(counter, "autopilot_decisions_total", "The autopilot's decisions under this master.", float64(n),
			prometheus.Labels{"diagnosis": labels.Diagnosis, "action": labels.Action, "outcome": string(labels.Outcome)})
	}
	send(gauge, "autopilot_evaluation_age_seconds", "Time since the autopilot last looked.", time.Since(evaluated).Seconds(), nil)
}

// observe feeds the master's own metrics to its cache, and runs the autopilot.
func (r *reign) observe() {
	if r.Metrics == nil {
		return
	}
	defer r.pilot.stop()
	ticker := time.NewTicker(wire.HeartbeatInterval)
	defer ticker.Stop()
	for {
		select {
		case <-r.ctx.Done():
			return
		case <-ticker.C:
		}
		samples, _ := r.Metrics.Samples() // those that could be collected
		r.cache.Append("0", time.Now(), samples)
		r.pilot.step()
	}
}
