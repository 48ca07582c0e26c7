// Package detectors has the autopilot's built-in detectors. A symptom has the name of its detector, and the policy
// sets the threshold by that name.
package detectors

import "github.com/egret-stream/egret/healthmgr"

// The symptoms.
const (
	Backpressure   = "backpressure"
	QueueDepth     = "queue_depth"
	QueueGrowth    = "queue_growth"
	Lag            = "lag"
	Utilization    = "utilization"
	Shortfall      = "shortfall"
	Overload       = "overload"
	RateSkew       = "rate_skew"
	TimeSkew       = "time_skew"
	CPU            = "cpu"
	Memory         = "memory"
	NoProgress     = "no_progress"
	Errors         = "errors"
	Crashes        = "crashes"
	CommitAge      = "commit_age"
	WatermarkAge   = "watermark_age"
	MissingMetrics = "missing_metrics"
)

// All gives the built-in detectors.
func All() []healthmgr.Detector {
	return []healthmgr.Detector{
		shortfall(), overload(), lag(), utilization(), backpressure(), queueDepth(), queueGrowth(), rateSkew(), timeSkew(),
		cpu(), memory(), noProgress(), errorRate(), crashes(), commitAge(), watermarkAge(), missingMetrics(),
	}
}

// perComponent makes a detector that fires for each component whose measure is above the threshold.
func perComponent(name string, measure func(*healthmgr.View, *healthmgr.ComponentView) float64) healthmgr.Detector {
	return healthmgr.Detector{Name: name, Detect: func(v *healthmgr.View, above float64, raise func(healthmgr.Symptom)) {
		for i := range v.Components {
			if value := measure(v, &v.Components[i]); value > above {
				raise(healthmgr.Symptom{Component: v.Components[i].Name, Value: value})
			}
		}
	}}
}

// perInstance is perComponent for the greatest measure among a component's instances.
func perInstance(name string, measure func(*healthmgr.InstanceView) float64) healthmgr.Detector {
	return perComponent(name, func(_ *healthmgr.View, c *healthmgr.ComponentView) (greatest float64) {
		for i := range c.Instances {
			greatest = max(greatest, measure(&c.Instances[i]))
		}
		return greatest
	})
}

// perContainer makes a detector that fires for each container with a reservation whose measure is above the threshold.
func perContainer(name string, measure func(healthmgr.Container) float64) healthmgr.Detector {
	return healthmgr.Detector{Name: name, Detect: func(v *healthmgr.View, above float64, raise func(healthmgr.Symptom)) {
		for _, c := range v.Containers {
			if c.Reserved.CPU > 0 && c.Reserved.Memory > 0 && measure(c) > above {
				raise(healthmgr.Symptom{Container: c.ID, Value: measure(c)})
			}
		}
	}}
}

// overall makes a detector for a measure of the whole topology, which needs no settled measurements.
func overall(name string, measure func(*healthmgr.View) float64) healthmgr.Detector {
	return healthmgr.Detector{Name: name, Always: true, Detect: func(v *healthmgr.View, above float64, raise func(healthmgr.Symptom)) {
		if value := measure(v); value > above {
			raise(healthmgr.Symptom{Value: value})
		}
	}}
}
