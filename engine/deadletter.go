package engine

import (
	"slices"

	"github.com/egret-stream/egret/engine/internal/instance"
)

// A DeadLetter is a tuple that a component has given up.
type DeadLetter struct {
	Component string `json:"component"`
	Error     string `json:"error"`
	Tuple     string `json:"tuple"` // as JSON, unless it is a string or a spout's bad record

	// The source record that the tuple derives from, counted from 1 in its split. These are empty for a tuple
	// that comes from a tick or from an acked spout.
	Spout  string `json:"spout,omitempty"`
	Split  string `json:"split,omitempty"`
	Record uint64 `json:"record,omitempty"`
}

// deadLetters names the sink of dead letters, and each stream that feeds it.
const deadLetters = "dead-letters"

// DeadLetters sets the sink for the components whose [ErrorPolicy] has DeadLetter. It becomes a component named
// "dead-letters", and publishes under the topology's guarantee like any other sink.
func (t *Topology) DeadLetters(sink Sink[DeadLetter], options ...Option) {
	t.deadLetters, t.writeLetter = addSink(t, deadLetters, sink, options)
}

func (t *Topology) wireDeadLetters() {
	for _, c := range t.components {
		switch {
		case !c.definition.OnError.DeadLetter || c.letters != nil:
		case t.deadLetters == nil:
			t.failf("%s has an error policy with dead letters, and they have nowhere to go; call Topology.DeadLetters", c.Name())
		default:
			c.letters = AddStream[DeadLetter](c, deadLetters)
			Handle(t.deadLetters, c.letters.LocalOrShuffle(), t.writeLetter)
		}
	}
	if t.deadLetters != nil && len(t.deadLetters.handlers) == 0 {
		t.failf("no component sends dead letters; give one the option OnError(ErrorPolicy{DeadLetter: true})")
		// Or else the sink would be reported a second time, for having no input.
		t.components = slices.DeleteFunc(t.components, func(c *component) bool { return c == t.deadLetters.component })
	}
}

func (o operator) DeadLetter(l instance.Letter) {
	// A letter must fit into a tuple, however large the one that it is about.
	const maxTuple, maxError = 32 << 20, 1 << 20
	o.c.component.letters.Emit(o.c, DeadLetter{
		Component: o.c.Component(), Error: l.Error[:min(len(l.Error), maxError)], Tuple: l.Tuple[:min(len(l.Tuple), maxTuple)],
		Spout: l.Spout, Split: l.Split, Record: l.Record,
	})
}
