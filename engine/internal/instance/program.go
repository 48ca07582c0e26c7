// Package instance runs one task of a spout or bolt in one goroutine: its input, its output, its part in checkpoints
// and switches, and the account of its time. It knows no tuple's type. The engine adapts users' typed code to the
// operators declared here, which work a batch at a time.
package instance

import (
	"context"
	"errors"
	"time"

	"github.com/egret-stream/egret/engine/internal/stmgr"
	"github.com/egret-stream/egret/internal/plan"
)

// A Program is a topology's code.
type Program struct {
	Logical    *plan.Logical
	Components []*Definition // in the logical plan's order
}

// A Definition is one component's code. Its functions may be called from any goroutine, in any process.
type Definition struct {
	// Open makes the operator of a new task: a Bolt, Sink, Spout or AckedSpout, as the component's kind says.
	Open    func(*Env) (Operator, error)
	Streams []*stmgr.Pool // by output
	Tick    time.Duration // 0 for none
	Flushes bool          // its operators do something in Flush
	OnError ErrorPolicy
	// DeadLetters says that the topology has somewhere for them to go.
	DeadLetters bool
	// Concurrency, unless it is 0, is how many calls a bolt may have in hand through Env.Go.
	Concurrency int

	// Of a spout. Backlog is nil if the source cannot tell, and is given a nil position for a split's start.
	Splits  func(ctx context.Context) (splits []string, complete bool, err error)
	Backlog func(ctx context.Context, split string, position []byte) (tuples int64, age time.Duration, err error)
	// Start and Committed may be nil too. The master calls them.
	Start      func(ctx context.Context, splits []string) (positions map[string][]byte, err error)
	Committed  func(ctx context.Context, positions map[string][]byte) error
	Watermarks Watermarks

	// Of a sink. Abort discards what the attempts before a given one have left in a scope. Check may be nil.
	Check  func(ctx context.Context) error
	Commit func(ctx context.Context, prepared []byte) error
	Abort  func(ctx context.Context, scope string, before int) error
}

// Watermarks says how a spout tells the time of each split from its records.
type Watermarks struct {
	OutOfOrder time.Duration
	IdleAfter  time.Duration // never, unless it is positive
}

// An ErrorPolicy says what follows when the user's code fails on a tuple. The zero policy restores at once.
type ErrorPolicy struct {
	Retries    int
	Backoff    time.Duration // before the first retry; it doubles
	DeadLetter bool          // after the last retry, in place of a restore
}

// An Operator is one task's copy of the user's code. Only the task's goroutine calls it.
type Operator interface {
	Tick() error
	// Flush is called before each marker, to emit whatever is held outside managed state.
	Flush() error
	DeadLetter(Letter)
	Close() error
}

// A Bolt is an operator with input.
type Bolt interface {
	Operator
	// Process handles the tuples of b for as long as Env.Next allows, and stops at the first error.
	Process(b *stmgr.Batch) error
	// Format and Key show a tuple, and its key, to people.
	Format(b *stmgr.Batch, i int) string
	Key(b *stmgr.Batch, i int) string
	// State is nil for a bolt without keyed state.
	State() State
}

// State is a bolt's keyed state, by key group. The bolt calls Env.Touch or Env.Amend before it writes to a group.
type State interface {
	// Encode may be called from another goroutine, for a group that has not been touched since the last marker. It
	// then gives the group as it was before any amendments.
	Encode(group int) []byte
	Load(group int, data []byte) error
	Drop(group int)
	Keys() int
	// NextTimer gives the time of the first timer, if there is one, and Fire runs it.
	NextTimer() (at int64, ok bool)
	Fire() error
}

// A Sink is a bolt that writes in transactions.
type Sink interface {
	Bolt
	// Prepare ends the open transaction and returns what Definition.Commit needs, or false if none is open.
	Prepare() (prepared []byte, ok bool, err error)
}

// A Spout is an operator that reads splits.
type Spout interface {
	Operator
	// OpenSplit starts reading after a position, or from the start if that is nil.
	OpenSplit(name string, position []byte) (SplitReader, error)
}

// A SplitReader reads one split.
type SplitReader interface {
	// Read takes the next record, and emits it unless told to skip it. It returns io.EOF at the end, an Idle
	// when there is nothing yet, and a *BadRecord after passing over one.
	Read(skip bool) error
	Position() []byte // after the last record read; never nil
	Close() error
}

// An AckedSpout is an operator that emits tuples with ids, and is told what became of each.
type AckedSpout interface {
	Operator
	// Next takes one tuple, tells its id, and then emits it. Its errors are those of SplitReader.Read.
	Next(took func(id any)) error
	Ack(id any)
	Fail(id any)
}

// Idle says that a spout has no input at present.
type Idle struct {
	Until time.Time // when to ask again; zero leaves that to the runtime
}

func (Idle) Error() string { return "no input is waiting" }

// Is makes every Idle match every other.
func (Idle) Is(target error) bool {
	_, ok := target.(Idle)
	return ok
}

// A BadRecord is a record that a reader could make no tuple of, and has moved past.
type BadRecord struct {
	Record string
	Err    error
}

func (e *BadRecord) Error() string { return e.Err.Error() }
func (e *BadRecord) Unwrap() error { return e.Err }

// A Rejection is an error that is its tuple's fault, so that a restore would not mend it.
type Rejection struct {
	Err  error
	Late bool // no retry would either
}

func (e *Rejection) Error() string { return e.Err.Error() }
func (e *Rejection) Unwrap() error { return e.Err }

// ErrPositionLost says that a source no longer has the records at a position.
var ErrPositionLost = errors.New("the position is lost")

// An Explainer is an operator that may know more about the error with which its task has failed.
type Explainer interface{ Explain(error) error }

// ErrTransactionLost says that a prepared transaction can never be committed.
var ErrTransactionLost = errors.New("the transaction is lost")

// ErrProcess says that an instance's process is of no more use. That is no tuple's fault, so no error policy applies.
var ErrProcess = errors.New("its process has failed")

// A Thrown is an error of the user's code in another process.
type Thrown struct {
	Message, Stack string
	Cause          error // one of this package's, or nil
}

func (e *Thrown) Error() string { return e.Message }
func (e *Thrown) Unwrap() error { return e.Cause }

// A Letter is a tuple that was given up.
type Letter struct {
	Tuple, Error string
	Spout, Split string
	Record       uint64
}

// Scope names the transactions of one sink of one submission.
func Scope(submission, component string) string { return submission + "-" + component }

// An Attendant is an operator with affairs of its own. Attend is called before each piece of the task's work, and so
// whenever it is woken. It may emit.
type Attendant interface{ Attend() error }

// A Gatherer is a bolt that pays much for each call of Process, and so would rather have the batches that are waiting
// as one, of about Appetite tuples.
type Gatherer interface{ Appetite() int }
