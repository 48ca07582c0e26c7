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
	fastFactor = 0.001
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
	end
)

// A story is the demo's script for one length. The containers derive theirs from the same length.
type story struct{ length time.Duration }

func (s story) acts() []Act {
	return []Act{
		calm: {"calm", 0, fmt.Sprintf("%d sentences a second arrive, and one instance of each component copes.", lowRate)},
		rise: {"load rises", s.length * 8 / 100, fmt.Sprintf("The load rises to %d sentences a second.", highRate)},
		slow: {"slow host", s.length * 40 / 100, ""}, // its text names the node, which is chosen then
		fall: {"load falls", s.length * 73 / 100, fmt.Sprintf("The load falls back to %d sentences a second.", lowRate)},
		end:  {"check", s.length, "The input ends. Any backlog is worked off without the waits."},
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

// policy differs from the default one only in its times. Those for growing stay as they are in a shorter story,
// since it takes the autopilot that long to measure a new load.
func (s story) policy() Policy {
	hold := max(3*time.Second, min(s.length, DefaultDuration)*8/90).Truncate(time.Second)
	return Policy{MaxLag: 10 * time.Second, CatchUp: 20 * time.Second, ScaleUp: 3 * time.Second, ScaleDown: hold}
}

// A Policy holds the times that the demo's policy file shortens.
type Policy struct{ MaxLag, CatchUp, ScaleUp, ScaleDown time.Duration }

// File gives the policy file's text.
func (p Policy) File() string {
	return fmt.Sprintf("objectives: {max_lag: %v, catch_up: %v}\nscale_up: {for: %v}\nscale_down: {for: %v}\n",
		p.MaxLag, p.CatchUp, p.ScaleUp, p.ScaleDown)
}
