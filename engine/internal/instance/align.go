package instance

import (
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// An aligner lets through what precedes a marker on all of a task's channels, and holds back what follows it.
// It is a pure state machine.
type aligner struct {
	// open holds the channels of the task's plan that have yet to bring the marker. All others are held: those
	// that have brought it, and those that only the next plan has.
	open map[plan.TaskID]bool
	held []stmgr.Message // in order of arrival
}

type verdict int

const (
	deliver verdict = iota // the batch or watermark is to be processed now
	hold                   // the aligner has kept the message, or taken note of it
	aligned                // the marker has come on every channel
)

func (a *aligner) admit(m stmgr.Message) verdict {
	switch {
	case !a.open[m.From]:
		a.held = append(a.held, m)
		return hold
	case m.Marker == 0:
		return deliver
	}
	if delete(a.open, m.From); len(a.open) > 0 {
		return hold
	}
	return aligned
}

// reopen starts on the next marker, and returns the held messages, which come before all that arrived since.
func (a *aligner) reopen(senders []plan.Task) []stmgr.Message {
	held := a.held
	a.open, a.held = make(map[plan.TaskID]bool, len(senders)), nil
	for _, s := range senders {
		a.open[s.ID] = true
	}
	return held
}
