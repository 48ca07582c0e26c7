// This topology reads orders from the JSON Lines files that appear in the folder "in", looks up each customer's
// region, and writes the sales of each region and minute to the folder "out".
//
//	go test ./...
//	egret policy test scenario.yaml
//	mkdir in && egret submit local . --policy policy.yaml
package main

import (
	"context"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/engine/streamlet"
)

// An Order is one line of the input.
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
	t := engine.New("mytopology")
	t.DeadLetters(file.JSONSink[engine.DeadLetter]("dead"))
	orders := streamlet.From(t, "orders", file.JSONLines[Order]("in", file.Follow()))
	totals(orders).To("totals", file.JSONSink[Total]("out"))
	engine.Main(t)
}

func totals(orders streamlet.Streamlet[Order]) streamlet.Streamlet[Total] {
	orders = orders.EventTime(func(o Order) time.Time { return o.At }, streamlet.OutOfOrder(10*time.Second))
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
