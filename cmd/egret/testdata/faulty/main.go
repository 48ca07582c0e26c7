// Faulty is a topology that goes wrong in the way that its argument names. Without one, it logs its configuration.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

// stuck is a source that never names its splits.
type stuck struct{ engine.Source[string, int64] }

func (stuck) Splits(ctx context.Context) ([]string, bool, error) {
	<-ctx.Done()
	return nil, false, ctx.Err()
}

func main() {
	fault := append(os.Args, "")[1]
	var rate workload.Rate
	if err := rate.Set("20"); err != nil {
		panic(err)
	}
	source := workload.Sentences(10, workload.Endless, rate)
	if fault == "stuck" {
		source = stuck{source}
	}

	t := engine.New("faulty")
	lines := engine.AddSpout(t, "lines", source)
	work := engine.AddBolt(t, "work")
	engine.Handle(work, lines.Shuffle(), func(c *engine.Context, _ string) error {
		if c.Config("panic") != "" {
			panic("\x1b[31m" + c.Config("panic"))
		}
		return nil
	})
	work.OnTick(100*time.Millisecond, func(c *engine.Context) error {
		c.Logger().Info("tick", "url", c.Config("url"))
		return nil
	})

	switch fault {
	case "cycle":
		engine.Handle(work, engine.AddStream[int](work, "again").Shuffle(), func(*engine.Context, int) error { return nil })
	case "repeated":
		engine.AddSpout(t, "lines", source)
	case "unencodable":
		engine.AddStream[chan int](work, "channels")
	case "unopenable":
		engine.PerInstance(work, func(*engine.Context) (int, error) { return 0, errors.New("the database is locked") })
	case "exit":
		if os.Getenv("EGRET_CONTAINER") == "c1" {
			fmt.Fprintln(os.Stderr, "\x1b]0;title\ano licence on this node")
			os.Exit(3)
		}
	}
	engine.Main(t)
}
