package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/egret-stream/egret/engine/internal/child"
	"github.com/egret-stream/egret/engine/internal/instance"
)

// grace is how long a process gets once its task must stop, which is well within what the task has itself.
const grace = 700 * time.Millisecond

// startTime is the least that a process gets to answer hello, since an interpreter may first have much to load.
const startTime = 30 * time.Second

// A Client is the container's end of the conversation with one process. It is safe for concurrent use.
type Client struct {
	Hello Message // the answer to it

	process *child.Process
	conn    *Conn
	timeout atomic.Int64              // a duration
	leaveBy atomic.Pointer[time.Time] // set once its context has ended
	unwatch func() bool

	mu     sync.Mutex // held for a whole call
	broken error
}

// Start starts a process, and has it choose a component. The caller must close the client.
func Start(ctx context.Context, cmd *exec.Cmd, class string, parameters map[string]any, timeout time.Duration, logger *slog.Logger) (*Client, error) {
	conn, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles, cmd.Env = []*os.File{theirs}, append(cmd.Environ(), EnvProcess+"=1")
	process, err := child.Start(cmd, logger)
	if theirs.Close(); err != nil {
		conn.Close()
		return nil, err
	}
	c := &Client{process: process, conn: conn}
	c.timeout.Store(int64(max(timeout, startTime)))
	c.unwatch = context.AfterFunc(ctx, func() {
		c.leaveBy.Store(new(time.Now().Add(grace)))
		c.extend()
	})
	c.Hello, err = c.Call(Message{"op": "hello", "version": Version, "class": class, "parameters": parameters}, nil)
	if version := c.Hello["version"]; err == nil && version != int64(Version) {
		err = fmt.Errorf("it speaks version %v of the protocol, and this Egret version %d; use the SDK that came with it", version, Version)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	c.timeout.Store(int64(timeout))
	return c, nil
}

func socketPair() (ours *Conn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // no other child may inherit an end, or this one would not see its container go
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	if syscall.ForkLock.RUnlock(); err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	theirs = os.NewFile(uintptr(ends[1]), "container")
	if ours, err = connOf(os.NewFile(uintptr(ends[0]), "process")); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// extend gives the process time for its next message.
func (c *Client) extend() {
	_ = c.conn.SetDeadline(time.Now().Add(time.Duration(c.timeout.Load()))) // if it fails, so does what follows
	if leaveBy := c.leaveBy.Load(); leaveBy != nil {
		_ = c.conn.SetDeadline(*leaveBy)
	}
}

// Call makes a request, passes what precedes the last answer to each, and returns the last, also if that is an error.
// An error that wraps instance.ErrProcess has ended the process, and so has a panic in each.
func (c *Client) Call(request Message, each func(Message)) (last Message, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.broken != nil {
		return nil, c.broken
	}
	c.broken = fmt.Errorf("%w: a request was cut short", instance.ErrProcess)
	c.extend()
	for err = c.conn.Send(request); err == nil; c.extend() {
		switch last, err = c.conn.Receive(); {
		case err != nil:
		case last.Op() == "done":
			c.broken = nil
			return last, nil
		case last.Op() == "error":
			c.broken = nil
			return last, errorOf(last)
		case each != nil && (last.Op() == "emit" || last.Op() == "settle"):
			each(last)
		default:
			err = fmt.Errorf("%w: it answers %q with %q", errNonsense, request.Op(), last.Op())
		}
	}
	c.broken = fmt.Errorf("%w: %w", instance.ErrProcess, c.explain(request.Op(), err))
	return nil, c.broken
}

func (c *Client) explain(op string, err error) error {
	switch _, failedIO := errors.AsType[*os.SyscallError](err); {
	case errors.Is(err, os.ErrDeadlineExceeded) && c.leaveBy.Load() != nil:
		c.process.Stop(0)
		return fmt.Errorf("it was killed, as it had not answered %q within the %v that it has to stop", op, grace)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return c.process.Hung(fmt.Errorf("it has not answered %q for %v; if it needs longer, raise egret.process_timeout", op, time.Duration(c.timeout.Load())))
	case failedIO || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("it has ended")
	}
	return c.process.Explain(err)
}

// Explain ends the process, and adds its last output, if an error is a [Violation] of its. Call does so for the rest.
func (c *Client) Explain(err error) error {
	if !errors.Is(err, errViolation) {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.broken = c.process.Explain(err)
	return c.broken
}

// errorOf reverses ErrorMessage.
func errorOf(m Message) error {
	text, _ := m["message"].(string)
	stack, _ := m["stack"].(string)
	var err error = &instance.Thrown{Message: text, Stack: stack}
	switch {
	case m["lost"] == true:
		return &instance.Thrown{Message: text, Cause: instance.ErrPositionLost}
	case m["expired"] == true:
		return &instance.Thrown{Message: text, Cause: instance.ErrTransactionLost}
	case m["reject"] == true:
		return &instance.Rejection{Err: err, Late: m["late"] == true}
	}
	return err
}

// ErrorMessage tells the container of an error in a Go process.
func ErrorMessage(err error) Message {
	rejection, rejected := errors.AsType[*instance.Rejection](err)
	_, bad := errors.AsType[*instance.BadRecord](err)
	return Message{
		"op": "error", "message": err.Error(), "stack": instance.StackOf(err), "reject": rejected || bad, "late": rejected && rejection.Late,
		"lost": errors.Is(err, instance.ErrPositionLost), "expired": errors.Is(err, instance.ErrTransactionLost),
	}
}

// Ended is closed once the process has.
func (c *Client) Ended() <-chan struct{} { return c.process.Done() }

// Close asks the process to exit, and makes sure that it has. It returns what went wrong with that request, and
// not a failure that an earlier one has reported.
func (c *Client) Close() error {
	c.unwatch()
	c.leaveBy.CompareAndSwap(nil, new(time.Now().Add(grace)))
	c.extend()
	c.mu.Lock()
	sound := c.broken == nil
	c.mu.Unlock()
	_, err := c.Call(Message{"op": "close"}, nil)
	c.conn.Close()
	if c.process.Stop(time.Until(*c.leaveBy.Load())); !sound {
		return nil
	}
	return err
}
