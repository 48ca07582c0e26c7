package kafka_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/kafka"
	"github.com/egret-stream/egret/engine/enginetest"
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

// One topology writes a topic, and another reads it to its end. The broker is a fake, in this process.
func ExampleBounded() {
	broker := kfake.MustCluster(kfake.SeedTopics(1, "greetings"))
	defer broker.Close()
	cluster := kafka.Cluster{Brokers: broker.ListenAddrs()}

	words := enginetest.NewSource[string](1)
	words.Send("hello", "world")
	words.End()
	write := engine.New("write")
	streamlet.From(write, "words", words).To("out", kafka.JSONSink[string](cluster, "greetings"))

	read := engine.New("read")
	records := engine.AddSpout(read, "in", kafka.Source(cluster, "greetings", kafka.Bounded()))
	engine.Handle(engine.AddBolt(read, "print"), records.Shuffle(), func(_ *engine.Context, r kafka.Record) error {
		fmt.Printf("%s\n", r.Value)
		return nil
	})

	for _, t := range []*engine.Topology{write, read} {
		if err := engine.Run(context.Background(), t); err != nil {
			log.Fatal(err)
		}
	}
	// Output:
	// "hello"
	// "world"
}
