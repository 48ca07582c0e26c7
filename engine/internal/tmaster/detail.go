package tmaster

import (
	"context"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

func (m *Master) detail(ctx context.Context, _ struct{}) (d control.Detail, err error) {
	status, err := m.Status(ctx, struct{}{})
	if err != nil {
		return d, err
	}
	m.reign.Load().read(func(w *world) { d = w.detail(status, time.Now()) })
	self := m.location()
	d.Containers = slices.Insert(d.Containers, 0,
		control.ContainerDetail{Node: self.Node, PID: self.PID, Addr: self.Addr, Instances: []string{}})
	return d, nil
}

func (w *world) detail(status control.Status, now time.Time) control.Detail {
	d := control.DetailOf(status, w.record, w.spec, w.plan())
	if d.Measured = &now; w.record.Phase != record.Running {
		return d
	}
	emitted := map[[2]string]float64{} // by component and stream
	for _, c := range d.Components {
		for i, in := range c.Instances {
			first, last, seconds := w.measures.span(plan.Task{ID: in.Task, Container: in.Container}, w.record.Attempt, now, historyLength)
			if seconds == 0 {
				continue
			}
			measureInstance(&c.Instances[i], first, last, seconds)
			for j, stream := range c.Outputs {
				emitted[[2]string{c.Name, stream}] += float64(last.Out[j]-first.Out[j]) / seconds
			}
		}
	}
	for i, e := range d.Edges {
		d.Edges[i].Rate = emitted[[2]string{e.From, e.Stream}]
	}
	for i, c := range d.Containers {
		measureContainer(&d.Containers[i], w.measures.fresh(c.ID, w.record.Attempt, now))
	}
	d.Summarize()
	return d
}

func measureInstance(in *control.Instance, first, last wire.TaskStats, seconds float64) {
	in.Work = control.Work{
		Measured:     true,
		Rate:         float64(last.In-first.In) / seconds,
		Errors:       float64(last.Errors-first.Errors) / seconds,
		Utilization:  min((last.Busy-first.Busy).Seconds()/seconds, 1),
		Backpressure: min((last.Blocked-first.Blocked).Seconds()/seconds, 1),
		QueueSeconds: last.QueuedTime.Seconds(),
	}
	if in.QueueTuples = last.QueuedTuples; last.Told {
		in.LagSeconds = new(last.Lag.Seconds())
	}
	if last.Stuck >= time.Second {
		in.StuckSeconds = last.Stuck.Seconds()
	}
	for _, hot := range last.HotKeys {
		in.HotKeys = append(in.HotKeys, control.HotKey{Key: hot.Key, Share: hot.Share})
	}
}

func measureContainer(c *control.ContainerDetail, history []measurement) {
	if len(history) < 2 {
		return
	}
	first, last := history[0], history[len(history)-1]
	if seconds := (last.Uptime - first.Uptime).Seconds(); seconds > 0 {
		c.Measured, c.Memory = true, last.Memory
		c.CPU, c.CPUWait = (last.CPU-first.CPU).Seconds()/seconds, max((last.CPUWait-first.CPUWait).Seconds()/seconds, 0)
	}
}
