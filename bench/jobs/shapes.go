package main

import (
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

func generated(t *engine.Topology) *engine.Stream[string] {
	return engine.AddSpout(t, "sentences", workload.Sentences(100_000, workload.Endless, nil))
}

// structs sends each word as a struct of six fields.
func structs(t *engine.Topology, _ options) {
	type event struct {
		Word, Country string
		User          int64
		Price         float64
		At            time.Time
		Paid          bool
	}
	now := time.Now().UTC()
	countAs(t, generated(t), func(word string) event { return event{word, "NZ", 1 << 40, 9.95, now, true} },
		func(e event) string { return e.Word })
}

// large sends each word with a kilobyte.
func large(t *engine.Topology, _ options) {
	type document struct {
		Word string
		Body []byte
	}
	body := make([]byte, 1000)
	countAs(t, generated(t), func(word string) document { return document{word, body} },
		func(d document) string { return d.Word })
}

// acked tracks each sentence's tree of tuples, as Heron does.
func acked(t *engine.Topology, o options) {
	sentences := engine.AddAckedSpout(t, "sentences", func(*engine.Context) (engine.AckedSpout[string, int], error) {
		return &queue{text: o.text()}, nil
	})
	same := func(word string) string { return word }
	countAs(t, sentences, same, same)
}

type queue struct {
	text []string
	next int
}

func (q *queue) Next(*engine.Context) (string, int, error) {
	q.next++
	return q.text[q.next%len(q.text)], q.next, nil
}

func (*queue) Ack(*engine.Context, int)  {}
func (*queue) Fail(*engine.Context, int) {}
func (*queue) Close() error              { return nil }

// countAs is the word count, with each word wrapped in a T on its way to be counted.
func countAs[T any](t *engine.Topology, sentences *engine.Stream[string], wrap func(string) T, word func(T) string) {
	type counted struct {
		Word string
		N    int64
	}
	split := engine.AddBolt(t, "split")
	words := engine.AddStream[T](split, "words")
	engine.Handle(split, sentences.Shuffle(), func(c *engine.Context, sentence string) error {
		for w := range workload.Words(sentence) {
			words.Emit(c, wrap(w))
		}
		return nil
	})
	count := engine.AddKeyedBolt[string, int64](t, "count")
	counts := engine.AddStream[counted](count, "counts")
	engine.HandleKeyed(count, engine.Fields(words, word), func(c *engine.Context, n *int64, tuple T) error {
		*n++
		counts.Emit(c, counted{word(tuple), *n})
		return nil
	})
	engine.Handle(engine.AddBolt(t, "sink"), counts.LocalOrShuffle(), func(*engine.Context, counted) error { return nil })
}
