package diagnosers

import (
	"fmt"
	"slices"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// slowHost finds a node on which tuples take longer than they should, once that costs the topology something.
func slowHost() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.SlowHost, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		for _, s := range v.Symptoms {
			c := v.Component(s.Component)
			if s.Name != detectors.TimeSkew || c == nil || v.Explained(c.Name) {
				continue
			}
			node := v.Containers[slices.IndexFunc(v.Containers, func(k healthmgr.Container) bool { return k.ID == s.Container })].Node
			var slow healthmgr.InstanceView
			against := "it used to"
			for _, in := range c.Instances {
				if v.Containers[in.Container].Node != node {
					against = "on other nodes"
				} else if in.Slowdown > 0 && in.Busy > slow.Busy {
					slow = in
				}
			}
			// A slow host that still has time to spare does no harm. And if the component would fall short on the
			// best of hosts, that comes first, unless sizing it by this one would make it far too large.
			const gross = 2.5
			healthy := float64(len(c.Instances)) * slow.Slowdown / slow.Cost
			if slow.Busy < max(v.Terms.Objectives.Utilization, 0.9) || healthy < c.Offered && c.Size > len(c.Instances) && slow.Slowdown < gross {
				continue
			}
			d := healthmgr.Diagnosis{
				Component: c.Name, Container: s.Container, Throughput: healthy, Wait: min(v.Terms.ScaleUp.For, 2*brief) - s.For,
				Explains: v.CanTry(healthmgr.Reschedule, c.Name) && v.Room(node) > 0,
				Reason: fmt.Sprintf("%s needs %s ms a tuple on %s, which is %.1f times as long as %s",
					c.Name, healthmgr.Number(1000*slow.Cost), node, slow.Slowdown, against),
			}
			if v.Room(node) == 0 {
				d.Hold, d.Reason = true, d.Reason+", and no other node has room"
			}
			conclude(d)
		}
	}}
}
