package detectors

import (
	"slices"

	"github.com/egret-stream/egret/healthmgr"
)

// timeSkew marks the containers in which every instance that is busy enough to tell needs longer for a tuple than
// it should. The symptom names the component of the busiest.
func timeSkew() healthmgr.Detector {
	return healthmgr.Detector{Name: TimeSkew, Detect: func(v *healthmgr.View, above float64, raise func(healthmgr.Symptom)) {
		slow := func(in healthmgr.InstanceView) bool { return in.Slowdown > above }
		if !slices.ContainsFunc(v.Components, func(c healthmgr.ComponentView) bool { return slices.ContainsFunc(c.Instances, slow) }) {
			return
		}
		type suspect struct {
			healthmgr.Symptom
			busy    float64
			cleared bool
		}
		suspects := make([]suspect, len(v.Containers))
		for _, c := range v.Components {
			for _, in := range c.Instances {
				switch s := &suspects[in.Container]; {
				case in.Slowdown == 0:
				case !slow(in):
					s.cleared = true
				case in.Busy > s.busy+0.05: // the margin keeps two alike from taking turns
					s.Component, s.Value, s.busy = c.Name, in.Slowdown, in.Busy
				}
			}
		}
		for i, s := range suspects {
			if s.Component != "" && !s.cleared {
				s.Container = v.Containers[i].ID
				raise(s.Symptom)
			}
		}
	}}
}
