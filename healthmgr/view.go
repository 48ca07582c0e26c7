package healthmgr

import (
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr/policy"
)

// A View is what the stages go by: the latest observation, what has been measured since the last change, and the
// terms in force. Rates are tuples a second.
type View struct {
	Now         time.Time
	Terms       policy.Terms
	Observation *Observation

	// Components and Containers are empty until there are complete measurements from after the last change.
	Components []ComponentView
	Containers []Container   // smoothed
	Measuring  time.Duration // for how long there have been
	Missing    time.Duration // for how long a running topology's metrics have been incomplete

	Lag     float64 // seconds; the greatest of the spouts that can tell
	Growing bool    // the backlog has grown over the last 10 s

	Symptoms  []Symptom
	Diagnoses []Diagnosis

	// The rest comes from what the autopilot remembers.

	// HoldPeriod is how long a surplus must last before it is shed. It is longer after a scale-down had to be reversed.
	HoldPeriod time.Duration
	// ContainersPinned says that a person has fixed the number of containers for the time being.
	ContainersPinned bool
	// CanTry reports whether an action would be carried out for a component: the policy lets it, and it has not just
	// been tried in vain. A diagnosis whose remedy cannot be tried should not keep other remedies away.
	CanTry func(action, component string) bool
	// Room counts the containers that the cluster could add, leaving out the nodes being avoided and those given.
	Room func(except ...string) int
}

// A ComponentView is one component's measurements.
type ComponentView struct {
	*Component
	Instances []InstanceView

	Rate, Errors  float64
	Busy, Blocked float64 // the instances' mean
	Busiest       float64

	// Capacity is the rate that the instances could do if all were always busy. It is infinite if tuples take
	// them no measurable time, or if they have yet to finish any.
	Capacity float64
	// Throughput is the rate that they can do with their tuples spread as they are.
	Throughput float64
	// Measured says that both rest on enough tuples since the last change, and not on older ones.
	Measured bool
	// CPU is the cores that an instance uses while it is busy, as far as its containers' use tells.
	CPU float64

	// Offered is the rate that it would get if all the input were read as it comes, and Backlog the tuples that
	// the unread input will become by the time that it gets here.
	Offered, Backlog float64
	// Burst is the tuples that it gets at once when a window upstream fires. The spouts wait until it has taken them.
	// Waiting is the share of the time that it spends waiting for others to take theirs.
	Burst, Waiting float64
	// Behind says that input waits to be read by one of the spouts that feed it, beyond what noise would leave,
	// and Lag is the greatest of theirs.
	Behind bool
	Lag    float64

	Sizing
}

// An InstanceView is one instance's measurements, smoothed over a few seconds.
type InstanceView struct {
	Instance
	QueueGrowth float64       // seconds a second
	Cost        float64       // seconds a tuple; 0 until it has finished enough
	Stuck       time.Duration // busy, without finishing a tuple
	// Slowdown is its node's cost over that of the component's other nodes or, if there are none, over the
	// component's usual cost. It is 0 where that cannot be told.
	Slowdown float64
}

// Component finds a component by name, or gives nil.
func (v *View) Component(name string) *ComponentView {
	for i := range v.Components {
		if v.Components[i].Name == name {
			return &v.Components[i]
		}
	}
	return nil
}

// Symptom finds the longest-lasting symptom of a name, of one component or, if that is empty, of any.
func (v *View) Symptom(name, component string) (found Symptom, ok bool) {
	for _, s := range v.Symptoms {
		if s.Name == name && (component == "" || s.Component == component) && (!ok || s.For > found.For) {
			found, ok = s, true
		}
	}
	return found, ok
}

// Has reports whether there is such a symptom.
func (v *View) Has(name, component string) bool {
	_, ok := v.Symptom(name, component)
	return ok
}

// Explained reports whether an earlier diagnosis explains a component's shortfall.
func (v *View) Explained(component string) bool {
	return slices.ContainsFunc(v.Diagnoses, func(d Diagnosis) bool { return d.Explains && d.Component == component })
}

// Behind reports whether any component is.
func (v *View) Behind() bool {
	for i := range v.Components {
		if v.Components[i].Behind {
			return true
		}
	}
	return false
}

// Suspect reports whether an instance has been at one tuple for much longer than the component's tuples take.
func (c *ComponentView) Suspect(in InstanceView) bool {
	return in.Stuck.Seconds() >= 2+3*float64(len(c.Instances))/c.Capacity
}

// Crowding gives the greater share of its reservation that a container needs, of CPU or of memory.
func (c Container) Crowding() float64 {
	if c.Reserved.CPU <= 0 || c.Reserved.Memory <= 0 {
		return 0
	}
	return max((c.Used.CPU+c.CPUWait)/c.Reserved.CPU, c.Used.Memory/c.Reserved.Memory)
}
