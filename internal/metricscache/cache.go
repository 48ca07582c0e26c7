// Package metricscache keeps a topology's recent metrics in its master, and evaluates PromQL over them for the
// autopilot's rules, "egret query" and the tracker.
package metricscache

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"

	"github.com/egret-stream/egret/metricsmgr"
)

const (
	maxSeries     = 20_000
	maxLabelBytes = 2048
	sweepInterval = int64(10 * time.Second / time.Millisecond)
)

// Cache keeps samples in memory and answers PromQL over them. It is safe for concurrent use, starts no goroutines, and
// takes the time only from its callers, who must all use the same clock.
//
// It keeps every sample of the last 3 minutes. Before that it keeps one per 540th of the retention, which is one in
// 20 s for 3 hours, so a rate over older data needs a window of at least three such steps. A series takes about 6 kB,
// and twice that if its values are pure noise. There are at most 20,000: to admit more, the Cache gives up those that
// ended longest ago, and if all are live it drops the newcomers.
type Cache struct {
	retention, step int64 // in milliseconds, like the times below
	lookback        int64 // how long a value stands when no newer one comes
	engine          *Engine

	mu        sync.RWMutex
	series    map[string]*series // by the bytes of their labels
	sources   map[string]*source
	newest    int64
	lastSweep int64
	dropped   uint64
}

type series struct {
	labels labels.Labels
	sender *source // the last source to send it; nil once it has ended
	history
}

type source struct {
	at     int64     // of its last Append
	series []*series // what that Append held
}

// New returns an empty Cache that answers for the given time before its newest sample.
func New(retention time.Duration) *Cache {
	step, lookback := resolution(retention)
	return &Cache{
		retention: retention.Milliseconds(),
		step:      step.Milliseconds(),
		lookback:  lookback.Milliseconds(),
		engine:    NewEngine(retention),
		series:    map[string]*series{},
		sources:   map[string]*source{},
	}
}

func resolution(retention time.Duration) (step, lookback time.Duration) {
	step = max(retention/thinnedPoints, time.Second)
	return step, max(2*step, 30*time.Second)
}

// Append records all that a source, such as a container, has at one moment. Series that it sent last time but not now
// end at once. If a source falls silent, its last values stand for 30 s, or two steps of the older data if that is
// longer. The name of the source does not become a label. Append keeps no reference to samples.
func (c *Cache) Append(sourceName string, at time.Time, samples []metricsmgr.Sample) {
	t := at.UnixMilli()
	c.mu.Lock()
	defer c.mu.Unlock()

	src := c.sources[sourceName]
	if src == nil {
		src = &source{at: math.MinInt64}
		c.sources[sourceName] = src
	}
	if t <= src.at {
		c.dropped += uint64(len(samples))
		return
	}
	before := src.series
	src.at, src.series = t, make([]*series, 0, len(samples))

	finder := seriesFinder{cache: c, builder: labels.NewScratchBuilder(8)}
	for _, sample := range samples {
		s := finder.find(sample)
		if s == nil || t <= s.newest() {
			c.dropped++
			continue
		}
		s.sender = src
		s.add(t, sample.Value, c.step)
		src.series = append(src.series, s)
	}
	for _, s := range before {
		if s.newest() < t {
			c.end(s, src, t)
		}
	}
	if c.newest = max(c.newest, t); c.newest-c.lastSweep >= sweepInterval {
		c.sweep()
	}
}

// Forget ends all of a source's series at the given time. Their history stays.
func (c *Cache) Forget(sourceName string, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(sourceName, at.UnixMilli())
}

// Dropped counts the samples that Append has not kept: those over the limit on series, those without a classic name or
// with more than 2 kB of labels, and those no later than the last of their series or source.
func (c *Cache) Dropped() uint64 {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.dropped
}

func (c *Cache) forget(sourceName string, t int64) {
	if src := c.sources[sourceName]; src != nil {
		for _, s := range src.series {
			c.end(s, src, t)
		}
		delete(c.sources, sourceName)
	}
}

// end marks s as stale, unless another source has taken it over from src.
func (c *Cache) end(s *series, src *source, t int64) {
	if s.sender == src {
		s.sender = nil
		s.add(max(t, s.newest()+1), math.Float64frombits(value.StaleNaN), c.step)
	}
}

// sweep frees what has aged out.
func (c *Cache) sweep() {
	c.lastSweep = c.newest
	for name, src := range c.sources {
		if src.at+c.lookback < c.newest {
			c.forget(name, src.at+c.lookback)
		}
	}
	for key, s := range c.series {
		s.recent.dropBefore(c.newest - recentSpan)
		s.thinned.dropBefore(c.newest - c.retention)
		if s.sender == nil && s.newest() < c.newest-c.retention {
			delete(c.series, key)
		}
	}
}

// A seriesFinder finds or makes the series for the samples of one Append.
type seriesFinder struct {
	cache   *Cache
	builder labels.ScratchBuilder
	labels  labels.Labels
	key     []byte
	noRoom  bool
}

// find returns nil if the sample cannot be kept.
func (f *seriesFinder) find(sample metricsmgr.Sample) *series {
	f.builder.Reset()
	f.builder.Add(model.MetricNameLabel, sample.Name)
	size := len(sample.Name)
	for name, text := range sample.Labels {
		if text != "" && name != model.MetricNameLabel { // to Prometheus, an empty label is no label
			f.builder.Add(name, text)
			size += len(name) + len(text)
		}
	}
	if size > maxLabelBytes {
		return nil
	}
	f.builder.Sort()
	f.builder.Overwrite(&f.labels)
	f.key = f.labels.Bytes(f.key)
	if s := f.cache.series[string(f.key)]; s != nil {
		return s
	}

	if f.noRoom || !f.labels.IsValid(model.LegacyValidation) {
		return nil
	}
	if f.noRoom = !f.cache.makeRoom(); f.noRoom {
		return nil
	}
	s := &series{labels: f.labels.Copy()}
	s.recent.last.T = math.MinInt64
	f.cache.series[string(f.key)] = s
	return s
}

// makeRoom reports whether there is room for another series. It evicts ended ones many at a time, to spread the cost
// of finding the oldest.
func (c *Cache) makeRoom() bool {
	if len(c.series) < maxSeries {
		return true
	}
	ended := slices.DeleteFunc(slices.Collect(maps.Keys(c.series)), func(key string) bool {
		return c.series[key].sender != nil
	})
	slices.SortFunc(ended, func(a, b string) int { return cmp.Compare(c.series[a].newest(), c.series[b].newest()) })
	for _, key := range ended[:min(len(ended), maxSeries/20)] {
		delete(c.series, key)
	}
	return len(ended) > 0
}
