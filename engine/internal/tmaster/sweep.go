package tmaster

import (
	"errors"
	"path"
	"slices"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// advertise leaves the master's location in storage, where commands look while the state manager is away.
func (r *reign) advertise() {
	var term int
	r.read(func(w *world) { term = w.record.Term })
	for r.Storage.Put(r.ctx, r.world.folder.Master(term), record.Encode(r.location())) != nil && wire.Sleep(r.ctx, pollEvery) {
	}
}

// sweep deletes what each commit has made useless. It deletes only what is older than something that its own record
// points to, so a deposed master that is still at it does no harm.
func (r *reign) sweep() {
	retained := map[string]*checkpoint.Checkpoint{}
	tidied := 0 // the attempt
	for swept := uint64(0); ; {
		var (
			rec     *record.Record
			running *plan.Physical
			keep    []*checkpoint.Checkpoint
		)
		err := r.await(r.ctx, func(w *world) bool {
			if rec, running = w.record, w.plan(); rec.Committed().ID == swept || w.checkpoint == nil {
				return false
			}
			retained[rec.Committed().Folder] = w.checkpoint
			for pinned := range r.pinned {
				keep = append(keep, pinned)
			}
			return true
		})
		if err != nil || r.ctx.Err() != nil {
			return
		}
		swept = rec.Committed().ID
		retained, err = r.openRetained(rec, retained)
		if err == nil {
			for _, c := range retained {
				keep = append(keep, c)
			}
			err = errors.Join(r.sweepCheckpoints(swept, keep), r.sweepRest(rec, running))
		}
		if err == nil && (tidied != rec.Attempt || rec.Committed().Final) { // some process may have died in mid-write
			if err = r.Storage.Tidy(r.ctx, string(r.world.folder)); err == nil {
				tidied = rec.Attempt
			}
		}
		if err != nil && r.ctx.Err() == nil {
			r.Logger.Warn("old files remain until the next commit", "error", err)
		}
		r.update(func(w *world) { w.swept = swept })
	}
}

// openRetained gives the record's checkpoints by folder. One that is damaged is of no use, and is left out.
func (r *reign) openRetained(rec *record.Record, known map[string]*checkpoint.Checkpoint) (map[string]*checkpoint.Checkpoint, error) {
	opened := map[string]*checkpoint.Checkpoint{}
	for _, c := range rec.Checkpoints {
		if opened[c.Folder] = known[c.Folder]; known[c.Folder] != nil {
			continue
		}
		var err error
		if opened[c.Folder], err = checkpoint.Open(r.ctx, r.Storage, c.Folder); err != nil {
			delete(opened, c.Folder)
			if _, damaged := errors.AsType[*checkpoint.DamagedError](err); !damaged {
				return opened, err
			}
		}
	}
	return opened, nil
}

func (r *reign) sweepCheckpoints(committed uint64, keep []*checkpoint.Checkpoint) error {
	needed := map[string]bool{}
	for _, c := range keep {
		for _, name := range c.Files() {
			needed[name] = true
		}
	}
	return r.deleteIf(r.world.folder.Checkpoints(), func(name string) bool {
		id, ok := checkpoint.FolderID(path.Dir(name))
		return ok && id < committed && !needed[name]
	})
}

func (r *reign) sweepRest(rec *record.Record, running *plan.Physical) error {
	folder, oldestPlan := r.world.folder, slices.Min(planNames(rec))
	err := errors.Join(
		r.deleteIf(folder.Plans(), func(name string) bool { return name < oldestPlan }),
		r.deleteIf(folder.Masters(), func(name string) bool { return name < folder.Master(rec.Term) }))
	// A reservation is outdated by a checkpoint that was taken after its task had gone.
	if r.world.spec.Logical.Guarantee != plan.AtMostOnce || rec.Marker.ID != rec.Committed().ID || !rec.Marker.IsCheckpoint() {
		return err
	}
	return errors.Join(err,
		r.deleteIf(folder.Reservations(), func(name string) bool {
			id, ok := instance.ParseReservation(name)
			if !ok || id.Attempt != rec.Attempt || id.Component >= len(running.Components) {
				return ok && id.Attempt < rec.Attempt
			}
			_, running := running.Components[id.Component].Task(id.Task)
			return !running && id.Task <= rec.LastTask && rec.Change == nil
		}),
		r.deleteIf(folder.Fences(), func(name string) bool { return name < folder.Fence(rec.Attempt-1) }))
}

func (r *reign) deleteIf(folder string, useless func(name string) bool) error {
	names, err := r.Storage.List(r.ctx, folder)
	for _, name := range names {
		if err == nil && useless(name) {
			err = r.Storage.Delete(r.ctx, name)
		}
	}
	return err
}
