// Wordcount counts the words in text files, or in generated sentences:
//
//	sentences → split → count → sink
//
// For each word it writes the word and its count so far. So a word that occurs n times has exactly the lines 1 to n,
// and any loss or duplicate shows. Run it in one process, or submit it and give the autopilot something to do:
//
//	go run ./examples/wordcount --input books --output counts
//	egret submit local ./examples/wordcount -- --rate 40,10s=400 --count-cost 1ms
package main

import (
	"strconv"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

// A Count says that a word has come for the Nth time.
type Count struct {
	Word string
	N    int64
}

func main() {
	engine.Main(topology(parseFlags()))
}

func topology(o options) *engine.Topology {
	t := engine.New("wordcount")
	t.SetGuarantee(engine.Guarantee(o.guarantee))
	t.SetCheckpointInterval(o.checkpointInterval)

	var sentences *engine.Stream[string]
	if o.input != "" {
		sentences = engine.AddSpout(t, "sentences", workload.Files(o.input, o.rate))
	} else {
		sentences = engine.AddSpout(t, "sentences", workload.Sentences(o.vocabulary, workload.Endless, o.rate))
	}

	split := engine.AddBolt(t, "split")
	splitCost := workload.NewCost(split, o.splitCost, o.slowHosts)
	words := engine.AddStream[string](split, "words")
	engine.Handle(split, sentences.Shuffle(), func(c *engine.Context, sentence string) error {
		for word := range workload.Words(sentence) {
			words.Emit(c, word)
		}
		return splitCost.Pay(c)
	})

	// The engine keeps an int64 for each word, checkpoints it, and moves it when count is resized.
	count := engine.AddKeyedBolt[string, int64](t, "count")
	countCost := workload.NewCost(count, o.countCost, o.slowHosts)
	counts := engine.AddStream[Count](count, "counts")
	byWord := engine.Fields(words, func(word string) string { return word })
	engine.HandleKeyed(count, byWord, func(c *engine.Context, n *int64, word string) error {
		*n++
		counts.Emit(c, Count{word, *n})
		return countCost.Pay(c)
	})

	if o.output != "" {
		engine.AddSink(t, "sink", counts.LocalOrShuffle(), file.Sink(o.output, "tsv", appendCount))
	} else {
		engine.Handle(engine.AddBolt(t, "sink"), counts.LocalOrShuffle(), func(*engine.Context, Count) error { return nil })
	}
	return t
}

func appendCount(line []byte, c Count) []byte {
	line = append(line, c.Word...)
	line = append(line, '\t')
	return strconv.AppendInt(line, c.N, 10)
}
