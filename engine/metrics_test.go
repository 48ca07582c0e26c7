package engine

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/metricsmgr"
)

type reportChannel chan metricsmgr.Report

func (c reportChannel) Send(_ context.Context, r metricsmgr.Report) error {
	c <- r
	return nil
}

func TestOwnMetricsSinkRunsBesideTheClustersOrInItsPlace(t *testing.T) {
	for name, wantFiles := range map[string]int{"mine": 2, "files": 0} {
		synctest.Test(t, func(t *testing.T) {
			dir, reports := t.TempDir(), make(reportChannel, 10)
			top := New("words")
			top.AddMetricsSink(name, reports)
			stop := top.exportMetrics(metrics.New(map[string]string{"topology": "words", "container": "1"}),
				cluster.Metrics{Files: &cluster.MetricsFiles{Path: filepath.Join(dir, "metrics")}}, slog.New(slog.DiscardHandler))
			time.Sleep(2*time.Minute + time.Second)
			stop()
			time.Sleep(time.Hour)

			if n := len(reports); n != 2 || (<-reports).Topology != "words" {
				t.Errorf("the sink %s got %d reports in two minutes", name, n)
			}
			if files, err := os.ReadDir(dir); len(files) != wantFiles {
				t.Errorf("beside the sink %s there are the files %v; error %v", name, files, err)
			}
		})
	}
}

func TestBadMetricsSinksAreRefused(t *testing.T) {
	top := New("words")
	top.AddMetricsSink("twice", make(reportChannel))
	top.AddMetricsSink("twice", make(reportChannel))
	top.AddMetricsSink("missing", nil)
	top.AddMetricsSink("a b", make(reportChannel))
	for _, want := range []string{`two metrics sinks named "twice"`, `"missing" is nil`, `"a b"`} {
		if err := errors.Join(top.errs...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
