package history

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

func orders() Topology {
	return Topology{Name: "orders", InstancesPerContainer: 8, Splits: map[string]int{"read": 6}, Logical: &plan.Logical{Components: []plan.Component{
		{Name: "read", Kind: plan.Spout},
		{Name: "split", Kind: plan.Bolt, Inputs: []plan.Input{{From: "read", Stream: "out", Grouping: plan.Shuffle}}},
		{Name: "count", Kind: plan.Bolt, Inputs: []plan.Input{{From: "split", Stream: "out", Grouping: plan.Fields}}},
	}}}
}

// past gives 20 minutes of metrics. The load rises from 1,000/s to 3,000/s halfway, of which split's two instances
// can do 2,000/s.
func past(now time.Time) string {
	var page strings.Builder
	for second := 0; second <= 1200; second += 15 {
		late := float64(max(second-600, 0))
		read := 1000*float64(second) + 1000*late
		sample := func(metric, component string, index int, labels string, value float64) {
			fmt.Fprintf(&page, "egret_%s{topology=\"orders\",component=%q,task=\"%[2]s-%d\"%s} %g %d\n",
				metric, component, index, labels, value, now.Add(time.Duration(second-1200)*time.Second).UnixMilli())
		}
		sample("tuples_in_total", "read", 0, "", read)
		sample("tuples_out_total", "read", 0, `,stream="out"`, read)
		sample("busy_seconds_total", "read", 0, "", 0)
		sample("source_backlog_tuples", "read", 0, "", 1000*late)
		for i := range 2 {
			sample("tuples_in_total", "split", i, "", read/2)
			sample("tuples_out_total", "split", i, `,stream="out"`, 2*read)
			sample("busy_seconds_total", "split", i, "", read/2000)
		}
		sample("tuples_in_total", "count", 0, "", 4*read)
		sample("busy_seconds_total", "count", 0, "", 4*read/50000)
	}
	return page.String()
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// prometheus starts a real server that scrapes a page.
func prometheus(t *testing.T, page string) Source {
	if _, err := exec.LookPath("prometheus"); err != nil && os.Getenv("EGRET_REQUIRE_SERVERS") != "1" {
		t.Skip("prometheus is not installed; put it on PATH, or run `make tools`")
	}
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, page) }))
	t.Cleanup(target.Close)
	dir := t.TempDir()
	config := fmt.Sprintf("scrape_configs: [{job_name: egret, scrape_interval: 2s, static_configs: [{targets: [%q]}]}]", target.Listener.Addr())
	log, err := os.Create(filepath.Join(dir, "log"))
	if err := errors.Join(err, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600)); err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	server := exec.CommandContext(t.Context(), "prometheus",
		"--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	server.Dir, server.Stderr = dir, log
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test's context has killed it
	var address [][]byte
	await(t, "Prometheus to listen", func() bool {
		logged, _ := os.ReadFile(log.Name())
		address = regexp.MustCompile(`address=(127\.0\.0\.1:[1-9]\d*)\s`).FindSubmatch(logged)
		return address != nil
	})
	source, err := Prometheus("http://" + string(address[1]))
	if err != nil {
		t.Fatal(err)
	}
	await(t, "a scrape", func() bool {
		found, _ := source.Query(t.Context(), "egret_tuples_in_total", time.Hour, time.Minute)
		return len(found) > 0
	})
	return source
}

func TestRecordingHasTheOfferedLoadAndTheMeasuredCapacities(t *testing.T) {
	source := prometheus(t, past(time.Now()))
	r, err := Record(t.Context(), orders(), source, time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "my orders.yaml")
	if _, err := r.Save(path); err != nil {
		t.Fatal(err)
	}
	withTrace, err := scenario.Read(path)
	withEvents, eventsErr := scenario.Parse("events.yaml", []byte(r.Text()))
	if err := errors.Join(err, eventsErr); err != nil {
		t.Fatal(err)
	}
	for _, s := range []*scenario.Scenario{withTrace, withEvents} {
		w, read, split, count := scenario.NewWorkload(s, 1), s.Components[0], s.Components[1], s.Components[2]
		for what, pair := range map[string][2]float64{
			"the first load": {w.At(0).Load[0], 1000}, "the load at 7m": {w.At(420).Load[0], 1000}, "the load at 12m": {w.At(720).Load[0], 3000},
			"split's capacity": {split.Capacity.Each, 1000}, "split's fanout": {split.Fanout, 4}, "count's capacity": {count.Capacity.Each, 50000},
		} {
			if math.Abs(pair[0]/pair[1]-1) > 0.04 {
				t.Errorf("%s: %s is %g, want %g", s.File, what, pair[0], pair[1])
			}
		}
		if read.Splits != 6 || read.Capacity.Each != 0 || split.Parallelism != 2 || split.Keyed || !count.Keyed || s.Duration < 17*time.Minute {
			t.Errorf("%s: got %+v", s.File, s)
		}
	}

	stranger := orders()
	stranger.Name = "refunds"
	if _, err := Record(t.Context(), stranger, source, time.Hour); !errors.Is(err, ErrTooShort) {
		t.Errorf("a topology without metrics gives %v", err)
	}
}

func TestServerThatIsNoPrometheusIsNamedWithoutItsPassword(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	source, err := Prometheus("http://user:secret@" + server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	_, err = Record(t.Context(), orders(), source, time.Hour)
	if err == nil || !strings.Contains(err.Error(), server.Listener.Addr().String()) || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
