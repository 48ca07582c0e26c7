package tmaster

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/metricsmgr"
)

// A host is the topology as the health manager sees it, and acts on it.
type host struct {
	*reign
	version      statemgr.Version // of the autopilot's node
	observer     observer
	observations atomic.Int64
	last         healthmgr.Change // what only this term knows of the last action
}

func changeID(action int) string { return "autopilot-" + strconv.Itoa(action) }

func (h *host) Observe(action int) (o *healthmgr.Observation) {
	h.observations.Add(1)
	h.update(func(w *world) {
		o = h.observer.observe(w, changeID(action), time.Now())
		switch outcome, ended := w.record.Outcome(changeID(action)); {
		case action == 0, w.record.Change != nil && w.record.Change.ID == changeID(action):
		case ended:
			o.Change = healthmgr.Change{Done: outcome.Error == "", Error: outcome.Error, NoRoom: outcome.NoRoom, Note: h.last.Note}
		case h.last.Error != "":
			o.Change = h.last
		default:
			o.Change.Error = "the master was replaced before it began"
		}
	})
	return o
}

func (h *host) Act(id int, a healthmgr.Action) {
	h.last = healthmgr.Change{}
	var err error
	if a.Restart != nil {
		err = h.restart(id, *a.Restart)
	} else {
		// It may have to wait for new splits to be assigned.
		ctx, cancel := context.WithTimeout(h.ctx, 5*time.Second)
		defer cancel()
		err = h.whenFree(ctx, func(w *world, now time.Time) (*move, error) {
			q := request{id: changeID(id)}
			q.Request, q.redeal = autopilot.Request(w.logical(), a, w.hosts())
			to, err := w.repack(q)
			if err != nil {
				return nil, err
			}
			return w.beginChange(now, q, to)
		})
	}
	if err != nil {
		h.last.Error, h.last.NoRoom = err.Error(), errors.Is(err, packing.ErrFull)
	}
}

// restart saves a hung instance's stack, and restores. If the instance ignores its context, its container exits.
func (h *host) restart(id int, name healthmgr.InstanceName) error {
	var stack string
	h.read(func(w *world) {
		if c := w.logical().Index(name.Component); c >= 0 && name.Index < len(w.plan().Components[c].Tasks) {
			_, last, _ := w.measures.span(w.plan().Components[c].Tasks[name.Index], w.record.Attempt, time.Now(), historyLength)
			stack = last.Stack
		}
	})
	if file := h.world.folder.Dump(id, plan.Instance(name)); stack != "" && h.Storage.Put(h.ctx, file, []byte(stack)) == nil {
		h.last.Note = "its stack is in " + h.Storage.Address(file)
	}
	return h.apply(h.ctx, func(w *world, now time.Time) (*move, error) {
		if w.record.Phase != record.Running {
			return nil, errBusy
		}
		m := w.restore(now, &record.Failure{
			Time: now, Component: name.Component, Instance: name.String(), Message: "it was stuck, so the autopilot restarted it", Stack: stack,
		})
		m.Change = &record.Change{ID: changeID(id)}
		m.endChange(now, record.Outcome{})
		return m, nil
	})
}

func (h *host) Save(memory autopilot.Memory) (err error) {
	data := record.Encode(&memory)
	for len(data) > statemgr.MaxData && len(memory.Journal) > 1 {
		memory.Journal = memory.Journal[len(memory.Journal)/2:]
		data = record.Encode(&memory)
	}
	if h.version, err = h.State.Put(h.ctx, h.Topology.AutopilotNode(), data, h.version); err != nil {
		h.end(err)
		return fmt.Errorf("%w: %w", control.ErrNoMaster, err)
	}
	return nil
}

func (h *host) Query(ctx context.Context, query string, at time.Time) ([]metricsmgr.Sample, error) {
	return h.cache.Query(ctx, query, at)
}
