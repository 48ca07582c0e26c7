package tmaster

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// settle puts the world outside in order before each attempt, and at the end: what the last checkpoint covers is
// published, and what came after it is discarded.
func (r *reign) settle() {
	for failures := 0; ; {
		var (
			rec   *record.Record
			from  *checkpoint.Checkpoint
			final bool
		)
		err := r.await(r.ctx, func(w *world) bool {
			rec, from = w.record, w.checkpoint
			final = rec.Phase == record.Running && w.finalized() && !w.published
			return w.fatal == nil && (final || w.mustSettle(time.Now()))
		})
		if err != nil || r.ctx.Err() != nil {
			return
		}
		if rec.Attempt == 1 && rec.Phase == record.Stopping && !rec.Killed {
			if err := r.checkSinks(); err != nil && r.ctx.Err() == nil {
				r.update(func(w *world) { w.fatal = instance.NewFailure(err, r.Secrets) })
				continue
			}
		}
		before := rec.Attempt
		if final {
			before++
		}
		if err = r.fence(rec.Attempt - 1); err == nil {
			err = r.settleSinks(from, before, rec.Unsettled)
		}
		if err == nil && final {
			r.pilot.step() // to judge its last action
		}
		if err != nil {
			if f := instance.NewFailure(err, r.Secrets); f.Fatal {
				r.update(func(w *world) { w.fatal = f })
			}
			wire.Sleep(r.ctx, wire.Backoff(failures, 50*time.Millisecond, 5*time.Second))
			failures++
			continue
		}
		failures = 0
		r.update(func(w *world) { w.settled, w.published = rec.Attempt, final })
	}
}

func (r *reign) checkSinks() error {
	for i, c := range r.Program.Logical.Components {
		if check := r.Program.Components[i].Check; check != nil {
			if err := instance.Guard(func() error { return check(r.ctx) }); err != nil {
				return fmt.Errorf("%s cannot be used: %w", c.Name, err)
			}
		}
	}
	return nil
}

// fence ends the right of an attempt, and of all before it, to reserve input.
func (r *reign) fence(attempt int) error {
	if attempt == 0 || r.world.spec.Logical.Guarantee != plan.AtMostOnce {
		return nil
	}
	err := r.Storage.Put(r.ctx, r.world.folder.Fence(attempt), nil)
	r.note(awayStorage, err)
	return err
}

func (r *reign) settleSinks(from *checkpoint.Checkpoint, before int, earlier []string) (err error) {
	defer func() { r.note(awaySink, err) }()
	if err := r.publish(r.ctx, from); err != nil {
		return err
	}
	for _, submission := range earlier {
		if err := r.discard(submission, math.MaxInt); err != nil {
			return err
		}
	}
	return r.discard(r.Submission, before)
}

// discard aborts the open transactions of a submission's attempts before a given one.
func (r *reign) discard(submission string, before int) error {
	for i, c := range r.Program.Logical.Components {
		if abort := r.Program.Components[i].Abort; abort != nil {
			if err := instance.Guard(func() error { return abort(r.ctx, instance.Scope(submission, c.Name), before) }); err != nil {
				return fmt.Errorf("%s cannot discard unpublished output: %w", c.Name, err)
			}
		}
	}
	return nil
}

// publish commits all the transactions of a committed checkpoint, which may be nil.
func (r *reign) publish(ctx context.Context, from *checkpoint.Checkpoint) error {
	if from == nil {
		return nil
	}
	for i, c := range r.Program.Logical.Components {
		for _, t := range from.Component(c.Name).Transactions {
			if err := instance.Guard(func() error { return r.Program.Components[i].Commit(ctx, t.Data) }); err != nil {
				return fmt.Errorf("%s cannot publish the output of checkpoint %d: %w", c.Name, from.ID, err)
			}
		}
	}
	return nil
}
