package autopilot

// An edge measures what one component sends to another, a sample a second.
type edge struct {
	// in and out are the sender's input and the edge's tuples, faded over minutes.
	in, out float64
	// A run of seconds in which the edge has carried much more than their ratio.
	runIn, runOut float64
	run           int

	// A burst is output that the sender takes no input during, as when a window fires.
	lastBurst, thisBurst float64
	sinceBurst           int // seconds
}

func (e *edge) take(in, out float64) {
	const (
		lasting     = 10       // seconds after which a rise is the new truth
		burstMemory = 2 * 3600 // seconds
	)
	if in == 0 && out > 0 {
		e.thisBurst += out
	} else if e.sinceBurst++; e.thisBurst > 0 && in > 0 {
		e.lastBurst, e.thisBurst, e.sinceBurst = max(e.thisBurst, 0.7*e.lastBurst), 0, 0 // one small one is no trend
	} else if e.sinceBurst > burstMemory {
		e.lastBurst = 0
	}
	if in == 0 && out == 0 {
		return
	}
	if in > 0 && out*e.in > 1.25*in*e.out {
		e.runIn, e.runOut, e.run = e.runIn+in, e.runOut+out, e.run+1
	} else {
		e.runIn, e.runOut, e.run = 0, 0, 0
	}
	// While nothing comes out, the sender may be saving up, so its input is remembered for much longer.
	keep := 1 - 1.0/120
	if in == 0 || out == 0 {
		keep = 1 - 1.0/3600
	}
	if e.in, e.out = e.in*keep+in, e.out*keep+out; e.run == lasting {
		e.in, e.out, e.runIn, e.runOut, e.run = e.runIn, e.runOut, 0, 0, 0
	}
}

// ratio is the edge's selectivity: the tuples that it carries for each that its sender takes in.
func (e *edge) ratio() float64 {
	if e.in == 0 {
		return 0
	}
	return e.out / e.in
}

// burst is the size to expect of a burst. One that has far outgrown the last and goes on is taken to be a third done.
func (e *edge) burst() float64 {
	if e.thisBurst > 3*e.lastBurst {
		return 3 * e.thisBurst
	}
	return max(e.thisBurst, e.lastBurst)
}
