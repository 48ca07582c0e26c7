package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/tracker"
)

// A standIn serves the real UI beside a tracker's routes for one made-up topology, which is larger than a test could
// run, and changes exactly when the test says so.
type standIn struct {
	page string // the topology's address

	mu       sync.Mutex
	topology fleet.Topology
	journal  []healthmgr.Record
	away     bool // as behind a proxy whose tracker has gone
}

func newStandIn(t *testing.T) *standIn {
	s := &standIn{}
	s.reset()
	mux := http.NewServeMux()
	mux.Handle("/", tracker.UI())
	serve := func(path string, answer func(*http.Request) any) {
		mux.HandleFunc("/api/egret/topologies"+path, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.topology.Time = time.Now(); s.away {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			_ = json.NewEncoder(w).Encode(answer(r)) // the browser may have moved on
		})
	}
	own := "/" + s.topology.String()
	serve("", func(*http.Request) any { return s.list() })
	serve(own, func(*http.Request) any { return s.topology })
	serve(own+"/journal", func(*http.Request) any { return s.journal })
	serve(own+"/exceptions", func(*http.Request) any { return []control.Exception{} })
	serve(own+"/policy", func(*http.Request) any {
		return map[string]string{"file": "orders.yaml", "text": "objectives:\n  max_lag: 30s  # as agreed with billing\n"}
	})
	serve(own+"/query_range", wave)
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.page = server.URL + "/#" + own
	return s
}

// reset undoes all changes, and dates the journal from now, so that a slow test does not see it leave the charts.
func (s *standIn) reset() {
	s.topology, s.journal, s.away = largeTopology(), nil, false
	for _, outcome := range []healthmgr.Outcome{healthmgr.Helped, healthmgr.Failed, healthmgr.Helped, healthmgr.Worse, healthmgr.NoEffect} {
		s.decide(time.Duration(9-2*len(s.journal))*time.Minute, outcome)
	}
}

func (s *standIn) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

func (s *standIn) decide(ago time.Duration, outcome healthmgr.Outcome) {
	id := len(s.journal) + 1
	s.journal = append(s.journal, healthmgr.Record{
		ID: id, Time: time.Now().Add(-ago), Diagnosis: healthmgr.UnderProvisioned, Action: healthmgr.Scale, Outcome: outcome,
		Component: "fraud-score", Parallelism: map[string]int{"fraud-score": 10 + id},
		Reason: "fraud-score is offered 41,000/s and its instances can do 30,000/s", Measured: "fraud-score can do 30,500/s",
	})
}

// list has the topology after a healthy one, which its name puts first.
func (s *standIn) list() any {
	calm := largeTopology()
	calm.Name, calm.Health, calm.Problems, calm.Components = "audit", "healthy", []string{}, calm.Components[1:2]
	calm.Status.LagSeconds = new(0.2)
	return map[string]any{
		"time": time.Now(), "topologies": []any{calm.Summary(), s.topology.Summary()},
		"clusters": []map[string]string{{"name": "prod"}, {"name": "staging", "error": "ZooKeeper does not answer"}},
	}
}

// wave answers any range query with one series.
func wave(r *http.Request) any {
	number := func(name string) float64 {
		n, _ := strconv.ParseFloat(r.FormValue(name), 64)
		return n
	}
	values := [][2]any{}
	for at := number("start"); at <= number("end"); at += max(number("step"), 1) {
		values = append(values, [2]any{at, fmt.Sprint(math.Round(30 + 20*math.Sin(at/100)))})
	}
	series := map[string]any{"metric": map[string]string{"component": "fraud-score"}, "values": values}
	return map[string]any{"data": map[string]any{"result": []any{series}}}
}

// largeGraph has a component on each line, with those that feed it.
const largeGraph = `orders
	payments
	clicks
	customers
	parse-orders orders
	parse-payments payments
	parse-clicks clicks
	validate parse-orders
	dedupe parse-payments
	drop-bots parse-clicks
	enrich validate customers
	convert-currency dedupe
	sessions drop-bots
	geolocate drop-bots
	match-payments enrich convert-currency
	funnel sessions
	heat-map geolocate
	attribute sessions enrich
	fraud-score match-payments
	revenue-by-minute-and-region match-payments
	campaigns attribute
	review fraud-score
	approve fraud-score
	invoices approve
	alerts review
	ledger invoices
	mail invoices
	dashboards revenue-by-minute-and-region funnel heat-map
	warehouse campaigns approve
	archive parse-orders`

// largeTopology has 30 components and 500 instances. One component is saturated, and blocks all that lead to it.
func largeTopology() fleet.Topology {
	const instances, perContainer, nodes = 500, 10, 12
	t := fleet.Topology{
		ID:     fleet.ID{Cluster: "prod", Role: "shop", Env: "live", Name: "orders"},
		Health: "degraded", Problems: []string{"the lag is 48 s, and max_lag is 30s"},
		Detail: control.EmptyDetail(control.Status{
			State: control.Running, LagSeconds: new(48.0), Guarantee: plan.EffectivelyOnce, Submitted: time.Now().Add(-50 * time.Hour),
			Autopilot: &control.Autopilot{Mode: "auto", Waiting: []string{"its last scale did not help, so it waits another 4m"}},
		}),
	}
	t.Measured = new(time.Now())
	lines := strings.Split(largeGraph, "\n")
	for _, line := range lines {
		names := strings.Fields(line)
		c := control.ComponentDetail{Name: names[0], Kind: plan.Spout}
		for _, from := range names[1:] {
			c.Kind, t.Edges = plan.Bolt, append(t.Edges, control.Edge{From: from, To: c.Name, Grouping: plan.Fields, Rate: 30_000})
		}
		t.Components = append(t.Components, c)
	}
	for id := range instances / perContainer {
		t.Containers = append(t.Containers, control.ContainerDetail{
			ID: id + 1, Node: fmt.Sprint("worker-", id%nodes+1), Measured: true, CPU: 3.2, Memory: 900 << 20,
		})
	}
	const blocked = " orders payments customers parse-orders parse-payments validate dedupe enrich convert-currency match-payments "
	for n := range instances {
		c, container := &t.Components[n%len(lines)], &t.Containers[n/perContainer]
		work := control.Work{Measured: true, Rate: float64(900 + n%len(lines)*70), Utilization: float64(10+n*37%60) / 100}
		if c.Name == "fraud-score" {
			work.Utilization = 0.99
		} else if strings.Contains(blocked, " "+c.Name+" ") {
			work.Backpressure = 1 - work.Utilization
		}
		name := fmt.Sprint(c.Name, "-", len(c.Instances))
		c.Instances = append(c.Instances, control.Instance{Name: name, Container: container.ID, Work: work, HotKeys: []control.HotKey{}})
		container.Instances = append(container.Instances, name)
	}
	t.Summarize()
	return t
}
