package tmaster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/metricscache"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/record"
)

// Handle adds the control API to mux.
func (m *Master) Handle(mux *http.ServeMux) {
	control.GetStatus.Handle(mux, m.Status)
	control.Query.Handle(mux, m.query)
	control.GetDetail.Handle(mux, m.detail)
	control.GetExceptions.Handle(mux, m.exceptions)
	control.Evaluate.Handle(mux, m.evaluate)
	control.Select.Handle(mux, m.selectSeries)
	control.Update.Handle(mux, m.Update)
	control.Savepoint.Handle(mux, m.Savepoint)
	control.SetPaused.Handle(mux, command(m, (*reign).setPaused))
	control.Stop.Handle(mux, m.Stop)
	control.ApplyPolicy.Handle(mux, command(m, (*reign).applyPolicy))
	control.Suspend.Handle(mux, command(m, (*reign).suspend))
	control.Journal.Handle(mux, command(m, (*reign).journal))
}

// command adapts a method of the present reign that has nothing to reply.
func command[R any](m *Master, do func(*reign, context.Context, R) error) func(context.Context, R) (struct{}, error) {
	return func(ctx context.Context, request R) (struct{}, error) {
		r, err := m.inOffice()
		if err == nil {
			err = do(r, ctx, request)
		}
		return struct{}{}, err
	}
}

func (r *reign) setPaused(ctx context.Context, p control.Pause) error {
	changed := false
	err := r.apply(ctx, func(w *world, now time.Time) (*move, error) {
		if changed = w.record.Paused != p.Paused; !changed {
			return nil, nil
		}
		m := w.move("paused: %v", p.Paused)
		m.Paused = p.Paused
		m.activate(now)
		return m, nil
	})
	if err != nil {
		return err
	}
	if note := (control.Note{Action: "activate", Reason: "the spouts may read", By: p.By}); changed {
		if p.Paused {
			note.Action, note.Reason = "deactivate", "the spouts stop reading"
		}
		if err := r.journal(ctx, note); err != nil {
			return err
		}
	}
	return r.awaitObeyed(ctx)
}

// awaitObeyed waits until every task follows the present record, or will from its start.
func (r *reign) awaitObeyed(ctx context.Context) error {
	revision := 0
	return r.await(ctx, func(w *world) bool {
		if revision == 0 {
			revision = w.record.Revision
		}
		return w.record.Phase == record.Stopping || w.record.Phase.Ended() ||
			len(w.lagging(w.plan().IDs(), func(r wire.Report) bool { return r.Revision >= revision })) == 0
	})
}

// Update changes the topology's size or configuration, and returns when the change has taken effect.
func (m *Master) Update(ctx context.Context, u control.UpdateRequest) (reply control.Updated, err error) {
	r, err := m.inOffice()
	if err != nil {
		return reply, err
	}
	resizes, began := len(u.Parallelism) > 0 || u.Containers > 0, false
	err = r.whenFree(ctx, func(w *world, now time.Time) (*move, error) {
		mv, err := w.update(now, u, &reply)
		began = mv != nil
		return mv, err
	})
	reply.Managed = resizes && u.Pin == 0 && r.pilot.manages()
	if err != nil || u.DryRun {
		return reply, err
	}
	var outcome record.Outcome
	if !resizes {
		err = r.awaitObeyed(ctx)
	} else if err = r.pilot.pin(u); err == nil {
		// The change goes on if the caller gives up, so it is seen through to the journal.
		err = r.await(r.ctx, func(w *world) bool {
			outcome, _ = w.record.Outcome(u.ID)
			return w.record.Change == nil || w.record.Change.ID != u.ID
		})
	}
	if err == nil && began {
		err = r.pilot.noteUpdate(u, outcome.Error)
	}
	if err == nil && resizes && outcome.Error == "" {
		err = r.awaitRunning(ctx) // a fault during the switch leaves the new plan to a restore
	}
	if r.ctx.Err() != nil {
		return reply, control.ErrNoMaster
	} else if outcome.Error != "" {
		return reply, fmt.Errorf("%s; the topology stays at its old size", outcome.Error)
	}
	return reply, err
}

func (r *reign) awaitRunning(ctx context.Context) error {
	var rec *record.Record
	err := r.await(ctx, func(w *world) bool {
		rec = w.record
		return rec.Phase == record.Running || rec.Phase.Ended()
	})
	if err == nil && rec.Phase == record.Failed {
		return fmt.Errorf("the topology has failed: %w", rec.Failure)
	}
	return err
}

// whenFree is apply for a move that may have to wait for a restore, or for another change, to end.
func (r *reign) whenFree(ctx context.Context, decide func(*world, time.Time) (*move, error)) error {
	for {
		err := r.apply(ctx, decide)
		if !errors.Is(err, errBusy) {
			return err
		}
		if waited := r.await(ctx, func(w *world) bool {
			return w.record.Phase.Ended() || w.record.Phase == record.Running && w.record.Change == nil
		}); waited != nil {
			return fmt.Errorf("%w: %w", err, waited)
		}
	}
}

// update gives the move that an update calls for, which is none if it has been made before.
func (w *world) update(now time.Time, u control.UpdateRequest, reply *control.Updated) (*move, error) {
	r := w.record
	reply.Before, reply.After = w.plan().Packing, w.plan().Packing
	if _, ended := r.Outcome(u.ID); ended || r.Change != nil && r.Change.ID == u.ID {
		return nil, nil
	}
	config := r.Config.With(u.Config)
	if err := w.logical().CheckConfig(config); err != nil {
		return nil, err
	}
	m := w.move("the configuration has changed: %s", strings.Join(slices.Sorted(maps.Keys(u.Config)), ", "))
	if len(u.Parallelism) > 0 || u.Containers > 0 {
		if r.Change != nil {
			return nil, errBusy
		}
		q := request{id: u.ID, Request: packing.Request{Parallelism: u.Parallelism, Containers: u.Containers}}
		var err error
		if reply.After, err = w.repack(q); err != nil || u.DryRun {
			return nil, err
		}
		if m, err = w.beginChange(now, q, reply.After); err != nil {
			return nil, err
		}
	}
	if u.DryRun {
		return nil, nil
	}
	m.Config = config
	return m, nil
}

// Savepoint takes a checkpoint, publishes its output, and copies it to a place of its own.
func (m *Master) Savepoint(ctx context.Context, _ struct{}) (saved control.Saved, err error) {
	err = m.Checkpoint(ctx, func(taken *checkpoint.Checkpoint) error {
		folder := path.Join(m.Topology.Savepoints(), launch.NewID())
		if err := taken.Published().Copy(ctx, m.Storage, folder); err != nil {
			return errors.Join(err, m.Storage.Delete(context.WithoutCancel(ctx), folder))
		}
		saved.Address = m.Storage.Address(folder)
		return nil
	})
	return saved, err
}

// Checkpoint takes one now, publishes its output, and keeps its files for as long as use takes.
func (m *Master) Checkpoint(ctx context.Context, use func(*checkpoint.Checkpoint) error) error {
	r, err := m.inOffice()
	if err != nil {
		return err
	}
	var (
		wanted uint64
		taken  *checkpoint.Checkpoint
	)
	r.update(func(w *world) {
		wanted = w.record.Marker.ID + 1
		w.wanted = wanted
	})
	err = r.await(ctx, func(w *world) bool {
		if w.record.Committed().ID >= wanted || w.finalized() {
			taken = w.checkpoint
			r.pinned[taken]++
		}
		return taken != nil || w.record.Phase.Ended()
	})
	if taken == nil {
		return errors.Join(err, errors.New("no checkpoint was taken"))
	}
	defer r.read(func(*world) {
		if r.pinned[taken]--; r.pinned[taken] == 0 {
			delete(r.pinned, taken)
		}
	})
	if err := r.publish(ctx, taken); err != nil {
		return err
	}
	return use(taken)
}

func (m *Master) query(ctx context.Context, q control.QueryRequest) ([]control.Series, error) {
	now := time.Now()
	var found []metricscache.Series
	if q.Range > 0 {
		var err error
		if found, err = m.cache.QueryRange(ctx, q.Query, now.Add(-q.Range), now, q.Step); err != nil {
			return nil, err
		}
	} else {
		samples, err := m.cache.Query(ctx, q.Query, now)
		if err != nil {
			return nil, err
		}
		for _, s := range samples {
			found = append(found, metricscache.Series{Name: s.Name, Labels: s.Labels, Points: []metricscache.Point{{Time: now, Value: s.Value}}})
		}
	}
	result := make([]control.Series, len(found))
	for i, s := range found {
		result[i].Labels = map[string]string{}
		if maps.Copy(result[i].Labels, s.Labels); s.Name != "" {
			result[i].Labels["__name__"] = s.Name
		}
		for _, p := range s.Points {
			result[i].Points = append(result[i].Points, control.Point{Time: p.Time, Value: strconv.FormatFloat(p.Value, 'g', -1, 64)})
		}
	}
	return result, nil
}
