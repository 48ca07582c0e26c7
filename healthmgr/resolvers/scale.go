package resolvers

import (
	"fmt"
	"math"
	"strings"

	"github.com/egret-stream/egret/healthmgr"
)

// scale gives components the sizes that a diagnosis asks for. Their key groups are dealt by load on the way, and a
// scale-down frees the containers that it can.
func scale() healthmgr.Resolver {
	return healthmgr.Resolver{
		Action: healthmgr.Scale, Diagnoses: []string{healthmgr.UnderProvisioned, healthmgr.OverProvisioned},
		Resolve: func(v *healthmgr.View, d healthmgr.Diagnosis) (healthmgr.Action, bool) {
			a := healthmgr.Action{Parallelism: d.Parallelism, Consolidate: d.Name == healthmgr.OverProvisioned}
			var predictions []string
			for i := range v.Components {
				c := &v.Components[i]
				size, resized := d.Parallelism[c.Name]
				n := len(c.Instances)
				if !resized {
					continue
				}
				if math.IsInf(c.Capacity, 1) {
					predictions = append(predictions, fmt.Sprintf("%s keeps up with %d", c.Name, size))
					continue
				}
				e := healthmgr.Expectation{Measure: healthmgr.MeasureCapacity, Component: c.Name, Before: c.Capacity, Predicted: c.CapacityAt(size)}
				if size > max(c.Need, c.Least) { // it grows because its instances are unevenly used
					e.Measure, e.Before, e.Predicted = healthmgr.MeasureThroughput, c.Throughput, c.Throughput*float64(size)/float64(n)
				}
				predictions = append(predictions, fmt.Sprintf("%s can do %s/s with %d", c.Name, healthmgr.Number(e.Predicted), size))
				// A component with time to spare is mostly timed waking up, which says little of its capacity.
				if size > n && (c.Busiest > 0.25 || c.Name == d.Component && c.Need > n) {
					a.Expect = append(a.Expect, e)
				}
			}
			a.Prediction = strings.Join(predictions, "; ")
			return a, len(d.Parallelism) > 0
		},
	}
}
