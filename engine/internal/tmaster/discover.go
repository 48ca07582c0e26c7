package tmaster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

const discoverEvery = 2 * time.Second

// discover asks the sources for their splits until they have no more to tell.
func (r *reign) discover() {
	for {
		var (
			rec     *record.Record
			running *plan.Physical
		)
		if r.read(func(w *world) { rec, running = w.record, w.plan() }); rec.Discovered {
			return
		}
		splits, complete, err := r.findSplits(running)
		r.note(awaySource, err)
		r.update(func(w *world) {
			if err == nil {
				w.splits, w.allSplits = splits, complete
			} else if rec.Attempt == 1 && rec.Phase == record.Stopping && r.ctx.Err() == nil {
				w.fatal = instance.NewFailure(err) // at the start it is most likely a mistake, and somebody is waiting
			}
		})
		if err == nil && complete || !wire.Sleep(r.ctx, discoverEvery) {
			return
		}
	}
}

func (r *reign) findSplits(running *plan.Physical) (splits map[string][]string, complete bool, err error) {
	ctx, cancel := context.WithTimeout(r.ctx, time.Minute)
	defer cancel()
	ctx = instance.WithActivation(ctx, func() (activated time.Time) {
		r.read(func(w *world) { activated = w.record.Activated })
		return activated
	})
	splits, complete = map[string][]string{}, true
	for i, c := range r.Program.Logical.Components {
		find := r.Program.Components[i].Splits
		if find == nil {
			continue
		}
		failed := instance.Guard(func() error {
			found, all, err := find(ctx)
			splits[c.Name], complete = found, complete && all
			if n := len(plan.Union(running.Components[i].Splits, found)); n > plan.MaxSplits {
				return fmt.Errorf("there are %d, and the limit is %d; use fewer and larger ones", n, plan.MaxSplits)
			}
			// Plans and manifests are JSON, from which such a name would come back as another.
			if at := slices.IndexFunc(found, func(name string) bool { return !utf8.ValidString(name) }); at >= 0 {
				return fmt.Errorf("the name %.500q is not UTF-8; rename it, or have the source escape it", found[at])
			}
			return err
		})
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("%s cannot find its splits: %w", c.Name, failed))
		}
	}
	return splits, complete, err
}
