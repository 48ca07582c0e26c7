package tmaster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

const discoverEvery = 2 * time.Second

// A discovery is what the sources have said of their splits, by spout.
type discovery struct {
	splits   map[string][]string
	complete map[string]bool
	starts   map[string]map[string][]byte
}

// final reports whether there will be no more splits.
func (d *discovery) final() bool {
	return !slices.Contains(slices.Collect(maps.Values(d.complete)), false)
}

// discover asks the sources for their splits until they have no more to tell.
func (r *reign) discover() {
	found := &discovery{map[string][]string{}, map[string]bool{}, map[string]map[string][]byte{}}
	for {
		var (
			rec     *record.Record
			running *plan.Physical
			err     error
		)
		if r.read(func(w *world) { rec, running = w.record, w.plan() }); rec.Discovered {
			return
		}
		starting := rec.Attempt == 1 && rec.Phase == record.Stopping
		found, err = r.findSplits(found, running, starting)
		r.note(awaySource, err)
		r.update(func(w *world) {
			if err == nil || !starting {
				w.found = found
			} else if r.ctx.Err() == nil {
				w.fatal = instance.NewFailure(err, r.Secrets) // at the start it is most likely a mistake, and somebody is waiting
			}
		})
		if found.final() || !wire.Sleep(r.ctx, discoverEvery) {
			return
		}
	}
}

// sourceContext is for one round of calls to the sources.
func (r *reign) sourceContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(instance.WithActivation(r.ctx, func() (activated time.Time) {
		r.read(func(w *world) { activated = w.record.Activated })
		return activated
	}), time.Minute)
}

// findSplits asks the sources that may have more to tell. Of one that fails, what was known stands.
func (r *reign) findSplits(earlier *discovery, running *plan.Physical, starting bool) (_ *discovery, err error) {
	ctx, cancel := r.sourceContext()
	defer cancel()
	d := &discovery{maps.Clone(earlier.splits), maps.Clone(earlier.complete), maps.Clone(earlier.starts)}
	for i, c := range r.Program.Logical.Components {
		source, placed := r.Program.Components[i], running.Components[i]
		if source.Splits == nil {
			continue
		}
		if d.complete[c.Name] = d.complete[c.Name] || placed.Complete; d.complete[c.Name] {
			continue
		}
		failed := instance.Guard(func() error {
			splits, complete, err := source.Splits(ctx)
			if err == nil {
				err = checkSplits(placed.Splits, splits)
			}
			if err == nil && starting && len(placed.Splits) == 0 && source.Start != nil {
				d.starts[c.Name], err = source.Start(ctx, splits)
			}
			if err == nil {
				d.splits[c.Name], d.complete[c.Name] = splits, complete
			}
			return err
		})
		if failed != nil {
			err = errors.Join(err, fmt.Errorf("%s cannot find its splits: %w", c.Name, failed))
		}
	}
	return d, err
}

func checkSplits(known, found []string) error {
	if n := len(plan.Union(known, found)); n > plan.MaxSplits {
		return fmt.Errorf("there are %d, and the limit is %d; use fewer and larger ones", n, plan.MaxSplits)
	}
	// Plans and manifests are JSON, from which such a name would come back as another.
	if at := slices.IndexFunc(found, func(name string) bool { return !utf8.ValidString(name) }); at >= 0 {
		return fmt.Errorf("the name %.500q is not UTF-8; rename it, or have the source escape it", found[at])
	}
	return nil
}
