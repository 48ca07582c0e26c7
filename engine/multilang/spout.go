package multilang

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
)

// farewell is how long a closing spout may take to hear of its last acks and fails.
const farewell = time.Second

// A spout drives a shell spout, which takes one command at a time and ends its answer with a sync. It may emit any
// number of tuples for any command, and the engine takes one at a time, when it has room. So an answer is read only
// as far as its next emit, and further commands queue up behind it.
type spout struct {
	instance.Operator
	*session

	commands  []command
	answering bool     // a sync is owed
	emitted   *message // an emit that has yet to be answered
	taken     bool     // the engine has that emit's id
	active    bool
	quiet     bool // the last next gave nothing
}

type command struct {
	Command string          `json:"command"`
	ID      json.RawMessage `json:"id,omitempty"`
}

// Attend tells the shell when the topology is activated or deactivated, and finds one that has ended.
func (s *spout) Attend() error {
	if s.active == s.env.Paused() {
		if s.active = !s.active; s.active {
			s.commands = append(s.commands, command{Command: "activate"})
		} else {
			s.commands = append(s.commands, command{Command: "deactivate"})
		}
	}
	if s.emitted == nil && !s.answering {
		// Storm would read it after the next command.
		if m, err := s.receive(0); err != nil {
			return err
		} else if m != nil && m.Command == "emit" {
			s.emitted = m
		}
	}
	return s.advance()
}

func (s *spout) Next(took func(id any)) error {
	if err := s.advance(); err != nil {
		return err
	}
	if s.emitted == nil {
		if err := s.ask(); err != nil {
			return err
		} else if s.quiet {
			return instance.Idle{}
		}
	}
	var anchors []*instance.Hold
	if id := s.emittedID(); id != nil {
		s.taken, anchors = true, []*instance.Hold{s.env.Input()}
		took(string(id))
	}
	if err := s.emit(s.emitted, s.env.Cause(), anchors); err != nil {
		return err
	}
	s.emitted, s.taken = nil, false
	return s.advance()
}

// ask sends a next. A shell with nothing to emit is meant to sleep, and must not look busy for that.
func (s *spout) ask() (err error) {
	s.commands = append(s.commands, command{Command: "next"})
	if s.quiet {
		s.env.Idle(func() { err = s.advance() })
	} else {
		err = s.advance()
	}
	s.quiet = s.emitted == nil
	return err
}

func (s *spout) emittedID() json.RawMessage {
	if s.emitted == nil || string(s.emitted.ID) == "null" {
		return nil
	}
	return s.emitted.ID
}

// advance works through the commands until the shell emits, or has answered them all.
func (s *spout) advance() error {
	for s.broken == nil && s.emitted == nil && (s.answering || len(s.commands) > 0) {
		if !s.answering {
			_ = s.say(s.commands[0]) // its id came as JSON
			s.commands, s.answering = s.commands[1:], true
		}
		switch m, err := s.await(); {
		case err != nil:
			return err
		case m.Command == "sync":
			s.answering = false
		case m.Command == "emit":
			s.emitted = m
		default:
			return s.unknown(m)
		}
	}
	return s.broken
}

func (s *spout) Ack(id any)  { s.settle("ack", id) }
func (s *spout) Fail(id any) { s.settle("fail", id) }

func (s *spout) settle(how string, id any) {
	s.commands = append(s.commands, command{how, json.RawMessage(id.(string))})
	if s.c.Err() != nil {
		return // Close sends it
	}
	if err := s.advance(); err != nil || s.emitted != nil {
		s.c.Wake() // for Attend to report, or Next to take
	}
}

// Close tells the shell what has become of its tuples. Whatever it emits now goes nowhere, and is never acked.
func (s *spout) Close() error {
	var cancel context.CancelFunc
	s.stop, cancel = context.WithTimeout(context.WithoutCancel(s.c), farewell)
	defer cancel()
	if id := s.emittedID(); id != nil && !s.taken {
		s.commands = append(s.commands, command{"fail", id})
	}
	if s.active {
		s.commands = append(s.commands, command{Command: "deactivate"})
	}
	var err error
	for s.broken == nil && err == nil && (s.emitted != nil || s.answering || len(s.commands) > 0) {
		if s.emitted != nil {
			s.answer(s.emitted, nil)
			s.emitted = nil
		}
		err = s.advance()
	}
	return errors.Join(err, s.close(), s.Operator.Close())
}
