package process

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
)

type guestReader struct {
	instance.SplitReader
	failure error // that came after some records, and has yet to be told
}

func (g *guest) answerForSpout(m, answer Message) error {
	switch split, id := Get[string](m, "split"), Get[int64](m, "id"); m.Op() {
	case "open_split":
		reader, err := g.operator.(instance.Spout).OpenSplit(split, Get[[]byte](m, "position"))
		if err == nil {
			g.readers[split] = &guestReader{SplitReader: reader}
		}
		return err
	case "read":
		return g.read(g.readers[split], Int(m, "most"), Get[bool](m, "tentative"), answer)
	case "close_split":
		defer delete(g.readers, split)
		return g.readers[split].Close()
	case "next":
		return tellPause(answer, g.operator.(instance.AckedSpout).Next(func(id any) {
			g.lastID++
			g.ids[g.lastID], answer["id"] = id, g.lastID
		}))
	case "ack":
		defer delete(g.ids, id)
		g.operator.(instance.AckedSpout).Ack(g.ids[id])
	case "fail":
		defer delete(g.ids, id)
		g.operator.(instance.AckedSpout).Fail(g.ids[id])
	default:
		return fmt.Errorf("%q is not a request", m.Op())
	}
	return nil
}

func (g *guest) read(r *guestReader, most int, tentative bool, answer Message) (err error) {
	if err, r.failure = r.failure, nil; err != nil {
		return err
	}
	var positions []any
	for began := time.Now(); err == nil && len(positions) < most && time.Since(began) < requestTime/2; {
		g.cause = len(positions)
		err = g.Try(tentative, func() error { return r.Read(false) })
		if _, bad := errors.AsType[*instance.BadRecord](err); err == nil || bad {
			positions = append(positions, r.Position())
		}
	}
	answer["positions"], answer["position"] = positions, r.Position()
	if err = tellPause(answer, err); len(positions) > 0 {
		err, r.failure = nil, err
	}
	return err
}

// tellPause puts into an answer those of a spout's errors that are none, and returns the others.
func tellPause(answer Message, err error) error {
	if bad, ok := errors.AsType[*instance.BadRecord](err); ok {
		answer["bad"] = Message{"record": bad.Record, "message": bad.Error()}
	} else if idle, ok := errors.AsType[instance.Idle](err); ok {
		if answer["idle"] = true; !idle.Until.IsZero() {
			answer["until"] = idle.Until
		}
	} else if errors.Is(err, io.EOF) {
		answer["ended"] = true
	} else {
		return err
	}
	return nil
}
