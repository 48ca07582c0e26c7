package engine

import (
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

// DeadLetters sets the sink for the tuples that components give up: bad records, rejected and late tuples, and under
// an [ErrorPolicy] with DeadLetter, all that fail. It becomes a component named "dead-letters", and publishes under
// the topology's guarantee like any other sink.
func (t *Topology) DeadLetters(sink Sink[DeadLetter], options ...Option) {
	t.deadLetters, t.writeLetter = addSink(t, deadLetters, sink, options)
}

// Reject marks a handler's error as the tuple's own fault. Once its retries, if any, are used up, the tuple becomes a
// dead letter, or causes a restore if the topology has no sink for those. What the handler has already emitted or
// changed is undone only under an [ErrorPolicy]. Reject(nil) is nil.
func Reject(cause error) error {
	if cause == nil {
		return nil
	}
	return &instance.Rejection{Err: cause}
}

func (t *Topology) wireDeadLetters() {
	for _, c := range t.components {
		switch {
		case c.letters != nil:
		case t.deadLetters != nil && c != t.deadLetters.component:
			c.letters, c.definition.DeadLetters = AddStream[DeadLetter](c, deadLetters), true
			Handle(t.deadLetters, c.letters.LocalOrShuffle(), t.writeLetter)
		case c.definition.OnError.DeadLetter:
			t.failf("%s has an error policy with dead letters, and they have nowhere to go; call Topology.DeadLetters", c.Name())
		}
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
