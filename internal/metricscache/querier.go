package metricscache

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"
)

// A querier shows a Cache to the PromQL engine. It locks the Cache only to choose series and to read one of them, so a
// slow query never holds up Append.
type querier struct {
	storage.LabelQuerier // empty: the engine never lists labels
	cache                *Cache
	from, until          int64
}

// Querier implements [storage.Queryable], but for the listing of labels.
func (c *Cache) Querier(from, until int64) (storage.Querier, error) {
	return querier{storage.NoopQuerier(), c, from, until}, nil
}

func (q querier) Select(_ context.Context, _ bool, hints *storage.SelectHints, ms ...*labels.Matcher) storage.SeriesSet {
	c, set, even := q.cache, &selection{}, false
	if hints != nil {
		q.from, q.until = hints.Start, hints.End
		// These functions extrapolate by the mean gap between points, so a window with thinned points at one end and
		// dense ones at the other would read up to a third too low.
		even = slices.Contains([]string{"rate", "increase", "delta"}, hints.Func) && hints.Range >= 3*c.step
	}
	c.mu.RLock()
	from := max(q.from, c.newest-c.retention)
	for _, s := range c.series {
		rejects := func(m *labels.Matcher) bool { return !m.Matches(s.labels.Get(m.Name)) }
		if s.newest() >= from && !slices.ContainsFunc(ms, rejects) {
			// Stopping at what is there now keeps half of a later Append out of the result.
			set.rest = append(set.rest, selected{c, s, from, min(q.until, s.newest()), even})
		}
	}
	c.mu.RUnlock()
	slices.SortFunc(set.rest, func(a, b selected) int { return labels.Compare(a.Labels(), b.Labels()) })
	return set
}

type selection struct {
	current selected
	rest    []selected
}

func (s *selection) Next() bool {
	if len(s.rest) == 0 {
		return false
	}
	s.current, s.rest = s.rest[0], s.rest[1:]
	return true
}

func (s *selection) At() storage.Series              { return s.current }
func (*selection) Err() error                        { return nil }
func (*selection) Warnings() annotations.Annotations { return nil }

// selected is a stretch of one series, which is decoded only when the engine comes to it.
type selected struct {
	cache       *Cache
	series      *series
	from, until int64
	even        bool
}

func (s selected) Labels() labels.Labels { return s.series.labels }

func (s selected) Iterator(reuse chunkenc.Iterator) chunkenc.Iterator {
	s.cache.mu.RLock()
	defer s.cache.mu.RUnlock()
	return promql.NewStorageSeries(promql.Series{Floats: s.series.points(s.from, s.until, s.even)}).Iterator(reuse)
}
