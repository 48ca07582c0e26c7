// Jobs holds the benchmark's variants of examples/wordcount. Its first argument names one.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

type options struct {
	text  func() []string
	rate  int
	probe string
}

func main() {
	var o options
	vocabulary := flag.Int("vocabulary", 100_000, "distinct words")
	flag.IntVar(&o.rate, "rate", 0, "words per second, for the job timed")
	flag.StringVar(&o.probe, "probe", "", "the `file` in which the job timed keeps its times")
	flag.Parse()
	o.text = sync.OnceValue(func() []string { return workload.Text(*vocabulary) })

	build, ok := map[string]func(*engine.Topology, options){
		"timed": timed, "structs": structs, "large": large, "acked": acked,
		"streamlets": streamlets, "windows": windows, "join": join,
	}[flag.Arg(0)]
	if !ok {
		fmt.Fprintf(os.Stderr, "there is no job %q; main.go lists them\n", flag.Arg(0))
		os.Exit(2)
	}
	go collectOnSignal()
	t := engine.New("wordcount")
	build(t, o)
	engine.Main(t)
}

// collectOnSignal lets the benchmark bring the metric of live heap up to date.
func collectOnSignal() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	for range signals {
		runtime.GC()
	}
}
