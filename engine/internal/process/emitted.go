package process

import "github.com/egret-stream/egret/engine/internal/stmgr"

// An emitted is one emit message, whose tuples are being sent.
type emitted struct {
	Output
	batch                  *stmgr.Batch // only its values count
	at, n                  int
	first                  int // among all that a spout has emitted for one request
	targets, causes, times Column
}

func (h *host) unpack(m Message) *emitted {
	stream, n := Int(m, "stream"), Int(m, "n")
	if m.Op() != "emit" || stream < 0 || stream >= len(h.Outputs) || n < 0 || n > maxMessage {
		Violation("%q of %d tuples on stream %d of %d is not possible here", m.Op(), n, stream, len(h.Outputs))
	}
	out := h.Outputs[stream]
	batch := out.Pool.Bulk.Get()
	if err := h.layout.unpack(batch.Values, out.Fields, Get[[]byte](m, "tuples"), n); err != nil {
		Violation("on stream %q, %v", h.env.Plan().Outputs[stream].Name, err)
	}
	return &emitted{out, batch, 0, n, 0, GetColumn(m, "targets", 4), GetColumn(m, "causes", 4), GetColumn(m, "times", 8)}
}

// run counts the next tuples that have the same target, cause and time.
func (e *emitted) run() int {
	return e.causes.runEnd(e.at, e.targets.runEnd(e.at, e.times.runEnd(e.at, e.n))) - e.at
}

// next sends or skips n tuples, which have the same target.
func (e *emitted) next(n int, skip bool) {
	if !skip {
		e.Emit(e.batch.Values, e.at, e.at+n, int(e.targets.At(e.at, -1)))
	}
	if e.at += n; e.at == e.n {
		e.batch.Recycle()
	}
}
