// Package diagnosers has the autopilot's built-in diagnosers, which tell from symptoms what the cause is.
package diagnosers

import (
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// All gives the built-in diagnosers. Those that can explain a shortfall come before the one that adds instances.
func All() []healthmgr.Diagnoser {
	return []healthmgr.Diagnoser{
		noData(), crashLoop(), commitStalled(), watermarkStuck(),
		stalled(), crowdedContainer(), slowHost(), hotKey(), skew(),
		outOfBounds(), underProvisioned(), atLimit(), overProvisioned(),
	}
}

// brief is how long plain evidence must last. It lets the measurements take in a step whole.
const brief = 3 * time.Second

// pressed reports whether input waits for a component: it is flat out, or its queue is deep or growing, or what
// feeds it is blocked while it is not.
func pressed(v *healthmgr.View, c *healthmgr.ComponentView) bool {
	if v.Has(detectors.Utilization, c.Name) {
		return true
	}
	return c.Busiest > c.Blocked && (v.Has(detectors.QueueDepth, c.Name) || v.Has(detectors.QueueGrowth, c.Name) ||
		slices.ContainsFunc(c.Inputs, func(in healthmgr.Input) bool { return v.Has(detectors.Backpressure, v.Components[in.From].Name) }))
}

// lagging reports whether a component's input has used up its share of max_lag, or a rule of the policy says so.
func lagging(v *healthmgr.View, c *healthmgr.ComponentView) bool {
	return slices.ContainsFunc(v.Symptoms, func(s healthmgr.Symptom) bool {
		return s.Name == detectors.Lag && (s.Component == "" || c.Lag >= v.Component(s.Component).Lag)
	})
}

// load says what a component is offered and can do.
func load(c *healthmgr.ComponentView) string {
	text := fmt.Sprintf("%s is offered %s/s", c.Name, healthmgr.Number(c.Offered))
	if c.Burst > 10*c.Offered {
		text += fmt.Sprintf(", in bursts of about %s,", healthmgr.Number(c.Burst))
	} else if c.Backlog > 10*c.Offered {
		text += fmt.Sprintf(", with %s tuples to catch up on,", healthmgr.Number(c.Backlog))
	}
	return fmt.Sprintf("%s and its %s can do %s/s", text, instances(len(c.Instances)), healthmgr.Number(c.Throughput))
}

func instances(n int) string {
	if n == 1 {
		return "1 instance"
	}
	return fmt.Sprintf("%d instances", n)
}
