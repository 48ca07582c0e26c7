package process

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/egret-stream/egret/engine/internal/stmgr"
)

// An outbox gathers a Go process's tuples into emit messages.
type outbox struct {
	conn    *Conn
	streams []gathered
	err     error // the first in sending

	// Of the tuple that is being emitted.
	cause   int
	anchors []int64
}

type gathered struct {
	n                              int
	tuples, targets, causes, times []byte
	anchors                        []int64
}

func (o *outbox) add(stream int, tuple []byte, target, cause int, t int64) {
	s := &o.streams[stream]
	if !slices.Equal(s.anchors, o.anchors) {
		o.queueStream(stream)
		s.anchors = append(s.anchors[:0], o.anchors...)
	}
	s.n++
	s.tuples = append(s.tuples, tuple...)
	s.causes = binary.LittleEndian.AppendUint32(s.causes, uint32(cause))
	if target >= 0 {
		s.targets = binary.LittleEndian.AppendUint32(s.targets, uint32(target))
	}
	if t != stmgr.Unknown {
		s.times = binary.LittleEndian.AppendUint64(s.times, uint64(t))
	}
	if len(s.tuples)+len(s.causes) > 1<<20 {
		o.queueStream(stream)
		o.err = cmp.Or(o.err, o.conn.Flush())
	}
}

func (o *outbox) queueStream(stream int) {
	if s := &o.streams[stream]; s.n > 0 {
		o.queue(Message{
			"op": "emit", "stream": stream, "n": s.n, "tuples": s.tuples,
			"targets": s.targets, "causes": s.causes, "times": s.times, "anchors": s.anchors,
		})
		*s = gathered{0, s.tuples[:0], s.targets[:0], s.causes[:0], s.times[:0], s.anchors}
	}
}

func (o *outbox) queueAll() {
	for stream := range o.streams {
		o.queueStream(stream)
	}
}

func (o *outbox) queue(m Message) { o.err = cmp.Or(o.err, o.conn.Queue(m)) }
