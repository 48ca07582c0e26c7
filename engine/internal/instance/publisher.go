package instance

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
)

// publishEvery is how often a sink publishes under a guarantee that does not make it wait for checkpoints.
const publishEvery = time.Second

// A publisher keeps a sink's prepared transactions, and commits each, off the processing path, once a committed
// checkpoint covers it.
type publisher struct {
	task      *Task
	wake      wire.Signal
	committed uint64    // as last seen by the task
	next      time.Time // when to publish without a checkpoint; zero for never

	mu      sync.Mutex
	pending []*checkpoint.Transaction
}

func startPublisher(t *Task) *publisher {
	p := &publisher{task: t, wake: wire.NewSignal()}
	if t.Program.Logical.Guarantee != plan.EffectivelyOnce {
		p.next = time.Now().Add(publishEvery)
	}
	t.background.Go(p.run)
	return p
}

// attend is called by the task between batches. It returns when it wants to be called again.
func (p *publisher) attend() (next time.Time, err error) {
	if committed := p.task.orders.Committed; committed != p.committed {
		p.committed = committed
		p.wake.Raise()
	}
	if !p.next.IsZero() && !time.Now().Before(p.next) {
		p.next = time.Now().Add(publishEvery)
		_, err = p.prepare()
	}
	return p.next, err
}

// prepare ends the open transaction, and returns all that are not known to be published.
func (p *publisher) prepare() ([]checkpoint.Transaction, error) {
	data, ok, err := p.task.operator.(Sink).Prepare()
	if err != nil {
		return nil, err
	}
	if ok && p.next.IsZero() {
		p.add(checkpoint.Transaction{Checkpoint: p.task.marker, Data: data})
	} else if ok {
		p.add(checkpoint.Transaction{Data: data})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	transactions := make([]checkpoint.Transaction, len(p.pending))
	for i, t := range p.pending {
		transactions[i] = *t
	}
	return transactions, nil
}

func (p *publisher) add(transactions ...checkpoint.Transaction) {
	p.mu.Lock()
	for _, t := range transactions {
		p.pending = append(p.pending, &t)
	}
	p.mu.Unlock()
	p.wake.Raise()
}

func (p *publisher) run() {
	t := p.task
	for failures := 0; t.ctx.Err() == nil; {
		due := p.due(t.Orders().Committed)
		if due == nil {
			select {
			case <-p.wake:
			case <-t.ctx.Done():
			}
			continue
		}
		switch err := Guard(func() error { return t.definition.Commit(t.ctx, due.Data) }); {
		case err == nil:
			p.mu.Lock()
			p.pending = slices.DeleteFunc(p.pending, func(other *checkpoint.Transaction) bool { return other == due })
			p.mu.Unlock()
			if failures > 0 {
				failures = 0
				t.report(func(s *Status) { s.PublishError = "" })
			}
		case t.ctx.Err() != nil:
		case errors.Is(err, ErrTransactionLost):
			t.fail(err)
			return
		default:
			t.report(func(s *Status) { s.PublishError = t.Name() + ": " + Clip(err.Error(), 1<<10) })
			wire.Sleep(t.ctx, wire.Backoff(failures, 50*time.Millisecond, 5*time.Second))
			failures++
		}
	}
}

func (p *publisher) due(committed uint64) *checkpoint.Transaction {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i := slices.IndexFunc(p.pending, func(t *checkpoint.Transaction) bool { return t.Checkpoint <= committed }); i >= 0 {
		return p.pending[i]
	}
	return nil
}
