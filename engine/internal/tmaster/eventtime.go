package tmaster

import (
	"fmt"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/record"
)

// An eventTimeWatch finds out for how long one split has held event time back while others have gone on.
type eventTimeWatch struct {
	laggard wire.Laggard
	since   time.Time // when it last moved
	newest  int64     // of all splits, at that time
}

func (e *eventTimeWatch) observe(w *world, o *healthmgr.Observation, now time.Time) {
	var (
		laggard *wire.Laggard
		spout   string
		newest  int64 = stmgr.Unknown
	)
	for i, c := range w.logical().Components {
		if !c.IsSpout() || !c.EventTime {
			continue
		}
		for _, t := range w.plan().Components[i].Tasks {
			_, last, seconds := w.measures.span(t, w.record.Attempt, now, 2)
			if seconds == 0 {
				return // unknown, which neither ends the wait nor adds to the evidence
			}
			if newest = max(newest, last.Newest); last.Laggard != nil && (laggard == nil || last.Laggard.Newest < laggard.Newest) {
				laggard, spout = last.Laggard, c.Name
			}
		}
	}
	switch {
	case laggard == nil || w.record.Paused || w.record.Phase != record.Running:
		*e = eventTimeWatch{}
	case e.since.IsZero() || laggard.Newest > e.laggard.Newest:
		*e = eventTimeWatch{*laggard, now, newest}
	case newest > e.newest:
		show := func(t int64) string { return time.Unix(0, t).UTC().Format(time.RFC3339) }
		state := "has given no event time"
		if laggard.Newest != stmgr.Unknown {
			state = "has stayed at " + show(laggard.Newest)
		}
		o.TimeHeld = now.Sub(e.since)
		o.TimeHeldCause = fmt.Sprintf("split %q of %s %s, while others have reached %s", laggard.Split, spout, state, show(newest))
	}
}
