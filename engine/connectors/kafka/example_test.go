package kafka_test

import (
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/kafka"
	"github.com/egret-stream/egret/engine/streamlet"
)

func Example() {
	type Order struct {
		Customer string
		Cents    int64
		At       time.Time
	}
	type Total = streamlet.Windowed[string, int64]
	cluster := kafka.Cluster{Brokers: []string{"localhost:9092"}}

	t := engine.New("billing")
	t.DeadLetters(kafka.DeadLetters(cluster, "orders.dlq"))
	records := streamlet.From(t, "orders", kafka.Source(cluster, "orders", kafka.CommitTo("billing")))
	orders := streamlet.Map(records, "parse", kafka.JSON[Order]).
		EventTime(func(o Order) time.Time { return o.At }, streamlet.OutOfOrder(10*time.Second))
	byCustomer := streamlet.KeyBy(orders, func(o Order) string { return o.Customer })
	streamlet.Aggregate(byCustomer, "per-minute", streamlet.Tumbling(time.Minute), func(sum *int64, o Order) { *sum += o.Cents }).
		To("totals", kafka.JSONSink[Total](cluster, "totals", kafka.Key(func(t Total) string { return t.Key })))
	engine.Main(t)
}
