// Wordids is the word count with a unique id on every word, so that a test can tell which words a failure has lost
// and which it has repeated. Its lines are word<TAB>count<TAB>file:line:position, counting both from 1.
package main

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

// An item is a sentence or a word.
type item struct {
	Text, ID string
	Count    int64
}

func main() {
	var rate workload.Rate
	flag.Var(&rate, "rate", "as in examples/wordcount, like all other flags")
	input, output := flag.String("input", "", ""), flag.String("output", "", "")
	countCost := flag.Duration("count-cost", 0, "")
	guarantee := flag.String("guarantee", string(engine.EffectivelyOnce), "")
	interval := flag.Duration("checkpoint-interval", 5*time.Second, "")
	flag.Parse()

	t := engine.New("wordids")
	t.SetGuarantee(engine.Guarantee(*guarantee))
	t.SetCheckpointInterval(*interval)
	sentences := engine.AddSpout(t, "sentences", numbered{workload.Files(*input, rate)})

	split := engine.AddBolt(t, "split")
	words := engine.AddStream[item](split, "words")
	engine.Handle(split, sentences.Shuffle(), func(c *engine.Context, sentence item) error {
		for i, word := range strings.Fields(sentence.Text) {
			words.Emit(c, item{Text: word, ID: fmt.Sprintf("%s:%d", sentence.ID, i+1)})
		}
		return nil
	})

	count := engine.AddKeyedBolt[string, int64](t, "count")
	cost := workload.NewCost(count, *countCost, "")
	counts := engine.AddStream[item](count, "counts")
	byWord := engine.Fields(words, func(word item) string { return word.Text })
	engine.HandleKeyed(count, byWord, func(c *engine.Context, n *int64, word item) error {
		*n++
		word.Count = *n
		counts.Emit(c, word)
		return cost.Pay(c)
	})

	engine.AddSink(t, "sink", counts.LocalOrShuffle(), file.Sink(*output, "tsv", func(line []byte, word item) []byte {
		return fmt.Appendf(line, "%s\t%d\t%s", word.Text, word.Count, word.ID)
	}))
	engine.Main(t)
}

// numbered gives each line the name of its file and its number.
type numbered struct {
	engine.Source[string, file.Position]
}

func (n numbered) Open(c *engine.Context, split string, at *file.Position) (engine.Reader[item, file.Position], error) {
	lines, err := n.Source.Open(c, split, at)
	return numberedReader{lines, filepath.Base(split)}, err
}

func (n numbered) Backlog(ctx context.Context, split string, at *file.Position) (engine.Backlog, error) {
	return n.Source.(engine.Backlogger[file.Position]).Backlog(ctx, split, at)
}

type numberedReader struct {
	engine.Reader[string, file.Position]
	name string
}

func (r numberedReader) Next(c *engine.Context) (item, error) {
	text, err := r.Reader.Next(c)
	return item{Text: text, ID: fmt.Sprintf("%s:%d", r.name, r.Position().Line)}, err
}
