package diagnosers

import (
	"fmt"

	"github.com/egret-stream/egret/healthmgr"
)

// outOfBounds finds sizes that the limits in force do not allow, as when a schedule's window opens.
func outOfBounds() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.UnderProvisioned, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		total := 0
		for i := range v.Components {
			c := &v.Components[i]
			n, limits := len(c.Instances), v.Terms.Limits.Components[c.Name]
			total += n
			resize := func(name string, size int, why string, args ...any) {
				conclude(healthmgr.Diagnosis{
					Name: name, Component: c.Name, Parallelism: map[string]int{c.Name: size},
					Reason: fmt.Sprintf("%s has %s, and ", c.Name, instances(n)) + fmt.Sprintf(why, args...),
				})
			}
			switch {
			case n < min(c.Least, c.Size):
				resize(healthmgr.UnderProvisioned, min(c.Least, c.Size), "the policy asks for at least %d", limits.Min)
			case n <= c.Most:
			case limits.Max > 0 && n > limits.Max:
				resize(healthmgr.OverProvisioned, c.Most, "the policy allows %d", limits.Max)
			case limits.MaxRate > 0 && c.Rate > 1.1*limits.MaxRate:
				resize(healthmgr.OverProvisioned, c.Most, "they do %s/s where max_rate is %s/s", healthmgr.Number(c.Rate), healthmgr.Number(limits.MaxRate))
			}
		}
		n, limits := len(v.Containers), v.Terms.Limits.Containers
		switch {
		case v.ContainersPinned:
		case n < min(limits.Min, total) && v.Room() > 0:
			conclude(healthmgr.Diagnosis{Reason: fmt.Sprintf("the policy asks for at least %d containers, and there are %d", limits.Min, n)})
		case limits.Max > 0 && n > limits.Max:
			conclude(healthmgr.Diagnosis{Name: healthmgr.OverProvisioned, Reason: fmt.Sprintf("the policy allows %d containers, and there are %d", limits.Max, n)})
		}
	}}
}
