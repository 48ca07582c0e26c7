// Ledger is the topology that the end-to-end tests do harm to:
//
//	records → tally → sink
//
// Each record has a unique id and one of a thousand keys. For each, tally writes the line id<TAB>key<TAB>n, where n
// counts the key's records so far. So the output shows what a fault has lost, repeated or reordered, in the stream
// and in the state. The test offers the input, and steers the program, through the files that package steer names.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

type entry struct {
	ID, Key, N int64
	Padding    []byte
}

// The state of a key, in two versions.
type (
	account      struct{ Last, N int64 }
	laterAccount struct {
		N      int64
		Opened time.Time
	}
)

func newEntry(id int64, padding int) entry {
	return entry{ID: id, Key: id % steer.Keys, Padding: make([]byte, padding)}
}

func main() {
	dir := flag.String("dir", "", "the `folder` that is shared with the test")
	guarantee := flag.String("guarantee", string(engine.EffectivelyOnce), "the topology's guarantee")
	queue := flag.String("queue", "", "`address` of a queue to read with a Heron-style spout, in place of the log")
	cost := flag.Duration("cost", 0, "how long tally sleeps for each record")
	padding := flag.Int("padding", 0, "`bytes` that each record carries as far as tally")
	upgraded := flag.Bool("upgraded", false, "keep the state in the struct of a later version")
	flag.Parse()
	folder := steer.Folder(*dir)

	t := engine.New("ledger")
	t.SetGuarantee(engine.Guarantee(*guarantee))
	var records *engine.Stream[entry]
	if *queue != "" {
		records = engine.AddAckedSpout(t, "records", subscribe(*queue))
	} else {
		records = engine.AddSpout(t, "records", logSource{folder, *padding})
	}

	var tallied *engine.Stream[entry]
	if *upgraded {
		tallied = addTally(t, records, folder, *cost, func(a *laterAccount, _ entry) int64 { a.N++; return a.N })
	} else {
		tallied = addTally(t, records, folder, *cost, func(a *account, e entry) int64 { a.Last = e.ID; a.N++; return a.N })
	}

	format := func(line []byte, e entry) []byte { return fmt.Appendf(line, "%d\t%d\t%d", e.ID, e.Key, e.N) }
	engine.AddSink(t, "sink", tallied.Shuffle(), file.Sink(filepath.Join(*dir, steer.Output), "tsv", format))

	if err := obey(folder); err != nil {
		fmt.Fprintln(os.Stderr, "ledger:", err)
		os.Exit(1)
	}
	engine.Main(t)
}

func addTally[S any](
	t *engine.Topology, records *engine.Stream[entry], folder steer.Folder, cost time.Duration, count func(*S, entry) int64,
) *engine.Stream[entry] {
	tally := engine.AddKeyedBolt[int64, S](t, "tally")
	work := workload.NewCost(tally, cost, folder.Path(steer.SlowHosts))
	tallied := engine.AddStream[entry](tally, "tallied")
	byKey := engine.Fields(records, func(e entry) int64 { return e.Key })
	engine.HandleKeyed(tally, byKey, func(c *engine.Context, state *S, e entry) error {
		if err := misbehave(c, folder); err != nil {
			return err
		}
		tallied.Emit(c, entry{ID: e.ID, Key: e.Key, N: count(state, e)})
		return work.Pay(c)
	})
	return tallied
}

// misbehave has the first instance of tally panic or stall, if the test wants it to.
func misbehave(c *engine.Context, folder steer.Folder) error {
	if c.Index() != 0 {
		return nil
	}
	if folder.Has(steer.Panic) && folder.Remove(steer.Panic) == nil {
		secret := os.Getenv(steer.EnvSecret)
		c.Logger().Info("about to panic", "secret", secret)
		panic(steer.PanicText + secret)
	}
	for folder.Has(steer.Stall) {
		if err := folder.Write(steer.Stalled, ""); err != nil {
			return err
		}
		select {
		case <-c.Done():
			return c.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
	return nil
}
