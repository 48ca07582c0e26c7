// Evolving is a word count in the version that its argument names. It writes to the folder out.
package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

type (
	first struct {
		Word string
		N    int
	}
	reshaped struct {
		N    int
		Last time.Time
	}
	retyped struct{ N float64 }
)

func main() {
	t := engine.New("evolving")
	t.SetCheckpointInterval(200 * time.Millisecond)
	switch version := os.Args[1]; version {
	case "first":
		count(t, "count", func(s *first) (int, error) { s.N++; return s.N, nil })
	case "reshaped":
		count(t, "count", func(s *reshaped) (int, error) { s.N++; return s.N, nil })
	case "failing":
		count(t, "count", func(*reshaped) (int, error) { return 0, errors.New("the new code has a bug") })
	case "retyped", "migrated", "stuck":
		count(t, "count", func(s *retyped) (int, error) { s.N++; return int(s.N), nil })
		if version != "retyped" {
			engine.Migrate(t, "count", func(n int) (float64, error) {
				if version == "stuck" {
					time.Sleep(time.Hour)
				}
				return float64(n), nil
			})
		}
	case "renamed":
		count(t, "tally", func(s *retyped) (int, error) { s.N++; return int(s.N), nil })
	}
	engine.Main(t)
}

func count[S any](t *engine.Topology, name string, next func(*S) (int, error)) {
	var rate workload.Rate
	if err := rate.Set("200"); err != nil {
		panic(err)
	}
	split := engine.AddBolt(t, "split")
	words := engine.AddStream[string](split, "words")
	sentences := engine.AddSpout(t, "sentences", workload.Sentences(20, workload.Endless, rate))
	engine.Handle(split, sentences.Shuffle(), func(c *engine.Context, sentence string) error {
		for word := range workload.Words(sentence) {
			words.Emit(c, word)
		}
		return nil
	})
	counter := engine.AddKeyedBolt[string, S](t, name)
	lines := engine.AddStream[string](counter, "lines")
	engine.HandleKeyed(counter, engine.Fields(words, func(word string) string { return word }), func(c *engine.Context, s *S, word string) error {
		n, err := next(s)
		if err == nil {
			lines.Emit(c, fmt.Sprint(word, "\t", n))
		}
		return err
	})
	engine.AddSink(t, "sink", lines.Shuffle(), file.Sink("out", "tsv", func(to []byte, line string) []byte { return append(to, line...) }))
}
