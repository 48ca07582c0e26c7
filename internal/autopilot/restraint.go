package autopilot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/policy"
)

// restrain shows the stages what past actions and people's orders leave open.
func (m *Memory) restrain(v *healthmgr.View) {
	v.HoldPeriod, v.ContainersPinned = m.holdPeriod(v), v.Now.Before(m.PinnedContainers)
	v.CanTry = func(action, component string) bool { return m.canTry(v, action, component) }
	v.Room = func(except ...string) int { return m.room(v, except) }
}

func (m *Memory) holdPeriod(v *healthmgr.View) time.Duration {
	hold := v.Terms.ScaleDown.For
	if v.Now.Sub(m.Reversed) < reversalMemory {
		return max(hold, min(hold<<m.Reversals, longestHold))
	}
	return hold
}

func (m *Memory) canTry(v *healthmgr.View, action, component string) bool {
	mode, refusal := m.permits(v, action)
	return refusal == "" && (mode == policy.Auto || v.Terms.Mode == policy.Advise) && !v.Now.Before(m.retry(action, component))
}

// retry gives the time until which an action that did not help a component is held back, which may be long past.
func (m *Memory) retry(action, component string) time.Time {
	return m.Setbacks[setbackKey{action, component}.String()].Until
}

func (m *Memory) room(v *healthmgr.View, except []string) int {
	if v.Now.Before(m.FullUntil) {
		return 0
	}
	if len(v.Observation.Cluster.Nodes) == 0 {
		return healthmgr.Unlimited
	}
	room := 0
	for _, n := range v.Observation.Cluster.Nodes {
		if !m.avoids(v, n.Name) && !slices.Contains(except, n.Name) {
			room += n.Room
		}
	}
	return room
}

func (m *Memory) avoids(v *healthmgr.View, node string) bool { return v.Now.Before(m.Avoid[node]) }

// permits gives the mode in which an action may be taken, or else why it may not.
func (m *Memory) permits(v *healthmgr.View, action string) (mode policy.Mode, refusal string) {
	allowance := v.Terms.Resolvers[action]
	if rule, forbidden := v.Terms.Forbidden[action]; forbidden {
		return policy.Off, fmt.Sprintf("the rule %s forbids it", rule)
	}
	if allowance.Mode == policy.Off {
		return policy.Off, "the policy has turned it off"
	}
	recent := 0
	for _, at := range m.Acted[action] {
		if v.Now.Sub(at) < time.Hour {
			recent++
		}
	}
	if allowance.MaxPerHour > 0 && recent >= allowance.MaxPerHour {
		return policy.Off, fmt.Sprintf("the policy allows %d an hour", allowance.MaxPerHour)
	}
	if allowance.Mode == policy.Advise {
		return policy.Advise, ""
	}
	return cmp.Or(v.Terms.Mode, policy.Auto), ""
}

// allows is permits for an action at hand. It also holds a topology's own resolvers to the limits.
func (s *step) allows(name string, d healthmgr.Diagnosis, a healthmgr.Action) (policy.Mode, string) {
	v := s.v
	if retry := s.retry(name, d.Component); name != healthmgr.Scale && v.Now.Before(retry) {
		return policy.Off, fmt.Sprintf("it did not the last time, and waits another %v", retry.Sub(v.Now).Round(time.Second))
	}
	instances := 0
	for _, c := range v.Components {
		instances += cmp.Or(a.Parallelism[c.Name], len(c.Instances))
	}
	if v.ContainersPinned && instances < len(v.Containers) {
		return policy.Off, fmt.Sprintf("the number of containers is pinned at %d, and each needs an instance", len(v.Containers))
	}
	for _, component := range slices.Sorted(maps.Keys(a.Parallelism)) {
		c, size := v.Component(component), a.Parallelism[component]
		if c == nil {
			return policy.Off, fmt.Sprintf("there are no measurements of a component %q", component)
		}
		n, direction := len(c.Instances), "scale_up"
		if size < n {
			direction = "scale_down"
		}
		if size > max(c.Most, n) || size < min(c.Least, n) {
			return policy.Off, fmt.Sprintf("%s must have %d to %d instances", component, c.Least, c.Most)
		}
		if rule, forbidden := v.Terms.Forbidden[direction]; forbidden && name != healthmgr.Undo {
			return policy.Off, fmt.Sprintf("the rule %s forbids it", rule)
		}
	}
	return s.permits(v, name)
}
