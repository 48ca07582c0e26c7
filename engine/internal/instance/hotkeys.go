package instance

import (
	"cmp"
	"slices"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
)

const (
	samplesPerSecond = 200 // of the task's busy time
	samplesPerRound  = 256
	hotShare         = 0.1 // of a task's tuples
)

// hotKeys finds the keys that take a large share of a task's tuples, by counting a sample in rounds.
type hotKeys struct {
	skip    int // tuples until the next sample
	samples int
	counts  map[uint64]int    // by hash
	names   map[uint64]string // of those that have reached hotShare
}

func (h *hotKeys) sample(d *boltDriver, b *stmgr.Batch) {
	if h.counts == nil {
		h.counts, h.names = map[uint64]int{}, map[uint64]string{}
	}
	// An odd stride keeps clear of the commonest periods in the data.
	stride := int(min(d.meter.pace()/samplesPerSecond, 1<<20)) | 1
	for ; h.skip < b.Len(); h.skip += stride {
		hash := b.Hashes[h.skip]
		if h.counts[hash]++; float64(h.counts[hash]) >= hotShare*samplesPerRound && h.names[hash] == "" {
			h.names[hash] = d.bolt.Key(b, h.skip)
		}
		if h.samples++; h.samples == samplesPerRound {
			h.publish(d)
		}
	}
	h.skip -= b.Len()
}

func (h *hotKeys) publish(d *boltDriver) {
	var hot []wire.HotKey
	for hash, name := range h.names {
		hot = append(hot, wire.HotKey{
			Key: name, Shard: plan.KeyGroup(hash, d.component.KeyGroups), Share: float64(h.counts[hash]) / samplesPerRound,
		})
	}
	slices.SortFunc(hot, func(a, b wire.HotKey) int { return cmp.Compare(b.Share, a.Share) })
	d.meter.count(func(s *wire.TaskStats) { s.HotKeys = hot })
	h.samples = 0
	clear(h.counts)
	clear(h.names)
}
