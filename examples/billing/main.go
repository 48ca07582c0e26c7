// Billing sums each customer's orders by the minute, from Kafka to Kafka, and each exactly once:
//
//	orders → parse → enrich, a slow HTTP call → per-minute → totals
//
// It needs the topics "orders", "totals" and "orders.dlq", and a service that answers GET /customers/ID.
//
//	egret submit local ./examples/billing -- --brokers 127.0.0.1:9092 --crm http://127.0.0.1:8080
package main

import (
	"flag"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/kafka"
	"github.com/egret-stream/egret/engine/streamlet"
)

// An Order is a record of the topic "orders".
type Order struct {
	Customer string    `json:"customer"`
	Cents    int64     `json:"cents"`
	At       time.Time `json:"at"`
}

// A Rich is an order at the price that its customer pays.
type Rich struct {
	Customer string
	Cents    int64
}

// A Sum is a customer's orders in one minute.
type Sum struct {
	Orders int64 `json:"orders"`
	Cents  int64 `json:"cents"`
}

func main() {
	brokers := flag.String("brokers", "127.0.0.1:9092", "some of Kafka's brokers, with commas between them")
	service := flag.String("crm", "http://127.0.0.1:8080", "the `URL` of the service that knows the customers")
	flag.Parse()
	cluster, crm := kafka.Cluster{Brokers: strings.Split(*brokers, ",")}, newCRM(*service)

	t := engine.New("billing")
	t.DeadLetters(kafka.DeadLetters(cluster, "orders.dlq")) // bad JSON, exhausted retries, late records

	records := streamlet.From(t, "orders", kafka.Source(cluster, "orders"))
	orders := streamlet.Map(records, "parse", kafka.JSON[Order]).
		EventTime(func(o Order) time.Time { return o.At }, streamlet.OutOfOrder(10*time.Second))
	rich := streamlet.MapAsync(orders, "enrich", crm.Lookup, streamlet.Concurrency(64), streamlet.Retry(5))
	byCustomer := streamlet.KeyBy(rich, func(r Rich) string { return r.Customer })
	streamlet.Aggregate(byCustomer, "per-minute", streamlet.Tumbling(time.Minute),
		func(s *Sum, r Rich) { s.Orders++; s.Cents += r.Cents }).
		To("totals", kafka.JSONSink[streamlet.Windowed[string, Sum]](cluster, "totals"))

	engine.Main(t)
}
