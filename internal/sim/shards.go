package sim

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/plan"
)

const keyGroups = plan.DefaultKeyGroups

// shards are a keyed component's key groups. All have the same share of the ordinary keys, so their measured loads
// follow from one figure for those keys and one for each hot key.
type shards struct {
	owners []int // the instance of each
	hotAt  []int // the shard of each hot key, for as many as there may be

	even float64   // the recent tuples of ordinary keys, over all shards
	hot  []float64 // the same for each hot key

	// What the autopilot was last shown, and the figures that it came from.
	shown      []float64
	hotKey     string
	shownTotal float64
	shownHot   []float64 // shares
}

func newShards(random *rand.Rand) *shards { return &shards{hotAt: random.Perm(keyGroups)} }

func ordinary(hot []float64) float64 {
	share := 1.0
	for _, h := range hot {
		share -= h
	}
	return max(share, 0)
}

// share gives each instance its true share of the tuples.
func (s *shards) share(hot []float64, instances []instance) {
	for j := range instances {
		instances[j].share = 0
	}
	each := ordinary(hot) / keyGroups
	for _, owner := range s.owners {
		instances[owner].share += each
	}
	for key, share := range hot {
		instances[s.owners[s.hotAt[key]]].share += share
	}
}

// count adds a second's tuples to the loads, which fade as the master's do.
func (s *shards) count(tuples float64, hot []float64) {
	keep := math.Exp(-1.0 / autopilot.LoadMemory)
	for len(s.hot) < len(hot) {
		s.hot, s.shownHot = append(s.hot, 0), append(s.shownHot, 0)
	}
	s.even = s.even*keep + tuples*ordinary(hot)
	for key := range s.hot {
		if s.hot[key] *= keep; key < len(hot) {
			s.hot[key] += tuples * hot[key]
		}
	}
}

func (s *shards) forget() {
	s.even = 0
	clear(s.hot)
}

func (s *shards) loads() []float64 {
	loads := slices.Repeat([]float64{s.even / keyGroups}, keyGroups)
	for key, load := range s.hot {
		loads[s.hotAt[key]] += load
	}
	return loads
}

// show gives the shares of the busiest shards and the hottest key, and works them out only if they have changed.
func (s *shards) show() (shares []float64, hotKey string) {
	// Below plenty, autopilot.Shares goes by the number of tuples as well as by their spread.
	const plenty, noticeable = 1000, 2e-4
	total := s.even
	for _, load := range s.hot {
		total += load
	}
	stale := s.shown == nil || min(total, s.shownTotal) < plenty && math.Abs(total-s.shownTotal) > 0.25*s.shownTotal+1
	for key, load := range s.hot {
		stale = stale || total > 1 && math.Abs(load/total-s.shownHot[key]) > noticeable
	}
	if !stale {
		return s.shown, s.hotKey
	}
	var busiest int
	s.shown, busiest = autopilot.Shares(s.loads(), keyGroups)
	s.hotKey, s.shownTotal = "", total
	for key, load := range s.hot {
		if s.shownHot[key] = load / max(total, tiny); s.hotAt[key] == busiest && load > s.even/keyGroups {
			s.hotKey = "hot-" + strconv.Itoa(key+1)
		}
	}
	return s.shown, s.hotKey
}
