package multilang_test

import (
	"context"
	"fmt"
	"log"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/multilang"
)

// A shell bolt between two components in Go. Its script puts a word in upper case.
func Example() {
	source := enginetest.NewSource[string](1)
	source.Send("to", "be")
	source.End()

	t := engine.New("shout")
	words := engine.AddSpout(t, "words", source)

	upper := multilang.AddBolt(t, "upper", engine.Command{Path: "sh", Args: []string{"testdata/upper.sh"}},
		[]multilang.Output{{Fields: []string{"word"}}})
	multilang.Feed(upper, words.Shuffle())

	engine.Handle(engine.AddBolt(t, "print"), upper.Stream("default").Shuffle(), func(_ *engine.Context, row engine.Row) error {
		_, err := fmt.Println(row.Values()[0])
		return err
	})
	if err := engine.Run(context.Background(), t); err != nil {
		log.Fatal(err)
	}
	// Output:
	// TO
	// BE
}
