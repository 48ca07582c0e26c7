package metrics

import (
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/egret-stream/egret/metricsmgr"
)

func scrape(t *testing.T, m *Manager) string {
	t.Helper()
	reply := httptest.NewRecorder()
	m.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if reply.Code != http.StatusOK {
		t.Fatalf("status %d: %s", reply.Code, reply.Body)
	}
	return reply.Body.String()
}

func TestSamplesAreWhatPrometheusScrapes(t *testing.T) {
	m := New(map[string]string{"container": "1"})
	with := promauto.With(m.Registerer())
	with.NewCounterVec(prometheus.CounterOpts{Name: "x.words_total"}, []string{"the.task"}).WithLabelValues("a").Add(3)
	with.NewGauge(prometheus.GaugeOpts{Name: "x_depth"}).Set(-2)
	with.NewHistogram(prometheus.HistogramOpts{Name: "x_seconds", Buckets: []float64{0.5, 1}}).Observe(0.75)
	with.NewSummary(prometheus.SummaryOpts{Name: "x_bytes", Objectives: map[float64]float64{0.5: 0.1}})

	scraped := map[string]string{}
	for line := range strings.Lines(scrape(t, m)) {
		if series, value, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(series, "x") {
			parsed, err := parser.NewParser(parser.Options{}).ParseMetric(series)
			if err != nil {
				t.Fatal(err)
			}
			scraped[parsed.String()] = value
		}
	}
	samples, err := m.Samples()
	if err != nil {
		t.Fatal(err)
	}
	flattened := map[string]string{}
	var standard []string
	for _, s := range samples {
		if s.Labels["container"] != "1" {
			t.Errorf("%v lacks the constant label", s)
		}
		if s.Labels["__name__"] = s.Name; strings.HasPrefix(s.Name, "x") {
			flattened[labels.FromMap(s.Labels).String()] = strconv.FormatFloat(s.Value, 'g', -1, 64)
		} else {
			standard = append(standard, s.Name)
		}
	}
	if len(flattened) != 10 || !maps.Equal(flattened, scraped) {
		t.Errorf("flattened %v\nscraped %v", flattened, scraped)
	}
	for _, name := range []string{
		"process_cpu_seconds_total", "go_goroutines", "go_gc_heap_live_bytes", "go_cpu_classes_gc_total_cpu_seconds_total",
	} {
		if !slices.Contains(standard, name) || len(standard) > 7 {
			t.Errorf("want %s among a few standard metrics, got %v", name, standard)
		}
	}
}

type broken struct{ desc *prometheus.Desc }

func (b broken) Describe(out chan<- *prometheus.Desc) { out <- b.desc }
func (b broken) Collect(out chan<- prometheus.Metric) {
	out <- prometheus.NewInvalidMetric(b.desc, errors.New("no reading"))
}

func TestAFailingCollectorHidesNoOther(t *testing.T) {
	m := New(nil)
	m.Registerer().MustRegister(broken{prometheus.NewDesc("broken", "", nil, nil)})
	promauto.With(m.Registerer()).NewGauge(prometheus.GaugeOpts{Name: "sound"})
	samples, err := m.Samples()
	if err == nil || !slices.ContainsFunc(samples, func(s metricsmgr.Sample) bool { return s.Name == "sound" }) {
		t.Errorf("got %v, error %v", samples, err)
	}
	if page := scrape(t, m); !strings.Contains(page, "\nsound 0") {
		t.Error(page)
	}
}
