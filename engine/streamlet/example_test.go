package streamlet_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

// sourceOf stands in for a connector, such as file.Lines or kafka.Source.
func sourceOf[T any](tuples ...T) *enginetest.Source[T] {
	source := enginetest.NewSource[T](1)
	source.Send(tuples...)
	source.End()
	return source
}

// runHere stands in for engine.Main, in which a program for a cluster ends.
func runHere(t *engine.Topology) {
	if err := engine.Run(context.Background(), t); err != nil {
		log.Fatal(err)
	}
}

func Example() {
	t := engine.New("wordcount")
	lines := streamlet.From(t, "lines", sourceOf("to be or", "not to be"))
	words := streamlet.FlatMap(lines, "split", func(line string, emit func(string)) error {
		for word := range strings.FieldsSeq(line) {
			emit(word)
		}
		return nil
	})
	counts := streamlet.Count(streamlet.KeyBy(words, strings.ToLower), "count", streamlet.Parallelism(2))
	counts.Consume("print", func(count streamlet.KeyValue[string, int64]) error {
		_, err := fmt.Println(count.Key, count.Value)
		return err
	})
	runHere(t)
	// Unordered output:
	// to 1
	// be 1
	// or 1
	// not 1
	// to 2
	// be 2
}

type Sale struct {
	Customer string
	Cents    int
	At       time.Time
}

func (s Sale) customer() string { return s.Customer }
func (s Sale) at() time.Time    { return s.At }

func afterNoon(d time.Duration) time.Time { return time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC).Add(d) }

// Totals by customer and minute, of sales that may come ten seconds out of order.
func ExampleAggregate() {
	t := engine.New("billing")
	sales := streamlet.From(t, "sales", sourceOf(
		Sale{"ann", 100, afterNoon(5 * time.Second)},
		Sale{"ann", 20, afterNoon(62 * time.Second)},
		Sale{"ann", 3, afterNoon(58 * time.Second)},
	)).EventTime(Sale.at, streamlet.OutOfOrder(10*time.Second))

	totals := streamlet.Aggregate(streamlet.KeyBy(sales, Sale.customer), "per-minute", streamlet.Tumbling(time.Minute),
		func(cents *int, s Sale) { *cents += s.Cents })
	totals.Consume("print", func(w streamlet.Windowed[string, int]) error {
		_, err := fmt.Println(w.Start.Format("15:04"), w.Key, w.Value)
		return err
	})
	runHere(t)
	// Output:
	// 12:00 ann 103
	// 12:01 ann 20
}

// Each order with its payment of the same hour, if it has one.
func ExampleLeftJoin() {
	t := engine.New("payments")
	byCustomer := func(name string, sales ...Sale) streamlet.Keyed[string, Sale] {
		return streamlet.KeyBy(streamlet.From(t, name, sourceOf(sales...)).EventTime(Sale.at), Sale.customer)
	}
	orders := byCustomer("orders", Sale{"ann", 100, afterNoon(0)}, Sale{"bob", 250, afterNoon(time.Minute)})
	payments := byCustomer("payments", Sale{"ann", 80, afterNoon(10 * time.Minute)})

	pairs := streamlet.LeftJoin(orders, payments, "match", streamlet.Tumbling(time.Hour))
	pairs.Consume("print", func(w streamlet.Windowed[string, streamlet.Pair[Sale, Sale]]) error {
		owed := w.Value.Left.Cents
		if payment := w.Value.Right; payment != nil {
			owed -= payment.Cents
		}
		_, err := fmt.Println(w.Key, "owes", owed)
		return err
	})
	runHere(t)
	// Unordered output:
	// ann owes 20
	// bob owes 250
}

// A call to a service, 64 at a time in each instance, each with a second and two more tries.
func ExampleMapAsync() {
	lookUp := func(_ context.Context, id int) (string, error) { return fmt.Sprint("customer ", id), nil }

	t := engine.New("enrich")
	ids := streamlet.From(t, "ids", sourceOf(7, 8))
	names := streamlet.MapAsync(ids, "look-up", lookUp, streamlet.Concurrency(64), streamlet.Timeout(time.Second), streamlet.Retry(2))
	names.Consume("print", func(name string) error {
		_, err := fmt.Println(name)
		return err
	})
	runHere(t)
	// Unordered output:
	// customer 7
	// customer 8
}
