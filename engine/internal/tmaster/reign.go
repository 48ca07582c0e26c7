package tmaster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/secret"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
)

// What a master may find to be away. These are the keys of control.Status.Away.
const (
	awayState     = "state manager"
	awayScheduler = "scheduler"
	awayStorage   = "storage"
	awaySink      = "sink"
	awaySource    = "source"
)

const (
	tick      = 250 * time.Millisecond // bounds how late a time-out is noticed
	retryTime = 500 * time.Millisecond
)

// A reign is one term of office: the world, and the goroutines that connect it to everything else.
type reign struct {
	*Master
	ctx   context.Context // ends with the term
	end   context.CancelCauseFunc
	pilot *pilot // nil without metrics

	writer  chan struct{}    // holds a token while a move is being made
	version statemgr.Version // of the record; guarded by writer

	mu       sync.Mutex
	world    *world
	changed  chan struct{} // closed, and replaced, whenever the world changes
	moved    chan struct{} // the same, for the record alone
	sessions map[int]*session
	pinned   map[*checkpoint.Checkpoint]int // being copied, and so not to be deleted
}

// takeOffice loads the world and starts a new term, which makes any write of an earlier master's fail.
func (m *Master) takeOffice(ctx context.Context, end context.CancelCauseFunc) (*reign, error) {
	rec, version, err := record.Get[record.Record](ctx, m.State, m.Topology.Node())
	if errors.Is(err, statemgr.ErrNotFound) || err == nil && rec.Submission != m.Submission {
		return nil, errGone
	} else if err != nil {
		return nil, err
	}
	w := &world{
		self: m.Name, folder: m.Topology.Folder(m.Submission), record: rec, plans: map[string]*plan.Physical{},
		contacts: map[int]*contact{}, away: map[string]string{},
	}
	if err := w.load(ctx, m.Storage); err != nil {
		return nil, fmt.Errorf("reading the topology from storage: %w", err)
	}
	r := &reign{
		Master: m, ctx: ctx, end: end, writer: make(chan struct{}, 1), version: version, world: w,
		changed: make(chan struct{}), moved: make(chan struct{}),
		sessions: map[int]*session{}, pinned: map[*checkpoint.Checkpoint]int{},
	}
	err = r.apply(ctx, func(w *world, now time.Time) (*move, error) {
		mv := w.move("term %d begins", rec.Term+1)
		mv.Term++
		mv.Upgrading = mv.Upgrading && mv.Killed // whoever paused the spouts for it asks again, unless they have gone
		return mv, nil
	})
	if err == nil && m.Metrics != nil {
		r.pilot, err = newPilot(r)
	}
	if err != nil {
		return nil, err
	}
	m.reign.Store(r)
	return r, nil
}

// load reads what the record points to.
func (w *world) load(ctx context.Context, s storage.Storage) (err error) {
	if w.spec, err = record.Read[record.Spec](ctx, s, w.folder.Spec()); err != nil {
		return err
	}
	for _, name := range planNames(w.record) {
		if w.plans[name], err = record.Read[plan.Physical](ctx, s, name); err != nil {
			return err
		}
	}
	if last := w.record.Committed(); last.ID > 0 {
		w.checkpoint, err = checkpoint.Open(ctx, s, last.Folder)
		if _, damaged := errors.AsType[*checkpoint.DamagedError](err); damaged {
			w.fatal, err = instance.NewFailure(err, secret.Filter{}), nil
		}
	}
	return err
}

// run works until the term ends.
func (r *reign) run() {
	var workers sync.WaitGroup
	defer workers.Wait()
	for _, work := range []func(){r.reconcile, r.settle, r.discover, r.sweep, r.acknowledge, r.advertise, r.journalDrains, r.stepDown, r.observe} {
		workers.Go(work)
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for last := (time.Time{}); r.ctx.Err() == nil; {
		var changed <-chan struct{}
		err := r.apply(r.ctx, func(w *world, now time.Time) (*move, error) {
			if now.Sub(last) > 4*tick { // the master has only now begun to listen, or was held up
				w.awake = now
			}
			last, changed = now, r.changed
			return w.next(now), nil
		})
		if err != nil {
			changed = nil // storage is away, so try again no sooner than the next tick
		}
		select {
		case <-changed:
		case <-ticker.C:
		case <-r.ctx.Done():
		}
	}
}

// apply makes the move that decide gives, if it gives one.
//
// Any trouble in writing the record ends the term, since the write may or may not have happened. The next term,
// whoever's it is, begins by reading the record and writing it again, which settles that.
func (r *reign) apply(ctx context.Context, decide func(*world, time.Time) (*move, error)) (err error) {
	select {
	case r.writer <- struct{}{}:
		defer func() { <-r.writer }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	var m *move
	r.read(func(w *world) { m, err = decide(w, time.Now()) })
	if m == nil || err != nil {
		return err
	}
	committed, err := r.storeFiles(m)
	if err != nil && r.ctx.Err() == nil {
		return err
	}
	if r.ctx.Err() == nil {
		if r.version, err = r.State.Put(r.ctx, r.Topology.Node(), record.Encode(m.Record), r.version); err != nil {
			r.end(err)
		}
	}
	if r.ctx.Err() != nil {
		return fmt.Errorf("%w: %w", control.ErrNoMaster, context.Cause(r.ctx))
	}
	if m.event != "" {
		r.Logger.Info(m.event)
	}
	r.update(func(w *world) {
		w.made(m, committed, time.Now())
		close(r.moved)
		r.moved = make(chan struct{})
	})
	return nil
}

func (r *reign) storeFiles(m *move) (committed *checkpoint.Checkpoint, err error) {
	if len(m.plans) == 0 && m.manifest == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(r.ctx, 30*time.Second)
	defer cancel()
	for name, p := range m.plans {
		err = errors.Join(err, r.Storage.Put(ctx, name, record.Encode(p)))
	}
	if m.manifest != nil {
		folder := m.Committed().Folder
		committed, err = m.manifest.At(r.Storage, folder), errors.Join(err, m.manifest.Write(ctx, r.Storage, folder))
	}
	if r.note(awayStorage, err); err != nil {
		return nil, fmt.Errorf("storage is away: %w", err)
	}
	return committed, nil
}

// read looks at the world.
func (r *reign) read(f func(*world)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f(r.world)
}

// update changes what the world knows, and wakes all who wait for it.
func (r *reign) update(f func(*world)) {
	r.read(func(w *world) {
		f(w)
		close(r.changed)
		r.changed = make(chan struct{})
	})
}

// await returns once the world satisfies done, which is asked again after every change, and every so often.
func (r *reign) await(ctx context.Context, done func(*world) bool) error {
	ticker := time.NewTicker(4 * tick)
	defer ticker.Stop()
	for {
		var (
			ok      bool
			changed <-chan struct{}
		)
		if r.read(func(w *world) { ok, changed = done(w), r.changed }); ok {
			return nil
		}
		select {
		case <-changed:
		case <-ticker.C:
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.ctx.Done():
			return control.ErrNoMaster
		}
	}
}

// note records whether something that the master depends on has answered.
func (r *reign) note(what string, err error) {
	if r.ctx.Err() != nil {
		return
	}
	r.read(func(w *world) {
		_, was := w.away[what]
		if err == nil {
			if delete(w.away, what); was {
				r.Logger.Info(what + " answers again")
			}
		} else if w.away[what] = instance.NewFailure(err, r.Secrets).Message; !was {
			r.Logger.Warn(what+" does not answer", "error", err)
		}
	})
}
