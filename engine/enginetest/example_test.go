package enginetest_test

import (
	"context"
	"fmt"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/streamlet"
)

type count = streamlet.KeyValue[string, int64]

// build is the topology under test. Its program would pass it real connectors.
func build(words engine.Source[string, int], counts engine.Sink[count]) *engine.Topology {
	t := engine.New("wordcount")
	byWord := streamlet.KeyBy(streamlet.From(t, "words", words), strings.ToLower)
	streamlet.Count(byWord, "count").To("counts", counts)
	return t
}

// A source and a sink also serve without a rig, for input that ends.
func ExampleNewSource() {
	words, counts := enginetest.NewSource[string](1), enginetest.NewSink[count]()
	words.Send("to", "be", "To")
	words.End()
	if err := engine.Run(context.Background(), build(words, counts)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(counts.Tuples())
	// Output: [{to 1} {be 1} {to 2}]
}

// Run needs a test, so its example is one.
func TestCountsGoOnThroughARescaleAndACrash(t *testing.T) {
	words, counts := enginetest.NewSource[string](1), enginetest.NewSink[count]()
	enginetest.Run(t, build(words, counts), func(r *enginetest.Rig) {
		words.Send("to")
		r.Rescale("count", 3)
		words.Send("to")
		r.Crash()
		r.Settle()
		if got, want := counts.Tuples(), []count{{Key: "to", Value: 1}, {Key: "to", Value: 2}}; !slices.Equal(got, want) {
			r.T.Errorf("got %v, want %v", got, want)
		}
	})
}
