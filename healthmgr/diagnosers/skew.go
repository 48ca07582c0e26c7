package diagnosers

import (
	"fmt"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
)

// worthDealing is the least gain for which key groups are dealt again.
const worthDealing = 1.1

// shardsSettle is how long an imbalance must last, so that the key groups' loads are measured mostly after it began.
func shardsSettle(v *healthmgr.View) time.Duration { return max(v.Terms.ScaleUp.For, 20*time.Second) }

// skew finds a keyed component that falls short only because some instances get more than their share.
func skew() healthmgr.Diagnoser {
	return healthmgr.Diagnoser{Name: healthmgr.Skew, Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		for i := range v.Components {
			c := &v.Components[i]
			short, isShort := v.Symptom(detectors.Shortfall, c.Name)
			uneven, isUneven := v.Symptom(detectors.RateSkew, c.Name)
			if !isShort || !isUneven || len(c.Shards) == 0 || v.Explained(c.Name) {
				continue
			}
			// If it would fall short even so, and can grow, the scale-up deals the groups as well.
			even := c.Reach(len(c.Instances))
			if even < worthDealing*c.Throughput || even < 1.05*c.Offered && c.Size > len(c.Instances) {
				continue
			}
			conclude(healthmgr.Diagnosis{
				Component: c.Name, Explains: v.CanTry(healthmgr.Rebalance, c.Name), Throughput: even,
				Wait:   shardsSettle(v) - min(short.For, uneven.For),
				Reason: fmt.Sprintf("%s, as the busiest gets %.1f times its share of the tuples", load(c), uneven.Value),
			})
		}
	}}
}
