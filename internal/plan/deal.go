package plan

import (
	"cmp"
	"slices"
)

// Deal gives each shard to one of n instances, so that their loads are even and few shards move. owners holds each
// shard's present instance, which may be -1 or n and above. loads may be shorter than owners, or nil.
//
// Shards are taken heaviest first. Each stays where it is if it still fits under the level that an even deal would
// reach, so a heavy shard pushes out light ones, and one that is above the level gets an instance to itself.
func Deal(owners []int, loads []float64, n int) []int {
	weights := weigh(loads, len(owners))
	order := make([]int, len(owners))
	waiting := make([]float64, n) // the weight of each instance's shards that have yet to be taken
	for shard, owner := range owners {
		order[shard] = shard
		if 0 <= owner && owner < n {
			waiting[owner] += weights[shard]
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(weights[b], weights[a]) })

	const slack = 1.01 // spares a deal that is even but for rounding
	level := slack * evenLevel(weights, order, n)
	dealt, held := make([]int, len(owners)), make([]float64, n)
	for _, shard := range order {
		w, to := weights[shard], owners[shard]
		fits := func(i int) bool { return held[i] == 0 || held[i]+w <= level }
		stays := 0 <= to && to < n
		if stays {
			waiting[to] -= w
		}
		if !stays || !fits(to) {
			if !stays {
				to = 0
			}
			for i := range n {
				better := held[i]+waiting[i] < held[to]+waiting[to]
				if fits(i) != fits(to) {
					better = fits(i)
				} else if !fits(i) {
					better = held[i] < held[to]
				}
				if better {
					to = i
				}
			}
		}
		dealt[shard] = to
		held[to] += w
	}
	return dealt
}

// weigh turns loads into weights. Every shard weighs something, since one that is quiet today still holds state
// and may be busy tomorrow.
func weigh(loads []float64, shards int) []float64 {
	total := 0.0
	for _, load := range loads {
		total += load
	}
	weights := make([]float64, shards)
	for shard := range weights {
		weights[shard] = 0.02 / float64(shards)
		if shard < len(loads) && total > 0 {
			weights[shard] += loads[shard] / total
		}
	}
	return weights
}

// evenLevel is the load of each instance in a perfect deal, leaving aside shards that exceed it on their own.
func evenLevel(weights []float64, heaviestFirst []int, n int) float64 {
	rest := 0.0
	for _, w := range weights {
		rest += w
	}
	for _, shard := range heaviestFirst {
		if n == 1 || weights[shard] <= rest/float64(n) {
			break
		}
		rest -= weights[shard]
		n--
	}
	return rest / float64(n)
}
