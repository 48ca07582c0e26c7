package streamlet

import (
	"fmt"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/internal/backstage"
)

// An Option adjusts a step.
type Option struct {
	only  string // its name, if only some steps take it
	apply func(*settings)
}

type settings struct {
	engine          []engine.Option
	concurrency     int
	timeout, expiry time.Duration
}

// configure applies a step's options. takes names those that it takes besides the common ones.
func configure(t *engine.Topology, step string, options []Option, takes ...string) settings {
	s := settings{concurrency: 16, timeout: 10 * time.Second}
	for _, o := range options {
		if o.only != "" && !slices.Contains(takes, o.only) {
			backstage.Refuse(t, fmt.Errorf("%s is given the option %s, which does not apply to such a step; leave it out", step, o.only))
		}
		o.apply(&s)
	}
	return s
}

// With passes options of the engine's to the step's spout or bolt.
func With(options ...engine.Option) Option {
	return Option{apply: func(s *settings) { s.engine = append(s.engine, options...) }}
}

// Parallelism sets how many instances a step starts with, which is 1 by default.
func Parallelism(n int) Option { return With(engine.Parallelism(n)) }

// Retry has a step try a tuple up to n more times, after 100 ms and then twice as long each time.
func Retry(n int) Option { return With(engine.OnError(engine.ErrorPolicy{Retries: n})) }

// ProcessingTime has a step go by the wall clock, although its input has event time.
func ProcessingTime() Option { return With(engine.ProcessingTime()) }

// Concurrency sets how many calls each instance of a [MapAsync] has in hand, which is 16 by default.
func Concurrency(n int) Option { return Option{"Concurrency", func(s *settings) { s.concurrency = n }} }

// Timeout ends the context of each try of a [MapAsync] after a time, which is 10 s by default.
func Timeout(d time.Duration) Option { return Option{"Timeout", func(s *settings) { s.timeout = d }} }

// ExpireAfter has [Reduce], [Count] or [FlatMapKeyed] forget a key so long after its latest tuple.
func ExpireAfter(d time.Duration) Option {
	return Option{"ExpireAfter", func(s *settings) { s.expiry = d }}
}

// A TimeOption adjusts [Streamlet.EventTime].
type TimeOption func(*engine.Watermarks)

// OutOfOrder says how much earlier than the latest record of its split a record may be, and not be late.
func OutOfOrder(d time.Duration) TimeOption { return func(w *engine.Watermarks) { w.OutOfOrder = d } }

// IdleAfter says how long a split must have had nothing to read before event time goes on without it. It is 30 s by
// default, and never if it is negative.
func IdleAfter(d time.Duration) TimeOption { return func(w *engine.Watermarks) { w.IdleAfter = d } }
