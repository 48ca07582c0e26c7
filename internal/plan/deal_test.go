package plan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// drawLoads gives loads that are unknown, even, or as skewed as the words of a book.
func drawLoads(t *rapid.T, shards int) []float64 {
	switch rapid.IntRange(0, 2).Draw(t, "kind") {
	case 0:
		return nil
	case 1:
		return rapid.SliceOfN(rapid.Float64Range(0, 1000), 0, shards).Draw(t, "loads")
	}
	loads := make([]float64, shards)
	for rank, shard := range rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)).Perm(shards) {
		loads[shard] = 1000 / float64(rank+1)
	}
	return loads
}

func drawDeal(t *rapid.T) (owners []int, loads []float64, n int) {
	n = rapid.IntRange(1, 12).Draw(t, "instances")
	owners = rapid.SliceOfN(rapid.IntRange(-1, n+1), 1, 200).Draw(t, "owners")
	return owners, drawLoads(t, len(owners)), n
}

func differences[T comparable](a, b []T) (n int) {
	for i := range a {
		if a[i] != b[i] {
			n++
		}
	}
	return n
}

// No instance is above the mean by more than one shard.
func TestADealIsAsEvenAsItsHeaviestShardAllows(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		owners, loads, n := drawDeal(t)
		weights, held, total := weigh(loads, len(owners)), make([]float64, n), 0.0
		for shard, owner := range Deal(owners, loads, n) {
			held[owner] += weights[shard]
			total += weights[shard]
		}
		if mean := total / float64(n); slices.Max(held) > max(1.01*mean, mean+slices.Max(weights))+1e-9 {
			t.Fatalf("the instances hold %v, and the heaviest shard weighs %v", held, slices.Max(weights))
		}
	})
}

func TestAShardAboveTheLevelGetsAnInstanceToItself(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		owners, _, n := drawDeal(t)
		loads, hot := slices.Repeat([]float64{1}, len(owners)), rapid.IntRange(0, len(owners)-1).Draw(t, "hot")
		loads[hot] = 2 * float64(len(owners))
		dealt := Deal(owners, loads, n+1)
		for shard, owner := range dealt {
			if shard != hot && owner == dealt[hot] {
				t.Fatalf("shard %d shares instance %d with the hot one", shard, owner)
			}
		}
	})
}

func TestDealingAgainMovesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		owners, loads, n := drawDeal(t)
		dealt := Deal(owners, loads, n)
		if again := Deal(dealt, loads, n); !slices.Equal(again, dealt) {
			t.Fatalf("%v has become %v", dealt, again)
		}
	})
}

func TestResizingMovesLittleAndLeavesNoInstanceIdle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shards := rapid.SampledFrom([]int{16, 128, DefaultKeyGroups}).Draw(t, "shards")
		sizes := rapid.IntRange(1, min(shards, 200))
		from, to := sizes.Draw(t, "from"), sizes.Draw(t, "to")
		before := Deal(slices.Repeat([]int{-1}, shards), nil, from)
		after := Deal(before, nil, to)
		if used := len(slices.Compact(slices.Sorted(slices.Values(after)))); used != to {
			t.Fatalf("%d of %d instances have shards", used, to)
		}
		// Those of the instances that come or go must move. Rounding may add one for each instance.
		must := shards * (max(from, to) - min(from, to)) / max(from, to)
		if moved := differences(before, after); moved > must+max(from, to) {
			t.Fatalf("%d shards have moved, where about %d must", moved, must)
		}
	})
}

// Stored state depends on these values.
func TestKeyGroupsNeverChange(t *testing.T) {
	for _, c := range []struct {
		hash         uint64
		groups, want int
	}{
		{0, 1024, 0},
		{0x00000000_ffffffff, 1024, 0},
		{0x003fffff_ffffffff, 1024, 0},
		{0x00400000_00000000, 1024, 1},
		{0x80000000_00000000, 1024, 512},
		{0xffffffff_ffffffff, 1024, 1023},
		{0xffffffff_ffffffff, MaxKeyGroups, 32767},
		{0xffffffff_ffffffff, 1, 0},
		{0x55555555_ffffffff, 3, 0},
		{0x55555556_00000000, 3, 1},
		{0x9e3779b9_7f4a7c15, 1000, 618},
	} {
		if got := KeyGroup(c.hash, c.groups); got != c.want {
			t.Errorf("KeyGroup(%#x, %d) = %d; want %d", c.hash, c.groups, got, c.want)
		}
	}
}
