package instance

import (
	"math/rand/v2"

	"github.com/egret-stream/egret/engine/internal/stmgr"
)

// A Hold is one input tuple's place in the tuple trees that it belongs to. Each tree's XOR starts as the edge by
// which the tuple came, and gains the edge of each tuple anchored to it. A nil Hold belongs to no tree.
type Hold struct {
	trees []stmgr.Ack // none once it is settled
	kept  bool        // the user's code settles it, not the runtime
	env   *Env
}

// Hold leaves it to the caller to settle the tuple at hand.
func (e *Env) Hold() *Hold {
	if h := e.input; h != nil && !h.kept {
		if h.kept = true; e.Tentative {
			e.Defer(nil, func() { h.kept = false })
		}
	}
	return e.input
}

// Return undoes Hold for the tuple at hand, which the runtime then settles. The caller must forget the hold.
func (e *Env) Return() {
	if e.input != nil {
		e.input.kept = false
	}
}

// Tracked reports whether the tuple at hand is in any tree.
func (e *Env) Tracked() bool { return e.input.Tracked() }

// Tracked reports whether the tuple is in any tree, and has yet to be settled.
func (h *Hold) Tracked() bool { return h != nil && len(h.trees) > 0 }

// Anchor sets what tuples are anchored to when they are emitted, and returns what was set before.
func (e *Env) Anchor(to []*Hold) []*Hold {
	before := e.anchors
	e.anchors = to
	return before
}

// anchor ties a tuple of b into the anchors' trees.
func (e *Env) anchor(b *stmgr.Batch, tuple int) {
	for _, h := range e.anchors {
		if h == nil {
			continue
		}
		for i := range h.trees {
			edge := h.trees[i]
			edge.XOR = rand.Uint64()
			h.trees[i].XOR ^= edge.XOR
			b.Anchors = append(b.Anchors, stmgr.Anchor{Tuple: tuple, Ack: edge})
		}
	}
}

// Settle tells the spouts that the tuple is done with, or has failed. Only the first call counts.
func (h *Hold) Settle(failed bool) {
	switch {
	case h == nil:
	case h.env.Tentative:
		h.env.Defer(func() { h.Settle(failed) }, nil)
	default:
		out := h.env.task.out
		for _, tree := range h.trees {
			tree.Failed = failed
			out.acks[tree.Spout] = append(out.acks[tree.Spout], tree)
		}
		h.trees = h.trees[:0]
	}
}

// begin makes an empty hold the input, and the anchor of all that is emitted until end.
func (t *Task) begin() *Hold {
	if t.spare[0] == nil || t.spare[0].kept {
		t.spare[0] = &Hold{env: t.env}
	}
	t.spare[0].trees = t.spare[0].trees[:0]
	t.env.input, t.env.anchors = t.spare[0], t.spare[:]
	return t.spare[0]
}

func (t *Task) end() { t.env.input, t.env.anchors = nil, nil }
