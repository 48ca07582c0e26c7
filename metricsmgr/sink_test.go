package metricsmgr

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

type sinkFunc func(context.Context, Report) error

func (f sinkFunc) Send(ctx context.Context, r Report) error { return f(ctx, r) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// awkwardReport has the series of an instance and of its container, with text and values that no format likes.
func awkwardReport(at time.Time) Report {
	sample := func(name string, value float64, pairs ...string) Sample {
		labels := map[string]string{"topology": "words", "container": "3", "node": "n1.example"}
		for pair := range slices.Chunk(pairs, 2) {
			labels[pair[0]] = pair[1]
		}
		return Sample{name, labels, value}
	}
	return Report{at, "words", "3", "n1.example", []Sample{
		sample("egret_tuples_out_total", 1e21, "component", "split", "task", "split-0", "stream", "a b\n\"c\";d"),
		sample("egret_parallelism", 2, "component", "split"),
		sample("mean", math.NaN(), "component", "split", "task", "split-0"),
		sample("share", 0.25, "component", "split", "task", "split-0", "b", "y", "a", ""),
	}}
}

func TestBadSinksHoldUpNeitherAGoodOneNorTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		never := make(chan struct{})
		defer close(never)
		var good, hung, late atomic.Int32
		sinks := map[string]Sink{
			"good": sinkFunc(func(_ context.Context, r Report) error {
				time.Sleep(time.Second) // the vandal has been by now
				if r.Topology == "words" && r.Container == "3" && r.Node == "n1" && r.Samples[0].Labels["node"] == "n1" {
					good.Add(1)
				}
				return nil
			}),
			"vandal": sinkFunc(func(_ context.Context, r Report) error { clear(r.Samples[0].Labels); return nil }),
			"dead":   sinkFunc(func(context.Context, Report) error { return errors.New("refused") }),
			"panics": sinkFunc(func(context.Context, Report) error { panic("a bug") }),
			"exits":  sinkFunc(func(context.Context, Report) error { runtime.Goexit(); return nil }),
			"hung":   sinkFunc(func(context.Context, Report) error { hung.Add(1); <-never; return nil }),
			"late":   sinkFunc(func(ctx context.Context, _ Report) error { late.Add(1); <-ctx.Done(); return ctx.Err() }),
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
		check(t, err)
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

func TestNetworkSinksGiveUpOnADeadOrSilentServer(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address, report := silent.Addr().String(), awkwardReport(time.Now())
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := (Scribe{Address: address}).Send(ctx, report); err == nil || time.Since(report.Time) >= talkPatience {
		t.Errorf("a silent server gives %v after %v", err, time.Since(report.Time))
	}
	check(t, silent.Close())
	for _, sink := range []Sink{Scribe{Address: address}, Graphite{Address: address}} {
		if err := sink.Send(t.Context(), report); err == nil || !strings.Contains(err.Error(), address) {
			t.Errorf("%T gives %v", sink, err)
		}
	}
}

func TestFilesGoRoundInHeronsFormat(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "not yet")
	sink := &Files{Path: filepath.Join(folder, "metrics.json"), Keep: 2}
	for second := range int64(3) {
		check(t, sink.Send(t.Context(), awkwardReport(time.Unix(second, 0))))
	}
	entries, err := os.ReadDir(folder)
	check(t, err)
	if len(entries) != 2 || entries[1].Name() != "metrics.json.words-3.1" {
		t.Errorf("the folder holds %v", entries)
	}
	data, err := os.ReadFile(filepath.Join(folder, "metrics.json.words-3.0"))
	check(t, err)
	wantJSON(t, string(data), `[
		{"timestamp": 2000, "source": "n1.example:3/split/split-0", "context": "default", "exceptions": [],
		 "metrics": {"egret_tuples_out_total/a b\n\"c\";d": "1e+21", "mean": "NaN", "share//y": "0.25"}},
		{"timestamp": 2000, "source": "n1.example:3/__container__/container-3", "context": "default", "exceptions": [],
		 "metrics": {"egret_parallelism/split": "2"}}]`)
}

func wantJSON(t *testing.T, got, want string) {
	t.Helper()
	var g, w any
	check(t, errors.Join(json.Unmarshal([]byte(got), &g), json.Unmarshal([]byte(want), &w)))
	if !reflect.DeepEqual(g, w) {
		t.Errorf("got %s\nwant %s", got, want)
	}
}
