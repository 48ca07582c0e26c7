package diagnosers

import (
	"fmt"
	"slices"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// crowdedContainer finds a container that is near its memory limit, or whose lack of CPU holds an instance back.
// Its instances then look slow, through no fault of their host's or of their number.
func crowdedContainer() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.CrowdedContainer, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		for _, s := range v.Symptoms {
			if s.Name != detectors.CPU && s.Name != detectors.Memory || s.Container == 0 {
				continue
			}
			at := slices.IndexFunc(v.Containers, func(c healthmgr.Container) bool { return c.ID == s.Container })
			k := v.Containers[at]
			d := healthmgr.Diagnosis{Container: k.ID, Wait: v.Terms.ScaleUp.For - s.For}
			d.Reason = fmt.Sprintf("container %d holds %.0f MiB of the %.0f MiB reserved for it", k.ID, k.Used.Memory/(1<<20), k.Reserved.Memory/(1<<20))
			if s.Name == detectors.CPU {
				victim := slices.IndexFunc(v.Components, func(c healthmgr.ComponentView) bool {
					return v.Has(detectors.Shortfall, c.Name) &&
						slices.ContainsFunc(c.Instances, func(in healthmgr.InstanceView) bool { return in.Container == at })
				})
				if victim < 0 {
					continue
				}
				d.Component = v.Components[victim].Name
				d.Explains = v.CanTry(healthmgr.Repack, d.Component) && v.Room() > 0
				d.Reason = fmt.Sprintf("container %d uses %s of its %s cores and waits for %s more, while %s",
					k.ID, healthmgr.Number(k.Used.CPU), healthmgr.Number(k.Reserved.CPU), healthmgr.Number(k.CPUWait), load(&v.Components[victim]))
			}
			if v.Room() == 0 {
				d.Name, d.Hold, d.Reason = healthmgr.ClusterFull, true, d.Reason+", and the cluster has no room for another"
			}
			conclude(d)
		}
	}}
}
