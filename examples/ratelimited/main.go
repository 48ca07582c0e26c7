// Ratelimited shows a topology that extends its autopilot. Its bolt calls a service that refuses callers beyond a
// certain number at a time. Refused calls are retried, which looks like work, so a plain autopilot would answer with
// more instances, and more refusals. The stages in autopilot.go know better, and shrink the bolt instead:
//
//	egret submit local ./examples/ratelimited
//	egret explain local ratelimited
package main

import (
	"errors"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

func main() {
	t := engine.New("ratelimited")
	t.DeadLetters(file.JSONSink[engine.DeadLetter]("refused"))
	var rate workload.Rate
	if err := rate.Set("260"); err != nil {
		panic(err)
	}
	requests := engine.AddSpout(t, "requests", workload.Sentences(1000, workload.Endless, rate))

	retry := engine.ErrorPolicy{Retries: 3, Backoff: 5 * time.Millisecond, DeadLetter: true}
	call := engine.AddBolt(t, "call", engine.Parallelism(6), engine.OnError(retry))
	service := make(service, 3)
	engine.Handle(call, requests.Shuffle(), func(*engine.Context, string) error { return service.call() })

	t.ExtendAutopilot(backOff("call"))
	engine.Main(t)
}

// A service stands in for one that takes 10 ms a call, and only so many calls at a time.
type service chan struct{}

func (s service) call() error {
	select {
	case s <- struct{}{}:
		time.Sleep(10 * time.Millisecond)
		<-s
		return nil
	default:
		return errors.New("429 Too Many Requests")
	}
}
