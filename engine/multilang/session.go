package multilang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// A session is one instance's conversation with its shell, as far as spouts and bolts have it in common. It belongs
// to the instance's goroutine.
type session struct {
	*Shell
	c       *engine.Context
	env     *instance.Env
	stop    context.Context // ends any wait
	pipes   *pipes
	reports *reports
	pidDir  string
	unsent  []byte
	timer   *time.Timer
	broken  error // why the shell is of no more use
}

// start starts a shell and shakes hands with it. One that may speak unasked wakes its instance when it does.
func (s *Shell) start(c *engine.Context, env *instance.Env, unasked bool) (_ *session, err error) {
	ss := &session{Shell: s, c: c, env: env, stop: c, timer: time.NewTimer(0)}
	if ss.reports, err = newReports(c); err != nil {
		return nil, err
	}
	if ss.pidDir, err = os.MkdirTemp("", "egret-pids-"); err != nil {
		return nil, err
	}
	cmd := exec.Command(s.command.Path, s.command.Args...)
	cmd.Dir = s.command.Dir
	cmd.Env = slices.Concat(cmd.Environ(), []string{launch.EnvDescribe + "="}, s.command.Env)
	ss.pipes, err = startPipes(cmd, c.Logger(), func(m *message) {
		if unasked || m == nil {
			c.Wake()
		}
	})
	if err != nil {
		return nil, errors.Join(err, os.Remove(ss.pidDir))
	}
	if err := ss.greet(); err != nil {
		return nil, errors.Join(err, ss.close())
	}
	return ss, nil
}

func (s *session) greet() error {
	if err := s.say(s.handshake()); err != nil {
		return fmt.Errorf("the configuration cannot be sent as JSON: %w", err)
	}
	m, err := s.await()
	if err == nil && m.PID == nil {
		return s.fail(fmt.Errorf("it answered the handshake with the command %q, and not with its pid", m.Command))
	}
	return err
}

func (s *session) close() error {
	s.pipes.close()
	return os.RemoveAll(s.pidDir)
}

// say adds to what is sent before the next message is read.
func (s *session) say(v any) (err error) {
	s.unsent, err = appendMessage(s.unsent, v)
	return err
}

// sayf is say for JSON that has been written out.
func (s *session) sayf(format string, args ...any) {
	s.unsent = append(fmt.Appendf(s.unsent, format, args...), "\n"+terminator+"\n"...)
}

// await gives the next message, from a shell that owes one.
func (s *session) await() (*message, error) {
	if m, err := s.receive(time.Millisecond); m != nil || err != nil {
		return m, err
	}
	s.env.SendOutput() // so that it does not wait with the instance
	timeout := s.env.Settings().ProcessTimeout
	m, err := s.receive(timeout)
	if m == nil && err == nil {
		err = s.failWith(s.pipes.Hung, fmt.Errorf("it has not answered for %v; if it needs longer, raise egret.process_timeout", timeout))
	}
	return m, err
}

// receive gives the next message other than a report, or nil if the shell is silent for so long.
func (s *session) receive(silence time.Duration) (*message, error) {
	if len(s.unsent) > 0 {
		s.pipes.write(s.unsent)
		s.unsent = s.unsent[:0]
	}
	for s.broken == nil && s.stop.Err() == nil {
		var (
			m    *message
			open bool
		)
		select {
		case m, open = <-s.pipes.messages:
		default:
			if silence <= 0 {
				return nil, nil
			}
			s.timer.Reset(silence)
			select {
			case m, open = <-s.pipes.messages:
			case <-s.timer.C:
				return nil, nil
			case <-s.stop.Done():
				continue
			}
		}
		switch {
		case !open && errors.Is(s.pipes.ended, io.EOF):
			return nil, s.fail(errors.New("it has ended"))
		case !open:
			return nil, s.fail(s.pipes.ended)
		case !s.reports.take(m):
			return m, nil
		}
	}
	return nil, cmp.Or(s.broken, s.stop.Err())
}

// fail ends the shell, and gives the error that fails the instance.
func (s *session) fail(cause error) error { return s.failWith(s.pipes.Explain, cause) }

func (s *session) failWith(explain func(error) error, cause error) error {
	s.broken = fmt.Errorf("%w: %w", instance.ErrProcess, explain(cause))
	if last := s.reports.lastError; last != "" {
		s.broken = &instance.Thrown{Message: fmt.Sprintf("%v\nits last error: %s", s.broken, gist(last)), Stack: last, Cause: instance.ErrProcess}
	}
	return s.broken
}

func (s *session) unknown(m *message) error {
	return s.fail(fmt.Errorf("it sent the command %q, which this kind of component does not have", m.Command))
}

// emit carries out that command, and tells the shell where the tuple has gone.
func (s *session) emit(m *message, cause instance.Cause, anchors []*instance.Hold) error {
	var receivers []instance.Address
	err := instance.Guard(func() error {
		send, err := s.route(m)
		if err == nil {
			receivers = s.env.EmitFor(cause, anchors, send)
		}
		return err
	})
	if s.c.Err() != nil {
		return s.c.Err()
	} else if err != nil {
		return s.fail(err)
	}
	s.answer(m, receivers)
	return nil
}

func (s *session) answer(emit *message, receivers []instance.Address) {
	if emit.awaitsTasks() {
		tasks := make([]int, len(receivers))
		for i, a := range receivers {
			tasks[i] = taskID(a)
		}
		_ = s.say(tasks) // numbers are always JSON
	}
}

// route checks an emit, and gives the call that makes it.
func (s *session) route(m *message) (func(), error) {
	name := cmp.Or(m.Stream, defaultStream)
	i := slices.Index(s.names, name)
	if i < 0 {
		return nil, fmt.Errorf("it emitted on stream %q, which the topology does not declare for it%s", name, yamlfile.Suggest(name, s.names))
	}
	stream := s.streams[i]
	if fields := stream.Fields(); len(m.Tuple) != len(fields) {
		return nil, fmt.Errorf("it emitted %d values on stream %q, which has the fields %q", len(m.Tuple), name, fields)
	}
	row, err := engine.NewRow(m.Tuple...)
	routes := s.env.Outputs[i].Routes
	if !m.direct() || len(routes) == 0 {
		return func() { stream.Emit(s.c, row) }, err
	}
	task, _ := strconv.Atoi(m.Task.String())
	logical, _ := s.env.Plans()
	to := addressOf(task)
	if task < 1 || to.Component != logical.Index(routes[0].Component) {
		return nil, fmt.Errorf("it emitted to task %s, which is not one of %s, the subscriber of stream %q", m.Task, routes[0].Component, name)
	}
	// The shell may know of more instances than are left.
	return func() { stream.EmitTo(s.c, to.Index%stream.Instances(s.c), row) }, err
}
