package resolvers

import (
	"fmt"
	"slices"

	"github.com/egret-stream/egret/healthmgr"
)

// repack spreads a crowded container's instances over more or larger containers, and brings the number of
// containers within the policy's limits.
func repack() healthmgr.Resolver {
	return healthmgr.Resolver{
		Action:    healthmgr.Repack,
		Diagnoses: []string{healthmgr.CrowdedContainer, healthmgr.UnderProvisioned, healthmgr.OverProvisioned},
		Resolve: func(v *healthmgr.View, d healthmgr.Diagnosis) (healthmgr.Action, bool) {
			if d.Name == healthmgr.CrowdedContainer {
				return relieve(v, d.Container), !v.ContainersPinned
			}
			limits, instances := v.Terms.Limits.Containers, 0
			for _, c := range v.Components {
				instances += len(c.Instances)
			}
			n := min(limits.Min, instances, len(v.Containers)+v.Room())
			if d.Name == healthmgr.OverProvisioned {
				n = limits.Max
			}
			return healthmgr.Action{Containers: n, Prediction: fmt.Sprintf("the topology keeps up in %d containers", n)}, len(d.Parallelism) == 0
		},
	}
}

// relieve takes each of a container's instances to need its share of what the container needs, with room to spare.
func relieve(v *healthmgr.View, id int) healthmgr.Action {
	const aim = 0.7 // of a reservation
	at := slices.IndexFunc(v.Containers, func(c healthmgr.Container) bool { return c.ID == id })
	k := v.Containers[at]
	// Busy time stands for CPU, and is the best guess at who holds the memory, too.
	weight := func(in healthmgr.InstanceView) float64 { return 0.1 + in.Busy }
	total := 0.0
	for _, c := range v.Components {
		for _, in := range c.Instances {
			if in.Container == at {
				total += weight(in)
			}
		}
	}
	a := healthmgr.Action{
		Relieve: []int{id}, Demand: v.Demand(nil),
		Prediction: fmt.Sprintf("no container needs more than %.0f%% of its reservation", 100*aim),
		Expect:     []healthmgr.Expectation{{Measure: healthmgr.MeasureCrowding, Before: k.Crowding(), Predicted: aim}},
	}
	for _, c := range v.Components {
		for _, in := range c.Instances {
			if share, known := weight(in)/total/aim, a.Demand[c.Name]; in.Container == at {
				a.Demand[c.Name] = healthmgr.Resources{
					CPU: max(known.CPU, share*(k.Used.CPU+k.CPUWait)), Memory: max(known.Memory, share*k.Used.Memory),
				}
			}
		}
	}
	return a
}
