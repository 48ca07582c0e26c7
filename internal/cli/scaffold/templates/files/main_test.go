package main

import (
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

func TestAMinuteIsSummedOnceThroughARescaleAndACrash(t *testing.T) {
	topology, in, out := engine.New("test"), enginetest.NewSource[Order](1), enginetest.NewSink[Total]()
	totals(streamlet.From(topology, "orders", in)).To("totals", out)

	enginetest.Run(t, topology, func(r *enginetest.Rig) {
		noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
		in.Send(Order{Customer: 4, Cents: 250, At: noon.Add(5 * time.Second)})
		r.Rescale("per-minute", 3)
		in.Send(Order{Customer: 8, Cents: 100, At: noon})
		r.Crash()
		in.Send(Order{Customer: 1, Cents: 999, At: noon.Add(70 * time.Second)}) // which closes the first minute
		r.Settle()

		want := Total{Key: "north", Start: noon, End: noon.Add(time.Minute), Value: 350}
		if got := out.Tuples(); len(got) != 1 || got[0] != want {
			r.T.Errorf("got %v, want %v", got, want)
		}
	})
}
