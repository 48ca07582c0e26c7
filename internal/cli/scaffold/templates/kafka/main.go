// This topology reads orders, as JSON, from the Kafka topic "orders", looks up each customer's region, and writes
// the sales of each region and minute to the topic "totals". What it cannot use goes to "orders.dlq".
//
//	go test ./...
//	egret policy test scenario.yaml
//	egret submit local . --policy policy.yaml -- --brokers 127.0.0.1:9092
package main

import (
	"context"
	"flag"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/kafka"
	"github.com/egret-stream/egret/engine/streamlet"
)

// An Order is one record of the input.
type Order struct {
	Customer int       `json:"customer"`
	Cents    int64     `json:"cents"`
	At       time.Time `json:"at"`
}

// A Sale is an order in a region.
type Sale struct {
	Region string
	Cents  int64
}

// A Total is the cents of one region and minute.
type Total = streamlet.Windowed[string, int64]

func main() {
	brokers := flag.String("brokers", "127.0.0.1:9092", "some of Kafka's brokers, with commas between them")
	flag.Parse()
	cluster := kafka.Cluster{Brokers: strings.Split(*brokers, ",")}

	t := engine.New("mytopology")
	t.DeadLetters(kafka.DeadLetters(cluster, "orders.dlq"))
	records := streamlet.From(t, "orders", kafka.Source(cluster, "orders", kafka.CommitTo("mytopology")))
	totals(records).To("totals", kafka.JSONSink[Total](cluster, "totals"))
	engine.Main(t)
}

func totals(records streamlet.Streamlet[kafka.Record]) streamlet.Streamlet[Total] {
	orders := streamlet.Map(records, "parse", kafka.JSON[Order]).
		EventTime(func(o Order) time.Time { return o.At }, streamlet.OutOfOrder(10*time.Second))
	sales := streamlet.MapAsync(orders, "locate", locate, streamlet.Concurrency(16), streamlet.Retry(3))
	byRegion := streamlet.KeyBy(sales, func(s Sale) string { return s.Region })
	return streamlet.Aggregate(byRegion, "per-minute", streamlet.Tumbling(time.Minute),
		func(cents *int64, s Sale) { *cents += s.Cents })
}

// locate stands in for a call to a service, and takes as long as one.
func locate(ctx context.Context, o Order) (Sale, error) {
	select {
	case <-time.After(50 * time.Millisecond):
		return Sale{[]string{"north", "east", "south", "west"}[o.Customer&3], o.Cents}, nil
	case <-ctx.Done():
		return Sale{}, ctx.Err()
	}
}
