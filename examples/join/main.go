// Join finds the orders that are not paid within a quarter of an hour. It reads two CSV files, or folders of them,
// with the columns order, cents and at, and writes JSON Lines.
//
//	go run ./examples/join --orders orders.csv --payments payments.csv --output unpaid
package main

import (
	"flag"
	"path/filepath"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/engine/streamlet"
)

// An Entry is an order, or a payment for one.
type Entry struct {
	Order string    `json:"order"`
	Cents int64     `json:"cents"`
	At    time.Time `json:"at"`
}

func main() {
	orders := flag.String("orders", "orders.csv", "the `path` of the orders")
	payments := flag.String("payments", "payments.csv", "the `path` of the payments")
	output := flag.String("output", "unpaid", "the `folder` for the unpaid orders")
	flag.Parse()

	t := engine.New("unpaid")
	t.DeadLetters(file.JSONSink[engine.DeadLetter](filepath.Join(*output, "dead")))
	unpaid(
		streamlet.From(t, "orders", file.CSV[Entry](*orders)),
		streamlet.From(t, "payments", file.CSV[Entry](*payments)),
	).To("write", file.JSONSink[Entry](*output))
	engine.Main(t)
}

func unpaid(orders, payments streamlet.Streamlet[Entry]) streamlet.Streamlet[Entry] {
	byOrder := func(s streamlet.Streamlet[Entry]) streamlet.Keyed[string, Entry] {
		timed := s.EventTime(func(e Entry) time.Time { return e.At }, streamlet.OutOfOrder(time.Minute))
		return streamlet.KeyBy(timed, func(e Entry) string { return e.Order })
	}
	// A session pairs what is close in time, where tumbling windows would part an order at 11:59 from its payment at 12:01.
	pairs := streamlet.LeftJoin(byOrder(orders), byOrder(payments), "match", streamlet.Session(15*time.Minute))
	return streamlet.FlatMap(pairs, "unpaid", func(w streamlet.Windowed[string, streamlet.Pair[Entry, Entry]], emit func(Entry)) error {
		if w.Value.Right == nil {
			emit(*w.Value.Left)
		}
		return nil
	})
}
