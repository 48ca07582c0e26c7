package autopilot

import (
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

// worthShedding is the least share of a component that a scale-down removes.
const worthShedding = 0.2

// A peak holds the needs that may yet be the greatest of the hold period: each is greater than all after it.
type peak []need

type need struct {
	instances int
	at        time.Time
}

// take adds the present need of a component with n instances. It returns the greatest within the hold period, and
// the time since there was one too great for a scale-down.
func (p *peak) take(v *healthmgr.View, instances, n int) (greatest int, surplus time.Duration) {
	needs, hold := *p, v.HoldPeriod
	for len(needs) > 0 && needs[len(needs)-1].instances <= instances {
		needs = needs[:len(needs)-1]
	}
	needs = append(needs, need{instances, v.Now})
	expired := 0
	for expired < len(needs)-1 && v.Now.Sub(needs[expired].at) >= hold {
		expired++
	}
	*p = slices.Delete(needs, 0, expired)
	surplus = v.Measuring
	for _, past := range *p {
		if float64(n-past.instances) < worthShedding*float64(n)-1e-9 {
			surplus = v.Now.Sub(past.at)
		}
	}
	return (*p)[0].instances, surplus
}
