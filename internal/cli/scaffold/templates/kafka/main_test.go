package main

import (
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/kafka"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

func record(value string) kafka.Record { return kafka.Record{Value: []byte(value)} }

func TestAMinuteIsSummedOnceThroughARescaleAndACrash(t *testing.T) {
	topology, in, out := engine.New("test"), enginetest.NewSource[kafka.Record](1), enginetest.NewSink[Total]()
	totals(streamlet.From(topology, "orders", in)).To("totals", out)

	enginetest.Run(t, topology, func(r *enginetest.Rig) {
		in.Send(record(`{"customer": 4, "cents": 250, "at": "2030-01-01T12:00:05Z"}`))
		r.Rescale("per-minute", 3)
		in.Send(record(`{"customer": 8, "cents": 100, "at": "2030-01-01T12:00:00Z"}`))
		r.Crash()
		in.Send(record(`{"customer": 1, "cents": 999, "at": "2030-01-01T12:01:10Z"}`)) // which closes the first minute
		r.Settle()

		noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
		want := Total{Key: "north", Start: noon, End: noon.Add(time.Minute), Value: 350}
		if got := out.Tuples(); len(got) != 1 || got[0] != want {
			r.T.Errorf("got %v, want %v", got, want)
		}
	})
}
