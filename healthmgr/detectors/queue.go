package detectors

import "github.com/egret-stream/egret/healthmgr"

// queueDepth marks the components for which work waits in the stream manager. Queues hold about 100 ms, so a deep
// one shows within a moment which reader is behind.
func queueDepth() healthmgr.Detector {
	return perInstance(QueueDepth, func(in *healthmgr.InstanceView) float64 { return in.Queue })
}

// queueGrowth marks the components whose queues are filling.
func queueGrowth() healthmgr.Detector {
	return perInstance(QueueGrowth, func(in *healthmgr.InstanceView) float64 { return in.QueueGrowth })
}
