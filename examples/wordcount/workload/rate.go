// Package workload gives a word count something to react to: input that arrives at a set rate whether or not it is
// read, and work that takes a set time. A real topology gets both from the world, and needs none of this.
package workload

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Rate says how many lines are offered each second, from a topology's first activation on. Its steps are in
// order of time, and the first is at 0. An empty Rate is unlimited. It is a [flag.Value].
type Rate []Step

// A Step is a rate that holds until the next step.
type Step struct {
	At        time.Duration
	PerSecond float64 // 0 offers all that is left at once, so only the last step may have it
}

// Set reads a rate such as "50" or "50,20s=400,1m=50".
func (r *Rate) Set(text string) error {
	var steps Rate
	for i, part := range strings.Split(text, ",") {
		var step Step
		var err error
		at, number, timed := strings.Cut(part, "=")
		if timed != (i > 0) {
			return errors.New("write a rate and then any steps as TIME=RATE, such as 50,20s=400")
		}
		if !timed {
			number = part
		} else if step.At, err = time.ParseDuration(strings.TrimSpace(at)); err != nil {
			return fmt.Errorf("%q is not a time such as 20s", at)
		} else if last := steps[i-1]; step.At <= last.At {
			return fmt.Errorf("the step at %v must be later than the one at %v", step.At, last.At)
		} else if last.PerSecond == 0 {
			return errors.New("0 is unlimited, so no step can follow it")
		}
		step.PerSecond, err = strconv.ParseFloat(strings.TrimSpace(number), 64)
		if inRange := step.PerSecond == 0 || step.PerSecond >= 1e-3 && step.PerSecond <= 1e9; err != nil || !inRange {
			return fmt.Errorf("%q is not a number of lines per second from 0.001 to 1e9, or 0 for unlimited", number)
		}
		steps = append(steps, step)
	}
	if *r = steps; steps[0].PerSecond == 0 {
		*r = nil
	}
	return nil
}

func (r Rate) String() string {
	var text strings.Builder
	for i, step := range r {
		if i > 0 {
			fmt.Fprintf(&text, ",%v=", step.At)
		}
		text.WriteString(strconv.FormatFloat(step.PerSecond, 'f', -1, 64))
	}
	return text.String()
}

// Opens reports whether the rate starts with a limit and ends without one.
func (r Rate) Opens() bool { return len(r) > 0 && r[len(r)-1].PerSecond == 0 }

// Offered gives the number of lines that a limited rate offers within a time, which is infinite once it has opened.
func (r Rate) Offered(elapsed time.Duration) float64 {
	var lines float64
	for i, step := range r {
		if step.PerSecond == 0 {
			return math.Inf(1)
		}
		if i == len(r)-1 || elapsed < r[i+1].At {
			return lines + step.PerSecond*(elapsed-step.At).Seconds()
		}
		lines += step.PerSecond * (r[i+1].At - step.At).Seconds()
	}
	return lines
}

// timeOf is the inverse of Offered.
func (r Rate) timeOf(lines float64) time.Duration {
	i := len(r) - 1
	for i > 0 && r[:i].Offered(r[i].At) > lines {
		i--
	}
	if r[i].PerSecond == 0 {
		return r[i].At
	}
	seconds := (lines - r[:i].Offered(r[i].At)) / r[i].PerSecond
	return r[i].At + time.Duration(math.Ceil(seconds*float64(time.Second)))
}
