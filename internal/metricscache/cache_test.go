package metricscache

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/egret-stream/egret/metricsmgr"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func second(n int) time.Time { return time.Unix(1_800_000_000+int64(n), 0).UTC() }

func sample(name string, task int, v float64) metricsmgr.Sample {
	return metricsmgr.Sample{Name: name, Labels: map[string]string{"task": strconv.Itoa(task)}, Value: v}
}

// expect checks a result that is written as "name map[labels] value" for each sample.
func expect(t *testing.T, c *Cache, query string, at int, want ...string) {
	t.Helper()
	samples, err := c.Query(t.Context(), query, second(at))
	var got []string
	for _, s := range samples {
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %v %.6g", s.Name, s.Labels, s.Value)))
	}
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("%s at %d s: got %q, error %v; want %q", query, at, got, err, want)
	}
}

func TestQueriesSpanSources(t *testing.T) {
	c := New(time.Hour)
	for i := range 120 {
		c.Append("a", second(i), []metricsmgr.Sample{sample("words_total", 1, 10*float64(i))})
		c.Append("b", second(i), []metricsmgr.Sample{sample("words_total", 2, 5*float64(i))})
	}
	expect(t, c, "words_total", 100, "words_total map[task:1] 1000", "words_total map[task:2] 500")
	expect(t, c, "sum(rate(words_total[5s]))", 119, "map[] 15")
	expect(t, c, `max_over_time(words_total{task=~"2|3"}[1m:] offset 10s)`, 110, "map[task:2] 500")
	expect(t, c, "1 + 1", 0, "map[] 2")
	expect(t, c, "no_such_metric", 100)

	got, err := c.QueryRange(t.Context(), `words_total{task="2"}`, second(-10), second(10), 10*time.Second)
	want := []Series{{"words_total", map[string]string{"task": "2"}, []Point{{second(0), 0}, {second(10), 50}}}}
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, error %v", got, err)
	}
}

func TestSeriesEndWhenTheirSourceStopsSendingThem(t *testing.T) {
	c := New(time.Hour)
	c.Append("a", second(0), []metricsmgr.Sample{sample("x", 1, 1), sample("x", 2, 1), sample("x", 3, 1)})
	c.Append("silent", second(0), []metricsmgr.Sample{sample("y", 1, 1)})
	c.Append("b", second(1), []metricsmgr.Sample{sample("x", 3, 2)}) // takes it over
	c.Append("a", second(2), []metricsmgr.Sample{sample("x", 1, 1)})
	c.Forget("a", second(3))
	c.Append("a", second(4), []metricsmgr.Sample{sample("x", 2, 7)})

	expect(t, c, "count(x)", 1, "map[] 3")
	expect(t, c, "x", 2, "x map[task:1] 1", "x map[task:3] 2")
	expect(t, c, "x", 3, "x map[task:3] 2")
	expect(t, c, "x", 4, "x map[task:2] 7", "x map[task:3] 2")
	expect(t, c, "y", 29, "y map[task:1] 1")
	expect(t, c, "y", 31)
}

func TestOldDataIsThinnedAndThenFreed(t *testing.T) {
	const hour, end = 3600, 4 * 3600
	c := New(3 * time.Hour)
	for i := range end + 1 {
		samples := []metricsmgr.Sample{sample("steady_total", 1, 3*float64(i))}
		if i <= 2*hour+7 {
			samples = append(samples, sample("ended_total", 1, float64(i)))
		}
		if i < 100 {
			samples = append(samples, sample("early", 1, 1))
		}
		c.Append("a", second(i), samples)
	}
	expect(t, c, "count_over_time(steady_total[3m])", end, "map[task:1] 180")
	expect(t, c, "count_over_time(steady_total[5m])", 2*hour, "map[task:1] 15")
	expect(t, c, "ended_total", 2*hour+7, "ended_total map[task:1] 7207")
	expect(t, c, "ended_total", 2*hour+8)
	expect(t, c, "steady_total", hour-1)
	if len(c.series) != 2 {
		t.Errorf("%d series are left, want 2", len(c.series))
	}

	all, err := c.QueryRange(t.Context(), "rate(steady_total[1m])", second(hour+60), second(end), 7*time.Second)
	if err != nil || len(all) != 1 || len(all[0].Points) != (3*hour-60)/7+1 {
		t.Fatalf("the rate has gaps; error %v", err)
	}
	for _, p := range all[0].Points {
		if math.Abs(p.Value-3) > 1e-9 {
			t.Fatalf("the rate is %v", p)
		}
	}
}

func heapBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // empties the pools
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

func TestMemoryStaysModestForIncompressibleValues(t *testing.T) {
	samples := make([]metricsmgr.Sample, 100)
	for i := range samples {
		samples[i] = sample("egret_busy_seconds_total", i, 0)
	}
	random := rand.New(rand.NewPCG(1, 2))
	before := heapBytes()
	c := New(3 * time.Hour)
	for i := range 4 * 3600 {
		for j := range samples {
			samples[j].Value = random.Float64()
		}
		c.Append("a", second(i).Add(time.Duration(random.IntN(50))*time.Millisecond), samples)
	}
	each := (heapBytes() - before) / float64(len(c.series))
	if t.Logf("%.0f bytes a series", each); each > 12_000 {
		t.Error("too much")
	}
}

func TestLiveSeriesDisplaceEndedOnesAtTheLimit(t *testing.T) {
	c := New(time.Hour)
	many := make([]metricsmgr.Sample, maxSeries+5)
	for i := range many {
		many[i] = sample("many", i, 1)
	}
	c.Append("a", second(0), many)
	c.Append("b", second(1), []metricsmgr.Sample{sample("late", 1, 1)})
	expect(t, c, "count(many) or late", 1, "map[] 20000")

	c.Forget("a", second(2))
	c.Append("b", second(3), []metricsmgr.Sample{sample("late", 1, 1)})
	expect(t, c, "late", 3, "late map[task:1] 1")
	if c.Dropped() != 6 || len(c.series) > maxSeries {
		t.Errorf("dropped %d samples and kept %d series", c.Dropped(), len(c.series))
	}
}

func TestBadSamplesAreDroppedAndCounted(t *testing.T) {
	c := New(time.Hour)
	c.Append("a", second(1), []metricsmgr.Sample{
		{Name: "x", Labels: map[string]string{"empty": ""}, Value: 1},
		{Name: "x", Value: 2},
		{Name: "", Value: 3},
		{Name: "not classic", Value: 4},
		{Name: "x", Labels: map[string]string{"long": strings.Repeat("x", maxLabelBytes)}, Value: 5},
	})
	c.Append("a", second(0), []metricsmgr.Sample{{Name: "x", Value: 6}})
	expect(t, c, `{__name__=~".+"}`, 1, "x map[] 1")
	if c.Dropped() != 5 {
		t.Errorf("dropped %d", c.Dropped())
	}
}

func TestBadQueriesSayWhatToChange(t *testing.T) {
	c := New(time.Hour)
	for query, want := range map[string]string{
		"sum(x":                                 "not valid PromQL: 1:6",
		"":                                      "not valid PromQL",
		"x[5m]":                                 "such as rate()",
		`"x"`:                                   "remove the quotes",
		strings.Repeat("1+", 9000) + "1":        "shorten it",
		"sum_over_time(vector(1)[10y:1ms])":     "more than 11000 steps",
		"sum_over_time(vector(1)[1y*10:1ms])":   "plain durations",
		"max_over_time(rate(x[1s:1ms])[1y:1d])": "more than 11000 steps",
	} {
		if _, err := c.Query(t.Context(), query, second(0)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", query, err, want)
		}
	}
	for want, r := range map[string][2]int{"at least 1ms": {10, 0}, "swap": {-1, 1}, "longer step": {20_000, 1}} {
		_, err := c.QueryRange(t.Context(), "x", second(0), second(r[0]), time.Duration(r[1])*time.Second)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := c.Query(ctx, "x", second(0)); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func TestQueriesAreBoundedInSamples(t *testing.T) {
	c := New(time.Hour)
	for task := range 101 {
		c.Append(strconv.Itoa(task), second(0), []metricsmgr.Sample{sample("x", task, 1)})
	}
	_, err := c.QueryRange(t.Context(), "x", second(0), second(10), time.Millisecond)
	if err == nil || !strings.Contains(err.Error(), "select fewer series") {
		t.Errorf("got %v", err)
	}
}

func TestQueriesNeverSeeHalfAnAppend(t *testing.T) {
	for range 10 {
		queryWhileAppending(t)
	}
}

func queryWhileAppending(t *testing.T) {
	// With more, what a query has chosen could be thinned before it is read, which takes real heartbeats minutes.
	const appends = (maxRecentChunks - 1) * pointsPerChunk
	c := New(time.Minute)
	ctx, done := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for ctx.Err() == nil {
				got, err := c.Query(t.Context(), "sum(x) != 0", second(appends/100))
				if err != nil || len(got) > 0 {
					t.Errorf("got %v, error %v", got, err)
					return
				}
			}
		})
	}
	for i := range appends {
		at := second(0).Add(time.Duration(i+1) * 10 * time.Millisecond)
		c.Append("a", at, []metricsmgr.Sample{sample("x", 1, float64(i)), sample("x", 2, -float64(i))})
	}
	done()
	readers.Wait()
}
