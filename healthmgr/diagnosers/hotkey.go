package diagnosers

import (
	"cmp"
	"fmt"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// hotKey finds a key group that needs more than one instance can do. All that can be done is to give it one to itself.
func hotKey() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.HotKey, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		for i := range v.Components {
			c := &v.Components[i]
			s, short := v.Symptom(detectors.Shortfall, c.Name)
			n := len(c.Instances)
			if !short || len(c.Shards) == 0 || v.Explained(c.Name) || c.Shards[0]*c.Offered <= c.Capacity/float64(n) || c.Size > n {
				continue
			}
			conclude(healthmgr.Diagnosis{
				Component: c.Name, Explains: true, Throughput: c.Reach(n), Wait: shardsSettle(v) - s.For,
				Hold: c.Reach(n) < worthDealing*c.Throughput,
				Reason: fmt.Sprintf("%s brings %.0f%% of the tuples of %s, which is %s/s, and one instance can do %s/s",
					cmp.Or(keyName(c), "one key group"), 100*c.Shards[0], c.Name,
					healthmgr.Number(c.Shards[0]*c.Offered), healthmgr.Number(c.Capacity/float64(n))),
			})
		}
	}}
}

func keyName(c *healthmgr.ComponentView) string {
	if c.HotKey == "" {
		return ""
	}
	return "the key " + c.HotKey
}
