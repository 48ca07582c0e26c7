package metricsmgr

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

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
