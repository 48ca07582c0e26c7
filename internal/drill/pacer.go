package drill

import (
	"context"
	"time"
)

const (
	// slice is the most that an instance sleeps ahead of its work. It is well below the 100 ms that a queue holds.
	slice = 20 * time.Millisecond
	// maxCredit bounds how much of a sleep that ran long is made up for, so that a frozen process does not race.
	maxCredit = time.Second
)

// A pacer has an instance sleep for the sum of its tuples' costs, whatever the timers' grain and the machine's load.
//
// It sleeps ahead. Were it to run up a debt first, a new instance would seem infinitely fast, and the engine would
// let seconds of work into its queue.
type pacer struct {
	owed  float64 // nanoseconds; negative when it has slept ahead
	began time.Time
	slept time.Duration // from began, which is the last time that it did
}

// pay reads no clock unless it sleeps.
func (p *pacer) pay(ctx context.Context, nanoseconds float64) error {
	if p.owed += nanoseconds; p.owed <= 0 {
		return nil
	}
	return p.settle(ctx)
}

// settle sleeps ahead by about what the next few slices will cost, so that an instance with little to do is never
// charged for tuples that will not come soon.
func (p *pacer) settle(ctx context.Context) error {
	now := time.Now()
	busy := float64(p.slept) / float64(max(now.Sub(p.began), 1))
	if !sleep(ctx, time.Duration(p.owed+min(4*busy, 1)*float64(slice))) {
		return ctx.Err()
	}
	p.began, p.slept = now, time.Since(now)
	p.owed = max(p.owed-float64(p.slept), -float64(maxCredit))
	return nil
}
