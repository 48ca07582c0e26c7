package tmaster

import (
	"errors"
	"fmt"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/checkpoint"
)

// acknowledge tells the sources that want to know how far each commit has come. That is only for others to watch, so
// a failure holds nothing up, and the next commit makes up for it.
func (r *reign) acknowledge() {
	var failing bool
	for told := uint64(0); ; {
		var latest *checkpoint.Checkpoint
		err := r.await(r.ctx, func(w *world) bool {
			latest = w.checkpoint
			return latest != nil && latest.ID != told
		})
		if err != nil || r.ctx.Err() != nil {
			return
		}
		if err = r.tellSources(latest); err != nil && !failing && r.ctx.Err() == nil {
			r.Logger.Warn("a source cannot be told of a commit", "error", err)
		}
		told, failing = latest.ID, err != nil
		r.update(func(w *world) { w.acknowledged = told })
	}
}

func (r *reign) tellSources(of *checkpoint.Checkpoint) (err error) {
	ctx, cancel := r.sourceContext()
	defer cancel()
	for i, c := range r.Program.Logical.Components {
		tell := r.Program.Components[i].Committed
		if tell == nil || of.Component(c.Name).State != c.State { // positions of an earlier type wait for the next commit
			continue
		}
		positions, failed := instance.Positions(ctx, of, c.Name)
		if failed == nil {
			failed = instance.Guard(func() error { return tell(ctx, positions) })
		}
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", c.Name, failed))
		}
	}
	return err
}
