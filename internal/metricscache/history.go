package metricscache

import (
	"bytes"
	"math"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// All times in this file are Unix milliseconds.

const (
	recentSpan     = int64(3 * time.Minute / time.Millisecond)
	thinnedPoints  = 540 // over the whole retention: one in 20 s for 3 hours
	pointsPerChunk = 60
	// maxRecentChunks bounds a series that is sent much more often than once a second.
	maxRecentChunks = 6
)

// A history holds the values of one series twice: all of the recent ones, and one per step for the whole retention.
type history struct {
	recent, thinned track
}

// add records a value, or the staleness marker that ends a run of them. t must be later than any before.
func (h *history) add(t int64, v float64, step int64) {
	switch {
	case h.thinned.empty() || t/step != h.thinned.last.T/step && !value.IsStaleNaN(v):
		h.thinned.add(t, v)
	case value.IsStaleNaN(v) && !value.IsStaleNaN(h.thinned.last.F):
		// A counter's final value holds what it gained since the last step.
		if final := h.recent.last; final.T > h.thinned.last.T {
			h.thinned.add(final.T, final.F)
		}
		h.thinned.add(t, v)
	}
	h.recent.add(t, v)
	if len(h.recent.full) > maxRecentChunks {
		h.recent.dropBefore(h.recent.full[0].until + 1)
	}
}

// newest is the time of the last point added.
func (h *history) newest() int64 { return h.recent.last.T }

// points returns those from from to until, both included, at the best resolution that is left. If even is set,
// it does not mix resolutions: should the stretch begin among thinned points, all are thinned.
func (h *history) points(from, until int64, even bool) []promql.FPoint {
	points := h.thinned.appendPoints(nil, from, min(until, h.recent.oldest()-1))
	if even && len(points) > 0 {
		return h.thinned.appendPoints(points, points[len(points)-1].T+1, until)
	}
	return h.recent.appendPoints(points, from, until)
}

// A track is a run of points in Prometheus's XOR encoding, which takes 2 to 10 bytes for each.
type track struct {
	full     []chunk
	open     *chunkenc.XORChunk // nil if it would be empty
	openFrom int64
	appender chunkenc.Appender
	last     promql.FPoint
}

type chunk struct {
	from, until int64
	data        []byte
}

func (tr *track) empty() bool { return tr.open == nil && len(tr.full) == 0 }

func (tr *track) oldest() int64 {
	switch {
	case len(tr.full) > 0:
		return tr.full[0].from
	case tr.open != nil:
		return tr.openFrom
	}
	return math.MaxInt64
}

func (tr *track) add(t int64, v float64) {
	if tr.open == nil {
		tr.open, tr.openFrom = chunkenc.NewXORChunk(), t
		tr.appender, _ = tr.open.Appender() // can fail only on existing data
	}
	tr.appender.Append(0, t, v)
	tr.last = promql.FPoint{T: t, F: v}
	if tr.open.NumSamples() == pointsPerChunk {
		tr.full = append(tr.full, chunk{tr.openFrom, t, bytes.Clone(tr.open.Bytes())})
		tr.open, tr.appender = nil, nil
	}
}

// dropBefore frees the chunks that end before t.
func (tr *track) dropBefore(t int64) {
	tr.full = slices.DeleteFunc(tr.full, func(c chunk) bool { return c.until < t })
	if tr.last.T < t {
		*tr = track{last: tr.last}
	}
}

func (tr *track) appendPoints(points []promql.FPoint, from, until int64) []promql.FPoint {
	var reader chunkenc.XORChunk
	var it chunkenc.Iterator
	read := func(c chunk) {
		if c.until < from || c.from > until {
			return
		}
		reader.Reset(c.data)
		for it = reader.Iterator(it); it.Next() != chunkenc.ValNone; {
			if t, v := it.At(); from <= t && t <= until {
				points = append(points, promql.FPoint{T: t, F: v})
			}
		}
	}
	for _, c := range tr.full {
		read(c)
	}
	if tr.open != nil {
		read(chunk{tr.openFrom, tr.last.T, tr.open.Bytes()})
	}
	return points
}
