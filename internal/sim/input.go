package sim

import (
	"math"
	"sort"
)

// An input is the queue that a source reads. Tuples arrive evenly over its splits.
type input struct {
	owners []int     // the instance of each split
	unread []float64 // by split
	replay []float64 // by split: read since the last checkpoint
	frozen bool      // replay grows no further

	// marks says how many tuples had arrived by each time, from the oldest that may yet be read.
	marks    []mark
	arriving float64 // whole tuples during this second
	backlog  float64
	lag      float64 // seconds

	waiting, wanted []float64 // by instance: its splits' tuples, and the rate at which it would read them
}

type mark struct{ time, arrived float64 }

// newInput starts with so many seconds of input waiting.
func newInput(splits int, backlog, rate float64) *input {
	q := &input{unread: make([]float64, splits), replay: make([]float64, splits)}
	q.marks = []mark{{-backlog, 0}, {0, backlog * rate}}
	for split := range q.unread {
		q.unread[split] = backlog * rate / float64(splits)
	}
	return q
}

func (q *input) assign(owners []int, instances int) {
	q.owners, q.waiting, q.wanted = owners, make([]float64, instances), make([]float64, instances)
}

func (q *input) arrive(tuples float64) {
	last := q.marks[len(q.marks)-1]
	q.marks = append(q.marks, mark{last.time + 1, last.arrived + tuples})
	q.arriving = math.Floor(last.arrived+tuples) - math.Floor(last.arrived)
	for split := range q.unread {
		q.unread[split] += tuples / float64(len(q.unread))
	}
}

// want is the rate at which the instances would read, in order to have read everything in the time that is left.
func (q *input) want(instances []instance, left float64) (total float64) {
	clear(q.waiting)
	for split, owner := range q.owners {
		q.waiting[owner] += q.unread[split]
	}
	for j := range instances {
		q.wanted[j] = min(q.waiting[j]/left, instances[j].capacity)
		total += q.wanted[j]
	}
	return total
}

// read shares the flow among the instances, and each one's part among its splits.
func (q *input) read(instances []instance, f *flow, span float64) {
	level := math.Inf(1)
	if f.got < f.want {
		level = evenLevel(f.got, len(instances), func(j int) float64 { return q.wanted[j] })
	}
	for j := range instances {
		in, rate := &instances[j], min(level, q.wanted[j])
		in.spend(span, rate, in.busyAt(rate), rate < q.wanted[j])
	}
	for split, owner := range q.owners {
		if q.unread[split] == 0 {
			continue
		}
		tuples := min(level, q.wanted[owner]) * span * q.unread[split] / q.waiting[owner]
		if tuples > q.unread[split]*(1-1e-9) {
			tuples = q.unread[split]
		}
		if q.unread[split] -= tuples; !q.frozen {
			q.replay[split] += tuples
		}
	}
}

// rewind goes back to the last checkpoint.
func (q *input) rewind() {
	for split, tuples := range q.replay {
		q.unread[split] += tuples
	}
	clear(q.replay)
}

// endSecond finds the lag, and forgets the times of tuples that will not be read again.
func (q *input) endSecond() {
	var deepest, needed float64
	q.backlog, q.lag = 0, 0
	for split, tuples := range q.unread {
		q.backlog, deepest, needed = q.backlog+tuples, max(deepest, tuples), max(needed, tuples+q.replay[split])
	}
	last, splits := q.marks[len(q.marks)-1], float64(len(q.unread))
	for len(q.marks) > 2 && q.marks[1].arrived <= last.arrived-needed*splits {
		q.marks = q.marks[1:]
	}
	// The margin keeps rounding from dating the oldest tuple before a time in which none arrived.
	oldest := max(last.arrived-deepest*splits+tiny+1e-12*last.arrived, q.marks[0].arrived)
	if i := sort.Search(len(q.marks), func(i int) bool { return q.marks[i].arrived > oldest }); i < len(q.marks) {
		before, after := q.marks[i-1], q.marks[i]
		q.lag = last.time - after.time + (after.time-before.time)*(after.arrived-oldest)/(after.arrived-before.arrived)
	}
}
