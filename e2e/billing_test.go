package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/kafka"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
)

const partitions = 3

// A shop is examples/billing with its Kafka and its CRM, and what should come of the orders placed so far.
type shop struct {
	*topology
	client  *kgo.Client
	orders  int
	totals  map[string][2]int64 // orders and cents, by customer and minute
	letters []string            // by the value of the record, or for an order that was parsed, its customer
}

func openShop(t *testing.T, policy string) *shop {
	t.Parallel()
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, "orders", "totals", "orders.dlq"))
	must(t, err)
	t.Cleanup(broker.Close)
	crm := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if time.Sleep(400 * time.Millisecond); strings.Contains(r.URL.Path, "stranger") {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, `{"discount": 50}`)
	}))
	t.Cleanup(crm.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.DefaultProduceTopic("orders"), kgo.ConsumeTopics("totals", "orders.dlq"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	must(t, err)
	t.Cleanup(client.Close)
	s := newSite(t, nil)
	return &shop{client: client, totals: map[string][2]int64{}, topology: s.submit("billing", "--policy", s.policy(policy),
		"--container-number", "2", "--config-property", "egret.checkpoint_interval=1s",
		"--", "--brokers", broker.ListenAddrs()[0], "--crm", crm.URL)}
}

func (s *shop) send(partition int, value string) {
	s.client.Produce(s.t.Context(), &kgo.Record{Partition: int32(partition), Value: []byte(value)}, func(_ *kgo.Record, err error) {
		if err != nil && s.t.Context().Err() == nil { // the end of the test cancels those under way
			s.t.Error(err)
		}
	})
}

func orderAt(customer string, second int) string {
	return fmt.Sprintf(`{"customer":%q,"cents":200,"at":%q}`, customer, time.Unix(int64(second), 0).UTC().Format(time.RFC3339))
}

// place sends the next order, which is up to nine seconds out of order, or now and then something that is of no use.
func (s *shop) place() {
	s.orders++
	n := s.orders
	customer, second := fmt.Sprint("customer/", n*n%23), 60+n/10-n%10
	switch {
	case n%701 == 0:
		s.letters = append(s.letters, fmt.Sprint("{broken ", n))
		s.send(n%partitions, fmt.Sprint("{broken ", n))
		return
	case n == 1000:
		customer, s.letters = "stranger", append(s.letters, "stranger")
	default:
		key := fmt.Sprint(customer, " ", second/60)
		s.totals[key] = [2]int64{s.totals[key][0] + 1, s.totals[key][1] + 100}
	}
	s.send(n%partitions, orderAt(customer, second))
}

// trade places orders at a rate, until the function that it returns is called.
func (s *shop) trade(perSecond int, place func()) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var trading sync.WaitGroup
	trading.Go(func() {
		for start, n := time.Now(), 0; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			for ; float64(n) < time.Since(start).Seconds()*float64(perSecond); n++ {
				place()
			}
		}
	})
	stop = func() { cancel(); trading.Wait() }
	s.t.Cleanup(stop)
	return stop
}

// read adds what a read_committed reader gets within a second.
func (s *shop) read(totals map[string][2]int64, letters *[]string) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Second)
	defer cancel()
	for _, r := range s.client.PollFetches(ctx).Records() {
		if r.Topic == "totals" {
			var w engine.Windowed[string, struct{ Orders, Cents int64 }]
			must(s.t, json.Unmarshal(r.Value, &w))
			key := fmt.Sprint(w.Key, " ", w.Start.Unix()/60)
			if _, again := totals[key]; again {
				s.t.Fatalf("%s has come twice", key)
			}
			totals[key] = [2]int64{w.Value.Orders, w.Value.Cents}
			continue
		}
		var (
			letter engine.DeadLetter
			record kafka.Record
			order  struct{ Customer string }
		)
		if must(s.t, json.Unmarshal(r.Value, &letter)); letter.Component == "orders" {
			must(s.t, json.Unmarshal([]byte(letter.Tuple), &record))
		} else {
			must(s.t, json.Unmarshal([]byte(letter.Tuple), &order))
		}
		*letters = append(*letters, string(record.Value)+order.Customer)
	}
}

func TestBillingIsExactFromKafkaToKafkaThroughARescaleAndACrash(t *testing.T) {
	s := openShop(t, "limits: {containers: {min: 2}}")
	stop := s.trade(400, s.place) // and an instance of enrich does 160 a second
	s.awaitHelped(healthmgr.UnderProvisioned, healthmgr.Scale)
	grown := s.status()
	if grown.Components["enrich"].Parallelism < 3 || grown.Restores != 0 {
		t.Errorf("after the scale-up the status is %+v", grown)
	}
	s.signal(syscall.SIGKILL, hostOf(t, grown, "totals-0").PID)
	s.await("a restore", func(s control.Status) bool { return s.Restores == 1 && s.Checkpoint > grown.Checkpoint+2 })
	stop()
	for partition := range partitions {
		s.send(partition, orderAt("closer", 1e6))
	}

	totals, letters := map[string][2]int64{}, []string(nil)
	eventually(t, "all the totals", func() error {
		s.read(totals, &letters)
		return unless(len(totals) >= len(s.totals), "%d of %d have come", len(totals), len(s.totals))
	})
	s.send(0, orderAt("tardy", 61))
	s.letters = append(s.letters, "tardy")
	eventually(t, "the late order", func() error {
		s.read(totals, &letters)
		return unless(slices.Contains(letters, "tardy"), "the letters are %q", letters)
	})
	last := s.status().Checkpoint
	s.await("two more commits", func(s control.Status) bool { return s.Checkpoint > last+1 })
	if s.read(totals, &letters); !maps.Equal(totals, s.totals) {
		t.Errorf("the totals are\n%v, want\n%v", totals, s.totals)
	}
	if slices.Sort(letters); !slices.Equal(letters, slices.Sorted(slices.Values(s.letters))) {
		t.Errorf("the dead letters are %q, want %q", letters, s.letters)
	}
	t.Logf("%d orders, %d totals, %d dead letters", s.orders, len(totals), len(letters))
}

// awaitHold waits for a diagnosis whose reason has some words.
func (top *topology) awaitHold(diagnosis, words string) {
	top.t.Helper()
	eventually(top.t, diagnosis, func() error {
		journal := top.journal()
		return unless(slices.ContainsFunc(journal, func(r healthmgr.Record) bool {
			return r.Diagnosis == diagnosis && r.Action == healthmgr.Hold && strings.Contains(r.Reason, words)
		}), "the journal is %+v", journal)
	})
}

func TestAStuckWatermarkAndAStalledCommitAreDiagnosedWithTheirCauses(t *testing.T) {
	s := openShop(t, "detectors: {watermark_age: {above: 4s}, commit_age: {above: 4s}}")
	second := 0
	s.trade(20, func() { // one producer's clock has stopped
		second++
		s.send(0, orderAt("a", second))
		s.send(1, orderAt("b", 0))
		s.send(2, orderAt("c", second))
	})
	s.awaitHold(healthmgr.WatermarkStuck, `1" of orders has stayed at 1970-01-01T00:00:00Z`)

	defer s.pointStorageAt("disk")
	must(t, os.WriteFile(s.path("file"), nil, 0o644))
	s.pointStorageAt("file")
	s.awaitHold(healthmgr.CommitStalled, "the storage fails")
}
