package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/examples/wordcount/workload"
)

type options struct {
	input, output        string
	vocabulary           int
	rate                 workload.Rate
	splitCost, countCost time.Duration
	slowHosts            string
	guarantee            string
	checkpointInterval   time.Duration
}

// parseFlags reads the command line, and exits if it is wrong.
func parseFlags() options {
	var o options
	flag.StringVar(&o.input, "input", "",
		"`path` of a text file or a folder of them, read once (default endless generated sentences)")
	flag.IntVar(&o.vocabulary, "vocabulary", 100_000, "`number` of distinct generated words")
	flag.StringVar(&o.output, "output", "", "`folder` for *.tsv files of word<TAB>count (default drop the output)")
	flag.Var(&o.rate, "rate", "`lines` offered per second, with steps such as 50,20s=400 (default 0, which is unlimited)")
	flag.DurationVar(&o.splitCost, "split-cost", 0, "sleep this long for each sentence, like a call to a slow service")
	flag.DurationVar(&o.countCost, "count-cost", 0, "sleep this long for each word")
	flag.StringVar(&o.slowHosts, "slow-hosts", "",
		"`folder` in which a file named after a node holds a factor, such as 4, for the costs on that node")
	flag.StringVar(&o.guarantee, "guarantee", string(engine.EffectivelyOnce),
		"at-most-once, at-least-once or effectively-once")
	flag.DurationVar(&o.checkpointInterval, "checkpoint-interval", 5*time.Second, "time between checkpoints")
	flag.Parse()
	if err := o.check(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "wordcount:", err)
		os.Exit(2)
	}
	return o
}

func (o options) check(arguments []string) error {
	switch {
	case len(arguments) > 0:
		return fmt.Errorf("unexpected argument %q; a file to read goes after --input", arguments[0])
	case o.vocabulary < 1 || o.vocabulary > workload.MaxVocabulary:
		return fmt.Errorf("--vocabulary is %d, and must be from 1 to %d", o.vocabulary, workload.MaxVocabulary)
	case o.splitCost < 0 || o.countCost < 0:
		return errors.New("--split-cost and --count-cost cannot be negative")
	case o.input == "" && o.rate.Opens():
		return errors.New("--rate has a step to 0, which offers all that is left at once, so it needs --input")
	}
	return nil
}
