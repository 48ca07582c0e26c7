package metrics

import (
	"context"
	"errors"
	"log/slog"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/egret-stream/egret/metricsmgr"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type sinkFunc func(context.Context, metricsmgr.Report) error

func (f sinkFunc) Send(ctx context.Context, r metricsmgr.Report) error { return f(ctx, r) }

func TestBadSinksHoldUpNeitherAGoodOneNorTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := make(chan struct{})
		defer close(never)
		var good, hung, late atomic.Int32
		sinks := map[string]metricsmgr.Sink{
			"good": sinkFunc(func(_ context.Context, r metricsmgr.Report) error {
				time.Sleep(time.Second) // the vandal has been by now
				if r.Topology == "words" && r.Container == "3" && r.Node == "n1" && r.Samples[0].Labels["node"] == "n1" {
					good.Add(1)
				}
				return nil
			}),
			"vandal": sinkFunc(func(_ context.Context, r metricsmgr.Report) error { clear(r.Samples[0].Labels); return nil }),
			"dead":   sinkFunc(func(context.Context, metricsmgr.Report) error { return errors.New("refused") }),
			"panics": sinkFunc(func(context.Context, metricsmgr.Report) error { panic("a bug") }),
			"exits":  sinkFunc(func(context.Context, metricsmgr.Report) error { runtime.Goexit(); return nil }),
			"hung":   sinkFunc(func(context.Context, metricsmgr.Report) error { hung.Add(1); <-never; return nil }),
			"late":   sinkFunc(func(ctx context.Context, _ metricsmgr.Report) error { late.Add(1); <-ctx.Done(); return ctx.Err() }),
		}
		m := New(map[string]string{"topology": "words", "container": "3", "node": "n1"})
		var log strings.Builder
		const life = 5*time.Minute + 30*time.Second
		ctx, cancel := context.WithTimeout(t.Context(), life)
		defer cancel()
		began := time.Now()
		m.Export(ctx, sinks, time.Minute, slog.New(slog.NewTextHandler(&log, nil)))
		synctest.Wait()

		if took := time.Since(began); took != life || good.Load() != 5 || hung.Load() != 1 || late.Load() != 5 {
			t.Errorf("in %v, good got %d reports, hung %d and late %d", took, good.Load(), hung.Load(), late.Load())
		}
		counts := map[string]float64{}
		samples, err := m.Samples()
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range samples {
			if kind, ok := strings.CutPrefix(s.Name, "egret_metrics_sink_"); ok && s.Value > 0 {
				counts[s.Labels["sink"]+" "+kind] = s.Value
			}
		}
		want := map[string]float64{
			"good sent_total": 5, "vandal sent_total": 5, "dead dropped_total": 5, "panics dropped_total": 5,
			"exits dropped_total": 5, "hung dropped_total": 4, "late dropped_total": 4,
		}
		if !reflect.DeepEqual(counts, want) {
			t.Errorf("got %v\nwant %v", counts, want)
		}
		if n := strings.Count(log.String(), "drops its reports"); n != 5 || !strings.Contains(log.String(), "panic: a bug") {
			t.Errorf("five outages are logged as:\n%s", &log)
		}
	})
}
