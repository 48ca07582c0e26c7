package main

import (
	"context"
	"strconv"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/streamlet"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

func splitWords(sentence string, emit func(string)) error {
	for w := range workload.Words(sentence) {
		emit(w)
	}
	return nil
}

func word(w string) string { return w }
func number(n int64) int64 { return n }
func drop[T any](T) error  { return nil }

// streamlets is examples/wordcount, with the same groupings.
func streamlets(t *engine.Topology, _ options) {
	words := streamlet.FlatMap(streamlet.Of(generated(t)), "split", splitWords)
	streamlet.Count(streamlet.KeyBy(words, word), "count").LocalOrShuffle().
		Consume("sink", func(streamlet.KeyValue[string, int64]) error { return nil })
}

// numbered adds a source of the whole numbers, of which 100,000 make a second of event time.
func numbered(t *engine.Topology, name string) streamlet.Streamlet[int64] {
	return streamlet.From(t, name, numbers{}).EventTime(func(n int64) time.Time { return time.Unix(0, n*10_000) })
}

// windows counts the words of every 100,000 sentences, so that one word in ten gives a result.
func windows(t *engine.Topology, o options) {
	words := streamlet.FlatMap(numbered(t, "sentences"), "split", func(n int64, emit func(string)) error {
		text := o.text()
		return splitWords(text[n%int64(len(text))], emit)
	})
	streamlet.CountByWindow(streamlet.KeyBy(words, word), "count", streamlet.Tumbling(time.Second)).LocalOrShuffle().Consume("sink", drop)
}

// join pairs each of one source's numbers with the same one of another's, in windows of 100,000.
func join(t *engine.Topology, _ options) {
	orders, payments := streamlet.KeyBy(numbered(t, "orders"), number), streamlet.KeyBy(numbered(t, "payments"), number)
	streamlet.Join(orders, payments, "count", streamlet.Tumbling(time.Second)).LocalOrShuffle().Consume("sink", drop)
}

// numbers has the even ones in one split, and the odd ones in another.
type numbers struct{ next int64 }

func (numbers) Splits(context.Context) ([]string, bool, error) { return []string{"0", "1"}, true, nil }

func (numbers) Open(_ *engine.Context, split string, position *int64) (engine.Reader[int64, int64], error) {
	if position != nil {
		return &numbers{*position}, nil
	}
	first, err := strconv.ParseInt(split, 10, 64)
	return &numbers{first}, err
}

func (n *numbers) Next(*engine.Context) (int64, error) {
	n.next += 2
	return n.next - 2, nil
}

func (n *numbers) Position() int64 { return n.next }
func (n *numbers) Close() error    { return nil }
