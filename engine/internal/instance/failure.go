package instance

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/secret"
)

// A panicked is a panic in the user's code.
type panicked struct {
	value any
	stack []byte
}

func (p *panicked) Error() string { return fmt.Sprintf("panic: %v", p.value) }

// Guard calls the user's code, and turns a panic into an error.
func Guard(f func() error) (err error) {
	defer func() {
		switch v := recover().(type) {
		case nil:
		case refusal:
			err = v.error
		default:
			err = &panicked{v, debug.Stack()}
		}
	}()
	return f()
}

// A tupleError is an error with the origin of the tuple that was at hand.
type tupleError struct {
	error
	origin stmgr.Origin
}

func (e tupleError) Unwrap() error { return e.error }

// careful reports whether a failed call must leave no trace, as it may be tried again or become a dead letter.
func (t *Task) careful() bool {
	return t.definition.OnError != ErrorPolicy{} && t.definition.Concurrency == 0
}

// try calls f for one tuple under the component's error policy, short of dead-lettering. A call that fails leaves
// no trace: what it emitted is dropped, and its key's state is put back.
func (t *Task) try(f func() error) error {
	if !t.careful() {
		return Guard(f)
	}
	return t.retry(func() error {
		t.env.Tentative = true
		err := Guard(f)
		t.env.Tentative = false
		t.env.conclude(err == nil)
		return err
	}, t.out.flush)
}

// retry calls f until it succeeds or the error policy gives up, and pausing before each wait.
func (t *Task) retry(f func() error, pausing func()) error {
	const maxBackoff = 30 * time.Second
	policy, err := t.definition.OnError, f()
	if err == nil {
		return nil
	}
	t.meter.count(func(s *wire.TaskStats) { s.Retrying++ })
	defer t.meter.count(func(s *wire.TaskStats) { s.Retrying-- })
	for n := 0; err != nil && n < policy.Retries && !hopeless(err); n++ {
		t.meter.mishap(control.Retried, err)
		if pausing(); !wire.Sleep(t.ctx, wire.Backoff(n, policy.Backoff, max(policy.Backoff, maxBackoff))) {
			return t.ctx.Err()
		}
		err = f()
	}
	return err
}

func hopeless(err error) bool {
	_, passed := errors.AsType[*BadRecord](err)
	return passed || isLate(err) || errors.Is(err, ErrPositionLost) || errors.Is(err, ErrProcess)
}

func isLate(err error) bool {
	r, rejected := errors.AsType[*Rejection](err)
	return rejected && r.Late
}

// conclude commits or undoes the effects of a tentative call.
func (e *Env) conclude(succeeded bool) {
	if !succeeded {
		slices.Reverse(e.effects)
	}
	for _, effect := range e.effects {
		if succeeded && effect.commit != nil {
			effect.commit()
		} else if !succeeded && effect.undo != nil {
			effect.undo()
		}
	}
	clear(e.effects)
	e.effects = e.effects[:0]
}

// giveUp deals with a tuple that has failed for good. It returns nil if the tuple has become a dead letter.
func (t *Task) giveUp(err error, origin stmgr.Origin, tuple func() string) error {
	_, bad := errors.AsType[*BadRecord](err)
	_, rejected := errors.AsType[*Rejection](err)
	if d := t.definition; !d.DeadLetters || !d.OnError.DeadLetter && !bad && !rejected || errors.Is(err, ErrProcess) || t.ctx.Err() != nil {
		return tupleError{err, origin}
	}
	if !isLate(err) {
		t.meter.mishap(control.DeadLetter, err)
	}
	letter := Letter{Tuple: tuple(), Error: t.Secrets.Hide(err.Error())}
	letter.Spout, letter.Split, letter.Record = t.locate(origin)
	t.env.aimAt(origin)
	t.operator.DeadLetter(letter)
	return nil
}

func (t *Task) locate(origin stmgr.Origin) (spout, split string, number uint64) {
	c, s, number := origin.Unpack()
	if number == 0 || c >= len(t.plan.Components) || s >= len(t.plan.Components[c].Splits) {
		return "", "", 0
	}
	return t.plan.Components[c].Name, t.plan.Components[c].Splits[s], number
}

// fail reports the error that ends the task.
func (t *Task) fail(err error) {
	f := NewFailure(err, t.Secrets)
	f.Component, f.Instance = t.component.Name, t.Name()
	if e, ok := errors.AsType[tupleError](err); ok {
		if spout, split, number := t.locate(e.origin); number > 0 {
			f.Position = fmt.Sprintf("record %d of split %q of %s", number, Clip(t.Secrets.Hide(split), 500), spout)
		}
	}
	t.meter.count(func(s *wire.TaskStats) { s.Errors++ })
	t.Logger.Error("failed", "error", f.Message, "position", f.Position, "stack", f.Stack)
	t.report(func(s *Status) { s.Failure = f })
}

// NewFailure describes an error at a length that fits into the topology's record.
func NewFailure(err error, secrets secret.Filter) *record.Failure {
	f := &record.Failure{Time: time.Now(), Message: Clip(secrets.Hide(err.Error()), 2<<10)}
	f.Stack = Clip(secrets.Hide(StackOf(err)), 16<<10)
	_, damaged := errors.AsType[*checkpoint.DamagedError](err)
	f.Fatal = damaged || errors.Is(err, ErrTransactionLost) || errors.Is(err, ErrPositionLost)
	return f
}

// StackOf gives the stack of a panic or an exception, or "".
func StackOf(err error) string {
	if p, ok := errors.AsType[*panicked](err); ok {
		return string(p.stack)
	} else if thrown, ok := errors.AsType[*Thrown](err); ok {
		return thrown.Stack
	}
	return ""
}

// Clip shortens a text to about size bytes.
func Clip(s string, size int) string {
	if len(s) <= size {
		return s
	}
	return strings.ToValidUTF8(s[:size], "") + "…"
}

// persist repeats a use of storage until it works, turns out to be hopeless, or the task must stop.
func (t *Task) persist(use func() error) error {
	for n := 0; ; n++ {
		err := use()
		if _, damaged := errors.AsType[*checkpoint.DamagedError](err); err == nil || damaged || t.ctx.Err() != nil {
			if n > 0 {
				t.report(func(s *Status) { s.StorageError = "" })
			}
			return err
		}
		t.report(func(s *Status) { s.StorageError = err.Error() })
		wire.Sleep(t.ctx, wire.Backoff(n, 50*time.Millisecond, 2*time.Second))
	}
}
