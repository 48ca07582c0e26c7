package multilang

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/stmgr"
)

const (
	runTime     = 10 * time.Millisecond // what a run is sized to take
	maxRunBytes = 1 << 20
	maxRun      = 4096
)

// A bolt drives a shell bolt. It sends a run of tuples and then a heartbeat, and carries out the shell's commands
// until the sync that answers that. A run ends with its batch at the latest, so the time that the shell takes is the
// instance's own, and no marker or watermark overtakes a tuple. What the shell says between runs, Attend takes.
type bolt struct {
	instance.Bolt
	*session
	replayed bool // its tuples outside trees come again after a restore, so none may be lost

	batch  *stmgr.Batch // at hand
	sender int          // its task
	run    []*input     // sent since the last heartbeat
	bytes  int          // of the run
	window int          // the tuples that a run may have
	blind  bool         // the shell emits without anchors, and they need event times, so a run is one tuple

	serial int64
	held   map[int64]*input // those that the shell has yet to settle, by id
	owed   int              // how many of them a marker waits for
	acks   bool             // the shell has settled something
	hoards bool             // it has kept a marker waiting in vain

	ticks     int
	nextTick  time.Time
	tickEarly bool // a marker has sent the tick that is due next

	plainErrors bool // the shell is known not to follow an error with a sync
}

// An input is a tuple that the shell has been sent. Its id is positive if it is in a tree, and otherwise negative,
// which tells what a fail means even after it has been forgotten. Ticks and heartbeats have 0.
type input struct {
	id    int64
	at    int // in its batch
	cause instance.Cause
	hold  *instance.Hold
	sent  time.Time // if it has outlasted its run

	owed    bool // a marker waits for it
	refused bool // the shell has failed it, and the error policy is to decide
}

func (b *bolt) open(s *session, base instance.Bolt) *bolt {
	logical, _ := s.env.Plans()
	*b = bolt{
		Bolt: base, session: s, window: 1, held: map[int64]*input{}, nextTick: time.Now().Add(s.tickEvery),
		replayed: logical.Replayed(logical.Index(s.Name())),
	}
	return b
}

func (b *bolt) Process(batch *stmgr.Batch) error {
	b.batch, b.sender = batch, taskID(b.env.Sender(batch))
	return b.Bolt.Process(batch) // which calls take
}

// take sends the tuple at hand.
func (b *bolt) take(row engine.Row) error {
	b.serial++
	in := &input{id: -b.serial, at: b.env.At, cause: b.env.Cause()}
	if b.env.Tracked() {
		in.id = b.serial
	}
	from, before := b.env.Plan().Inputs[b.batch.Input], len(b.unsent)
	err := b.say(struct {
		ID     int64  `json:"id,string"`
		Comp   string `json:"comp"`
		Stream string `json:"stream"`
		Task   int    `json:"task"`
		Tuple  any    `json:"tuple"`
	}{in.id, from.From, from.Stream, b.sender, portable(row.Values())})
	if err != nil {
		return fmt.Errorf("the tuple %v cannot be sent to a shell: %w", row, err)
	}
	if in.id > 0 {
		in.hold = b.env.Hold()
	}
	b.run, b.bytes, b.held[in.id] = append(b.run, in), b.bytes+len(b.unsent)-before, in
	// Under an error policy, a tuple's outcome must be known before the next.
	if len(b.run) < b.window && b.bytes < maxRunBytes && in.at+1 < b.batch.Len() && !b.env.Tentative {
		return nil
	}
	if err = b.finishRun(); err != nil {
		b.env.At = b.suspect(in).at
	} else if in.refused {
		err = b.failure("")
	}
	return err
}

// suspect gives the first tuple of the run that the shell has not settled, which is most likely the one in its hands.
func (b *bolt) suspect(otherwise *input) *input {
	if i := slices.IndexFunc(b.run, func(in *input) bool { return b.held[in.id] != nil }); i >= 0 {
		return b.run[i]
	}
	return otherwise
}

// finishRun waits until the shell has processed all that it has been sent, and sizes the next run.
func (b *bolt) finishRun() error {
	start := time.Now()
	if err := b.catchUp(); err != nil {
		return err
	}
	now := time.Now()
	if n := len(b.run); n > 0 {
		fits := int(time.Duration(n) * runTime / max(now.Sub(start), 1))
		if b.window = max(1, min(fits, 2*b.window, maxRun)); b.blind {
			b.window = 1
		}
	}
	for _, in := range b.run {
		switch in.sent = now; {
		case b.held[in.id] == nil || in.hold != nil:
		case b.replayed && b.settles():
			in.owed, b.owed = true, b.owed+1
		default:
			delete(b.held, in.id)
		}
	}
	b.run, b.bytes = b.run[:0], 0
	return nil
}

func (b *bolt) Close() error { return errors.Join(b.close(), b.Bolt.Close()) }

// Attend carries out what the shell has said by itself. There is no end to that, so it takes only what is there.
func (b *bolt) Attend() error {
	for range len(b.pipes.messages) + 1 {
		m, err := b.receive(0)
		if m == nil {
			return err
		} else if err := b.obey(m); err != nil {
			return err
		}
	}
	b.c.Wake() // to send the answer to the last of them
	return nil
}

// obey carries out a command. It passes over a sync, as some shells send more than they owe.
func (b *bolt) obey(m *message) error {
	switch m.Command {
	case "emit":
		return b.emitAnchored(m)
	case "ack", "fail":
		return b.settle(m)
	case "sync":
		return nil
	}
	return b.unknown(m)
}

func (b *bolt) emitAnchored(m *message) error {
	var (
		first  *input
		holds  []*instance.Hold
		atHand = len(m.Anchors) == 0
	)
	for _, anchor := range m.Anchors {
		id, err := b.parseID(anchor)
		if err != nil {
			return err
		}
		if in := b.held[id]; in != nil {
			if holds, atHand = append(holds, in.hold), atHand || in.sent.IsZero(); first == nil {
				first = in
			}
		}
	}
	if first == nil && len(b.run) > 0 {
		first, atHand, b.blind = b.suspect(b.run[len(b.run)-1]), true, b.env.EventTime()
	}
	if first == nil {
		return b.emit(m, b.env.Cause(), nil)
	}
	if atHand {
		return b.emit(m, first.cause, holds)
	}
	defer b.definitely()()
	return b.emit(m, first.cause.NotBefore(b.env.Watermark), holds)
}

// definitely keeps what concerns an earlier tuple from being undone with the one at hand, until its result is called.
func (b *bolt) definitely() func() {
	tentative := b.env.Tentative
	b.env.Tentative = false
	return func() { b.env.Tentative = tentative }
}

func (b *bolt) settle(m *message) error {
	id, err := b.parseID(m.ID)
	if err != nil {
		return err
	}
	in, failed := b.held[id], m.Command == "fail"
	b.acks = true
	switch atHand := in != nil && in.sent.IsZero(); {
	case failed && atHand && b.env.Tentative:
		in.refused = true
	case failed && id < 0 && b.replayed:
		if atHand {
			b.run = []*input{in}
		}
		return b.failure("; no acked spout can replay it, so the topology restores, unless the bolt has an error policy")
	case atHand:
		in.hold.Settle(failed)
	case in != nil:
		defer b.definitely()()
		in.hold.Settle(failed)
	}
	if delete(b.held, id); in != nil && in.owed {
		b.owed--
	}
	return nil
}

// failure is the error of a tuple that the shell has failed, with the error that it last reported.
func (b *bolt) failure(more string) error {
	last := b.reports.lastError
	if b.reports.lastError = ""; last != "" {
		more = " (" + gist(last) + ")" + more
	}
	return &instance.Thrown{Message: "the shell has failed the tuple" + more, Stack: last}
}

func (b *bolt) parseID(text json.RawMessage) (int64, error) {
	id, err := strconv.ParseInt(strings.Trim(string(text), `"`), 10, 64)
	if err != nil || id > b.serial || id < -b.serial {
		return 0, b.fail(fmt.Errorf("it names the tuple %s, which it has never been sent", instance.Clip(string(text), 100)))
	}
	return id, nil
}
