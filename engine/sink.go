package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/plan"
)

// A Sink publishes in two phases, so that its output holds each tuple once whatever fails. Tuples are written to a
// transaction, which is prepared at a checkpoint and committed when that checkpoint is. Under the other guarantees,
// a transaction is prepared and committed every second.
type Sink[T any] interface {
	// Begin opens a transaction, for the first tuple since the last one was prepared.
	Begin(c *Context, id TransactionID) (Transaction[T], error)

	// Commit publishes what [Transaction.Prepare] has described. Any container, or the master, may call it, any
	// number of times and at the same time as another. It is tried again after any error but [ErrTransactionLost].
	Commit(ctx context.Context, prepared []byte) error

	// Abort discards the unpublished transactions, open or prepared, of a scope's attempts before the given one.
	// The master calls it before each attempt and at the end, having committed those that a checkpoint covers.
	Abort(ctx context.Context, scope string, before int) error
}

// A Checker is a [Sink] that can be tried out. The master does so once, before the topology first starts, and an error
// fails the submission.
type Checker interface {
	Check(ctx context.Context) error
}

// A Transaction is output that nobody can see yet.
type Transaction[T any] interface {
	// Write adds a tuple. If it fails, the sink's [ErrorPolicy] applies, so the tuple must not have been added.
	Write(c *Context, tuple T) error

	// Prepare makes the transaction durable, closes it, and returns all that [Sink.Commit] needs.
	Prepare(c *Context) ([]byte, error)

	// Discard closes a transaction that will never be prepared.
	Discard() error
}

// A TransactionID is unique among all transactions of all topologies. It consists of letters, digits, "-", "_" and ".".
type TransactionID struct {
	Scope   string // one sink of one submission
	Attempt int    // rises with every restore
	Serial  string
}

func (id TransactionID) String() string {
	return fmt.Sprintf("%s-a%d-%s", id.Scope, id.Attempt, id.Serial)
}

// ErrTransactionLost, wrapped in the error of [Sink.Commit], says that the transaction is lost for good. The topology stops.
var ErrTransactionLost = instance.ErrTransactionLost

// AddSink adds a bolt that writes its input to a sink.
func AddSink[T any](t *Topology, name string, input Input[T], sink Sink[T], options ...Option) Component {
	return AddMultiSink(t, name, []Input[T]{input}, sink, options...)
}

// AddMultiSink is [AddSink] for several inputs.
func AddMultiSink[T any](t *Topology, name string, inputs []Input[T], sink Sink[T], options ...Option) Component {
	b, write := addSink(t, name, sink, options)
	for _, input := range inputs {
		Handle(b, input, write)
	}
	return b.component
}

// addSink returns a sink that has no input yet, and the handler for its inputs.
func addSink[T any](t *Topology, name string, sink Sink[T], options []Option) (*Bolt, func(*Context, T) error) {
	b := new(Bolt)
	b.component = t.add(name, plan.Sink, options, func(base operator) (instance.Operator, error) {
		op := &sinkOperator[T]{boltOperator: b.open(base)}
		base.c.state = op
		return op, nil
	})
	b.definition.Commit, b.definition.Abort = sink.Commit, sink.Abort
	if checker, ok := sink.(Checker); ok {
		b.definition.Check = checker.Check
	}
	return b, func(c *Context, tuple T) error {
		op := c.state.(*sinkOperator[T])
		if op.open == nil {
			var id TransactionID
			id.Scope, id.Attempt, id.Serial = c.env.NextTransaction()
			open, err := sink.Begin(c, id)
			if err != nil {
				return err
			}
			op.open = open
		}
		return op.open.Write(c, tuple)
	}
}

type sinkOperator[T any] struct {
	*boltOperator
	open Transaction[T]
}

func (o *sinkOperator[T]) Prepare() ([]byte, bool, error) {
	if o.open == nil {
		return nil, false, nil
	}
	prepared, err := o.open.Prepare(o.c)
	if err == nil {
		o.open = nil
	}
	return prepared, true, err
}

func (o *sinkOperator[T]) Close() error {
	var err error
	if o.open != nil {
		err = instance.Guard(o.open.Discard)
	}
	return errors.Join(err, o.boltOperator.Close())
}
