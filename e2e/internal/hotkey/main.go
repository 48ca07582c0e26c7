// Hotkey is the topology that the browser tests look at:
//
//	visits → parse → count
//
// Its input is more than count can take, and a text of the test's choice is the key of half of it. That text is also
// in its log and its errors, so it reaches the UI by every way that a user's data can.
package main

import (
	"flag"
	"fmt"
	"hash/crc32"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

const (
	vocabulary = 1000
	perSecond  = 400
	cost       = 10 * time.Millisecond // so the hot key alone is twice what an instance can do
)

func main() {
	hot := flag.String("key", "hot", "the hot `key`")
	dead := flag.String("dead-letters", "", "`folder` for the visits that parse rejects")
	flag.Parse()

	t := engine.New("hotkey")
	t.DeadLetters(file.JSONSink[engine.DeadLetter](*dead))
	visits := engine.AddSpout(t, "visits", workload.Sentences(vocabulary, 1<<40, workload.Rate{{PerSecond: perSecond}}))

	parse := engine.AddBolt(t, "parse")
	keys := engine.AddStream[string](parse, "keys")
	engine.Handle(parse, visits.Shuffle(), func(c *engine.Context, visit string) error {
		switch n := crc32.ChecksumIEEE([]byte(visit)); {
		case n%101 == 0:
			c.Logger().Warn("a visit is rejected", "key", *hot)
			return engine.Reject(fmt.Errorf("%s is not a page", *hot))
		case n%2 == 0:
			keys.Emit(c, *hot)
		default:
			keys.Emit(c, visit)
		}
		return nil
	})

	count := engine.AddKeyedBolt[string, int64](t, "count")
	work := workload.NewCost(count, cost, "")
	engine.HandleKeyed(count, engine.Fields(keys, func(key string) string { return key }), func(c *engine.Context, n *int64, _ string) error {
		*n++
		return work.Pay(c)
	})
	engine.Main(t)
}
