// Bench measures Egret beside Flink, and how Egret's costs grow. Run it from the module's root, on a quiet Linux
// machine. docs/performance.md has the method and the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"regexp"
	"syscall"
	"time"
)

// A trial is one way to run a job, and what is read off it.
type trial struct {
	name  string
	egret func(*lab) figures
	flink string // the measurement of flink/run that matches it, if one does
}

// figures are the results of one run. Those that Flink's harness also gives have its names.
type figures map[string]float64

func main() {
	var (
		growth = flag.Bool("growth", false, "measure how costs grow, in place of the comparison with Flink")
		rounds = flag.Int("rounds", 3, "how often to take each measurement")
		only   = flag.String("only", "", "run only the trials whose names match this `regexp`")
		flink  = flag.String("flink", os.Getenv("FLINK_LIB"), "the `folder` of flink-dist-*.jar; without it, Egret runs alone")
		warm   = flag.Duration("warm", 15*time.Second, "Egret's warm-up; Flink's is always 15s")
		window = flag.Duration("window", 20*time.Second, "the time that Egret is measured for; Flink's is always 20s")
	)
	flag.Parse()
	trials, table := append(sideBySide(), languageTrials()...), printSideBySide
	if *growth {
		trials, table = growthTrials(), printGrowth
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	found, err := run(&lab{ctx: ctx, flink: *flink, warm: *warm, window: *window}, trials, *only, *rounds)
	stop()
	if table(os.Stdout, found); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run has the engines take turns, so that the machine's drift falls on both.
func run(l *lab, trials []trial, only string, rounds int) (found results, err error) {
	chosen, err := regexp.Compile(only)
	if err != nil {
		return nil, err
	}
	if l.dir, err = os.MkdirTemp("", "egret-bench"); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(l.dir)) }()
	if _, err := l.try(build); err != nil {
		return nil, err
	}
	found = results{}
	take := func(engine, name string, measure func(*lab) figures) error {
		f, err := l.try(measure)
		if err != nil {
			return fmt.Errorf("%s on %s: %w", name, engine, err)
		}
		slog.Info(name, "engine", engine, "figures", f)
		found.add(engine, name, f)
		return nil
	}
	for range rounds {
		rivals := map[string]figures{} // a round takes each of Flink's measurements once
		rival := func(measurement string) figures {
			if rivals[measurement] == nil {
				rivals[measurement] = l.runFlink(measurement)
			}
			return rivals[measurement]
		}
		for _, t := range trials {
			if !chosen.MatchString(t.name) {
				continue
			}
			if err = take(egret, t.name, t.egret); err == nil && l.flink != "" && t.flink != "" {
				err = take(flink, t.name, func(*lab) figures { return rival(t.flink) })
			}
			if err != nil {
				return found, err
			}
		}
	}
	return found, nil
}
