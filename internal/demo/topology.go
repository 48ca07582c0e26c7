package demo

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

// Program is the first argument with which the egret binary is submitted as the demo's topology.
const Program = "demo-topology"

// The folders that the demo shares with its containers.
const (
	outputFolder    = "counts"
	slowHostsFolder = "slow-hosts"
)

// Serve is the main function of the demo's topology. It takes the arguments after [Program], and returns only if
// they are wrong.
func Serve(args []string) error {
	if len(args) == 2 {
		if length, err := time.ParseDuration(args[0]); err == nil {
			engine.Main(topology(story{length}, args[1]))
		}
	}
	return fmt.Errorf("%s is for `egret demo` to submit, with a duration and a folder", Program)
}

type wordCount struct {
	Word string
	N    int64
}

// topology is that of examples/wordcount, with the story's input and costs.
func topology(s story, dir string) *engine.Topology {
	t := engine.New("demo")
	slowHosts := filepath.Join(dir, slowHostsFolder)
	sentences := engine.AddSpout(t, "sentences", workload.Sentences(vocabulary, s.sentences(), s.rate()))

	split := engine.AddBolt(t, "split")
	splitting := workload.NewCost(split, splitCost, slowHosts)
	words := engine.AddStream[string](split, "words")
	engine.Handle(split, sentences.Shuffle(), func(c *engine.Context, sentence string) error {
		for word := range strings.FieldsSeq(sentence) {
			words.Emit(c, word)
		}
		return splitting.Pay(c)
	})

	count := engine.AddKeyedBolt[string, int64](t, "count")
	counting := workload.NewCost(count, countCost, slowHosts)
	counts := engine.AddStream[wordCount](count, "counts")
	byWord := engine.Fields(words, func(word string) string { return word })
	engine.HandleKeyed(count, byWord, func(c *engine.Context, n *int64, word string) error {
		*n++
		counts.Emit(c, wordCount{word, *n})
		return counting.Pay(c)
	})

	engine.AddSink(t, "sink", counts.LocalOrShuffle(),
		file.Sink(filepath.Join(dir, outputFolder), "tsv", func(line []byte, c wordCount) []byte {
			return fmt.Appendf(line, "%s\t%d", c.Word, c.N)
		}))
	return t
}
