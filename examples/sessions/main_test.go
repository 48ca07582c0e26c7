package main

import (
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

func TestAClickThatComesLastCanJoinTwoVisits(t *testing.T) {
	topology, in := engine.New("test"), enginetest.NewSource[Click](1)
	out := enginetest.NewSink[streamlet.Windowed[string, Visit]]()
	visits(streamlet.From(topology, "clicks", in)).To("write", out)
	click := func(page string, minute int) Click {
		return Click{"ada", page, time.Date(2030, 1, 1, 12, minute, 0, 0, time.UTC)}
	}
	enginetest.Run(t, topology, func(r *enginetest.Rig) {
		in.Send(click("/", 0), click("/pay", 50), click("/cart", 25), click("/", 600))
		r.Settle()
		if got, want := out.Tuples(), (Visit{3, click("/", 0), click("/pay", 50)}); len(got) != 1 || got[0].Value != want {
			r.T.Errorf("got %v, want %v", got, want)
		}
	})
}
