package main

import (
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

func TestOnlyAnOrderWithoutATimelyPaymentIsUnpaid(t *testing.T) {
	topology, out := engine.New("test"), enginetest.NewSink[Entry]()
	orders, payments := enginetest.NewSource[Entry](1), enginetest.NewSource[Entry](1)
	unpaid(streamlet.From(topology, "orders", orders), streamlet.From(topology, "payments", payments)).To("write", out)
	at := func(order string, minute int) Entry {
		return Entry{Order: order, At: time.Date(2030, 1, 1, 11, minute, 0, 0, time.UTC)}
	}
	enginetest.Run(t, topology, func(r *enginetest.Rig) {
		orders.Send(at("slow", 40), at("prompt", 59), at("open", 90))
		payments.Send(at("slow", 56), at("prompt", 61), at("other", 90))
		r.Settle()
		if got := out.Tuples(); len(got) != 1 || got[0] != at("slow", 40) {
			r.T.Errorf("the unpaid orders are %v", got)
		}
	})
}
