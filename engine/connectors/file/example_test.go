package file_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/connectors/file"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// folderWith makes a temporary folder with one file.
func folderWith(name, text string) string {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	return dir
}

func printFiles(pattern string) {
	names, err := filepath.Glob(pattern)
	check(err)
	for _, name := range names {
		text, err := os.ReadFile(name)
		check(err)
		fmt.Print(string(text))
	}
}

// From a spreadsheet's CSV to JSON Lines.
func Example() {
	dir := folderWith("monday.csv", "Order No;Customer;Note\r\n1;Ann;\r\n2;Bob;\"rush; fragile\"\r\n")
	defer os.RemoveAll(dir)
	type Order struct {
		ID       int `csv:"order no"`
		Customer string
		Note     string `csv:",optional"`
	}

	t := engine.New("orders")
	orders := engine.AddSpout(t, "orders", file.CSV[Order](dir, file.Match("*.csv")))
	engine.AddSink(t, "out", orders.Shuffle(), file.JSONSink[Order](dir+"/out"))
	check(engine.Run(context.Background(), t))

	printFiles(dir + "/out/*.jsonl")
	// Unordered output:
	// {"ID":1,"Customer":"Ann","Note":""}
	// {"ID":2,"Customer":"Bob","Note":"rush; fragile"}
}

// Each line with its length, in a format of one's own.
func ExampleSink() {
	dir := folderWith("poem.txt", "to be\nor not to be")
	defer os.RemoveAll(dir)

	t := engine.New("lengths")
	lines := engine.AddSpout(t, "lines", file.Lines(dir+"/poem.txt"))
	engine.AddSink(t, "out", lines.Shuffle(), file.Sink(dir, "csv", func(line []byte, text string) []byte {
		return fmt.Appendf(line, "%d,%s", len(text), text)
	}))
	check(engine.Run(context.Background(), t))

	printFiles(dir + "/*.csv")
	// Unordered output:
	// 5,to be
	// 12,or not to be
}
