package drill

import (
	"math"
	"math/rand/v2"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/schema"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

// A tuple has no key of its own, since the bolts that read it may differ in which keys are hot, and when.
type tuple struct {
	Draw  uint32 // evenly spread
	Phase uint32 // of the workload when the tuple was made
}

// drawStep is 2³² over the golden ratio. Any short run of its multiples is spread evenly.
const drawStep = 0x9e3779b9

// A keyring gives one bolt's key for each tuple. There is one key in each key group, and the hot ones come first.
type keyring struct {
	keys []uint32   // in an order that the seed decides
	hot  [][]uint64 // by phase: the draw below which each hot key's share ends
}

func newKeyring(s *scenario.Scenario, component int) (*keyring, error) {
	hash, err := schema.KeyFor[uint32]()
	if err != nil {
		return nil, err
	}
	k := &keyring{keys: make([]uint32, plan.DefaultKeyGroups), hot: make([][]uint64, 2*len(s.Events)+1)}
	for key, missing := uint32(1), len(k.keys); missing > 0; key++ {
		if group := plan.KeyGroup(hash.Hash(key), len(k.keys)); k.keys[group] == 0 {
			k.keys[group] = key
			missing--
		}
	}
	rand.New(rand.NewPCG(s.Seed, uint64(component))).Shuffle(len(k.keys), func(i, j int) {
		k.keys[i], k.keys[j] = k.keys[j], k.keys[i]
	})
	workload, edges := scenario.NewWorkload(s, s.Seed), []int{0}
	for _, e := range s.Events {
		edges = append(edges, int(e.At.Seconds()), int((e.At + e.For).Seconds()))
	}
	for _, second := range edges {
		state, sum := workload.At(second), 0.0
		k.hot[state.Phase] = nil
		for _, share := range state.Settings[component].Hot {
			sum += share
			k.hot[state.Phase] = append(k.hot[state.Phase], uint64(math.Round(sum*(1<<32))))
		}
	}
	return k, nil
}

func (k *keyring) key(t tuple) uint32 {
	hot, draw, taken := k.hot[t.Phase], uint64(t.Draw), uint64(0)
	for i, end := range hot {
		if draw < end {
			return k.keys[i]
		}
		taken = end
	}
	cold := k.keys[len(hot):]
	return cold[(draw-taken)*uint64(len(cold))/(1<<32-taken)]
}
