package demo

import (
	"fmt"
	"time"

	"github.com/egret-stream/egret/examples/wordcount/workload"
)

// The bounds of a story's length.
const (
	DefaultDuration = 90 * time.Second
	MinDuration     = 10 * time.Second
	MaxDuration     = time.Hour
)

// The workload. Costs are waits, so that the story is the same on two cores as on sixty-four.
const (
	lowRate    = 30 // sentences a second
	highRate   = 240
	splitCost  = 5 * time.Millisecond
	countCost  = 2 * time.Millisecond
	slowFactor = 4
	vocabulary = 10_000

	// instancesPerContainer is small, so that the grown topology spans several nodes.
	instancesPerContainer = 4
)

// An Act is one part of the story.
type Act struct {
	Title string
	At    time.Duration // from the topology's activation
	Text  string        // what the demo does to the topology then
}

// The acts, in order.
const (
	calm = iota
	rise
	slow
	fall
)

// A story is the demo's script for one length. The containers derive theirs from the same length.
type story struct{ length time.Duration }

func (s story) acts() []Act {
	return []Act{
		calm: {"calm", 0, fmt.Sprintf("%d sentences a second arrive, and one instance of each component copes.", lowRate)},
		rise: {"load rises", s.length * 8 / 100, fmt.Sprintf("The load rises to %d sentences a second.", highRate)},
		slow: {"slow host", s.length * 40 / 100, ""}, // its text names the node, which is chosen then
		fall: {"load falls", s.length * 70 / 100, fmt.Sprintf("The load falls back to %d sentences a second.", lowRate)},
	}
}

func (s story) rate() workload.Rate {
	acts := s.acts()
	return workload.Rate{
		{At: 0, PerSecond: lowRate}, {At: acts[rise].At, PerSecond: highRate}, {At: acts[fall].At, PerSecond: lowRate},
	}
}

// sentences is the size of the input, which therefore runs out as the story ends.
func (s story) sentences() int64 { return int64(s.rate().Offered(s.length)) }

// policy differs from the default one only in its times, which shrink with the story.
func (s story) policy() string {
	scaled := func(seconds int) int {
		return max(1, int(time.Duration(seconds)*min(s.length, DefaultDuration)/DefaultDuration))
	}
	return fmt.Sprintf("objectives: {max_lag: %ds, catch_up: %ds}\nscale_up: {for: %ds}\nscale_down: {for: %ds}\n",
		scaled(10), scaled(20), scaled(3), scaled(8))
}
