package engine

import (
	"errors"
	"fmt"
	"time"
)

// A Window says how a key's tuples are gathered. Windows of time go by the bolt's: that of the events if its input
// has it, and otherwise, or with [ProcessingTime], the wall clock.
type Window struct {
	kind             windowKind
	size, slide      int64 // nanoseconds, or tuples
	offset, lateness time.Duration
}

type windowKind int

const (
	noWindow windowKind = iota
	byTime
	bySession
	byCount
)

// Tumbling windows follow each other without a gap. They are aligned to midnight UTC of 1 January 1970.
func Tumbling(size time.Duration) Window { return Sliding(size, size) }

// Sliding windows overlap, as one begins after each slide. A tuple is added to each that it lies in.
func Sliding(size, slide time.Duration) Window {
	return Window{kind: byTime, size: int64(size), slide: int64(slide)}
}

// Session windows last for as long as a key's tuples are less than gap apart, and end that long after the last.
func Session(gap time.Duration) Window {
	return Window{kind: bySession, size: int64(gap), slide: int64(gap)}
}

// TumblingCount windows take n tuples of a key each, in their order of arrival.
func TumblingCount(n int) Window { return SlidingCount(n, n) }

// SlidingCount windows take n tuples of a key each, and one begins after every slide tuples.
func SlidingCount(n, slide int) Window {
	return Window{kind: byCount, size: int64(n), slide: int64(slide)}
}

// Offset moves the bounds of tumbling and sliding windows, as for days that begin at 05:00 UTC.
func (w Window) Offset(by time.Duration) Window {
	w.offset = by
	return w
}

// AllowLateness keeps a window of event time for so long after its result, and gives a new result when more tuples
// have come. Without it, those are late.
func (w Window) AllowLateness(d time.Duration) Window {
	w.lateness = d
	return w
}

func (w Window) check(canMerge bool) error {
	const mostOverlap = 10_000
	switch {
	case w.kind == noWindow:
		return errors.New("it is the zero Window; use one such as Tumbling(time.Minute)")
	case w.size <= 0 || w.slide <= 0 || w.size > int64(longest):
		return errors.New("its size and its slide must be positive, and at most 10 years")
	case w.slide > w.size:
		return errors.New("it slides by more than its size, which would leave tuples out; swap the two")
	case w.size/w.slide > mostOverlap:
		return fmt.Errorf("each tuple would be added to %d windows, and the limit is %d; slide further", w.size/w.slide, mostOverlap)
	case w.lateness < 0 || w.lateness > longest || w.offset.Abs() > longest:
		return errors.New("its lateness must not be negative, and that and its offset must be at most 10 years")
	case w.kind == byCount && w.lateness != 0, w.kind != byTime && w.offset != 0:
		return errors.New("only windows of time can allow lateness, and only tumbling and sliding ones have an offset")
	case w.kind == bySession && !canMerge:
		return errors.New("a tuple can join two sessions into one, so they need a function that merges")
	}
	return nil
}

// latest gives the start of the last tumbling or sliding window that a time lies in.
func (w Window) latest(t int64) int64 {
	return t - ((t-int64(w.offset))%w.slide+w.slide)%w.slide
}

// A Windowed is the result of one key's window. That lasts from Start to just before End; a count window's bounds
// are those of its tuples' times.
type Windowed[K comparable, V any] struct {
	Key   K         `json:"key"`
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	Value V         `json:"value"`
	// Update counts the earlier results that this one replaces, under [Window.AllowLateness]. That of a session
	// replaces those of all the sessions that it covers.
	Update int `json:"update,omitempty"`
}
