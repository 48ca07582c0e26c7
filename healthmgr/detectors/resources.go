package detectors

import "github.com/egret-stream/egret/healthmgr"

// cpu marks the containers that use up their reserved cores and wait for more. One that takes more than its share
// from an idle node does not wait, and comes to no harm.
func cpu() healthmgr.Detector {
	const waiting = 0.2 // of the time that it runs
	return perContainer(CPU, func(c healthmgr.Container) float64 {
		if c.CPUWait < waiting*c.Used.CPU {
			return 0
		}
		return c.Used.CPU / c.Reserved.CPU
	})
}

// memory marks the containers that are near their memory limit.
func memory() healthmgr.Detector {
	return perContainer(Memory, func(c healthmgr.Container) float64 { return c.Used.Memory / c.Reserved.Memory })
}
