package process

import (
	"errors"
	"io"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/schema"
)

// readAhead is how many records a process is asked for at once.
const readAhead = 1024

type spout struct{ *host }

func (s spout) OpenSplit(name string, position []byte) (instance.SplitReader, error) {
	value, err := s.layout.loadPosition(position)
	if err == nil {
		_, err = s.call(Message{"op": "open_split", "split": name, "position": value}, nil)
	}
	if err != nil {
		return nil, err
	}
	return &reader{host: s.host, split: name, position: value}, nil
}

// loadPosition reverses storePosition.
func (l Layout) loadPosition(stored []byte) (position any, err error) {
	if stored == nil {
		return nil, nil
	} else if l == Native {
		return stored, nil
	}
	position, _, err = schema.ReadValue(stored)
	return position, err
}

// storePosition keeps a Go spout's positions as they would be if it were not isolated.
func (l Layout) storePosition(position any) []byte {
	if stored, ok := position.([]byte); position == nil || ok && l == Native {
		return stored
	}
	stored, _ := schema.AppendValue(nil, position) // it came as a value
	return stored
}

// A reader hands out one at a time the records that the process has read. Those left over at a marker are read again
// by whoever starts from its position.
type reader struct {
	*host
	split    string
	position any // after the last record handed out

	answer    Message
	positions []any
	record    int // the next of them
	emits     []*emitted
}

func (r *reader) Read(skip bool) error {
	if r.record == len(r.positions) {
		if err := r.pause(); err != nil {
			return err
		}
		if err := r.fetch(); err != nil {
			return err
		}
		if len(r.positions) == 0 {
			if err := r.pause(); err != nil {
				return err
			}
			return instance.Idle{}
		}
	}
	r.emit(skip)
	r.position = r.positions[r.record]
	if r.record++; r.record == len(r.positions) {
		return badRecord(r.answer)
	}
	return nil
}

// pause gives, once, what the last answer said would follow its records.
func (r *reader) pause() error {
	answer := r.answer
	if r.answer = nil; answer["position"] != nil {
		r.position = answer["position"]
	}
	return pauseOf(answer)
}

func pauseOf(answer Message) error {
	if Get[bool](answer, "ended") {
		return io.EOF
	} else if Get[bool](answer, "idle") {
		return instance.Idle{Until: Get[time.Time](answer, "until")}
	}
	return nil
}

func (r *reader) fetch() error {
	var answers []Message
	request := Message{"op": "read", "split": r.split, "most": readAhead, "tentative": r.env.Tentative}
	answer, err := r.call(request, func(m Message) { answers = append(answers, m) })
	if err != nil {
		return err
	}
	r.answer, r.positions, r.record, r.emits = answer, positionsOf(answer), 0, r.emits[:0]
	first := 0
	for _, m := range answers {
		e := r.unpack(m)
		e.first, first = first, first+e.n
		for i := range e.n {
			if cause := e.record(i); cause < 0 || cause >= len(r.positions) || i > 0 && cause < e.record(i-1) {
				Violation("a tuple is of record %d, which is out of order or has no position", cause)
			}
		}
		r.emits = append(r.emits, e)
	}
	return nil
}

// positionsOf gives the positions in an answer to a read, in either of their forms.
func positionsOf(answer Message) []any {
	offsets := Column{Get[[]byte](answer, "offsets"), 8}
	if len(offsets.data) == 0 {
		return Get[[]any](answer, "positions")
	} else if len(offsets.data)%offsets.size != 0 {
		Violation(`"offsets" has %d bytes, and each takes %d`, len(offsets.data), offsets.size)
	}
	positions := make([]any, len(offsets.data)/offsets.size)
	for i := range positions {
		positions[i] = offsets.At(i, 0)
	}
	return positions
}

// record gives the record that a spout's tuple is of.
func (e *emitted) record(i int) int { return int(e.causes.At(i, int64(e.first+i))) }

// emit sends the tuples of the next record.
func (r *reader) emit(skip bool) {
	for _, e := range r.emits {
		for e.at < e.n && e.record(e.at) == r.record {
			if t := e.times.At(e.at, stmgr.Unknown); t != stmgr.Unknown && !skip {
				r.env.Stamp(t)
			}
			e.next(1, skip)
		}
	}
}

// Aimed reports whether any tuple that is left over is for a chosen instance, which a switch may take away.
func (r *reader) Aimed() bool {
	for _, e := range r.emits {
		for i := e.at; i < e.n; i++ {
			if e.targets.At(i, -1) >= 0 {
				return true
			}
		}
	}
	return false
}

func (r *reader) Position() []byte { return r.layout.storePosition(r.position) }

func (r *reader) Close() error {
	if r.env.Context.Err() != nil {
		return nil // the whole process is about to be
	}
	_, err := r.call(Message{"op": "close_split", "split": r.split}, nil)
	return err
}

type ackedSpout struct{ *host }

func (s ackedSpout) Next(took func(id any)) error {
	var emits []*emitted
	answer, err := s.call(Message{"op": "next"}, func(m Message) { emits = append(emits, s.unpack(m)) })
	if err != nil {
		return err
	}
	if id := Get[int64](answer, "id"); id != 0 {
		took(id)
	} else if len(emits) == 0 && answer["bad"] == nil {
		if err := pauseOf(answer); err != nil {
			return err
		}
		return instance.Idle{}
	} else {
		defer s.env.Anchor(s.env.Anchor(nil))
	}
	for _, e := range emits {
		for e.at < e.n {
			e.next(e.run(), false)
		}
	}
	return badRecord(answer)
}

func badRecord(answer Message) error {
	bad := Message(Get[map[string]any](answer, "bad"))
	if bad == nil {
		return nil
	}
	return &instance.BadRecord{Record: Get[string](bad, "record"), Err: errors.New(Get[string](bad, "message"))}
}

func (s ackedSpout) Ack(id any)  { s.tell("ack", id) }
func (s ackedSpout) Fail(id any) { s.tell("fail", id) }

func (s ackedSpout) tell(op string, id any) {
	if _, err := s.call(Message{"op": op, "id": id}, nil); err != nil {
		instance.Refuse("%w", err)
	}
}
