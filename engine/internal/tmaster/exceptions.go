package tmaster

import (
	"context"
	"slices"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

const maxExceptions = 256

// exceptions is what has gone wrong in this term, in the order of being last added to.
type exceptions []exception

type exception struct {
	control.Exception
	gist string
}

// add counts e with its like. If there is no room it forgets the oldest, but failures last.
func (list *exceptions) add(e control.Exception) {
	gist := wire.Gist(e.Message)
	i := slices.IndexFunc(*list, func(old exception) bool {
		return old.Kind == e.Kind && old.Instance == e.Instance && old.gist == gist && (e.Instance != "" || old.Container == e.Container)
	})
	if i >= 0 {
		e.Count, e.First = e.Count+(*list)[i].Count, (*list)[i].First
	} else if len(*list) == maxExceptions {
		i = max(0, slices.IndexFunc((*list)[:maxExceptions/2], func(old exception) bool { return old.Kind != control.Failure }))
	}
	if i >= 0 {
		*list = slices.Delete(*list, i, i+1)
	}
	*list = append(*list, exception{e, gist})
}

// noteFailure keeps the record's failure if next is about to replace it. Until then the master may learn more of it.
func (w *world) noteFailure(next *record.Failure) {
	if f := w.record.Failure; f != nil && (next == nil || !next.Time.Equal(f.Time)) {
		w.exceptions.add(w.exceptionOf(f))
	}
}

func (w *world) exceptionOf(f *record.Failure) control.Exception {
	e := control.ExceptionOf(f)
	for _, c := range w.plan().Containers {
		if slices.ContainsFunc(c.Instances, func(in plan.Instance) bool { return in.String() == f.Instance }) {
			e.Container = c.ID
		}
	}
	e.Node = w.record.Members[e.Container].Node
	return e
}

// noteErrors keeps the errors that a container's tasks have survived since its last stats.
func (w *world) noteErrors(container int, stats *wire.Stats) {
	var previous measurement
	if history := w.measures.history[container]; len(history) > 0 {
		previous = history[len(history)-1]
	}
	for _, t := range stats.Tasks {
		for _, m := range t.Mishaps {
			before, _ := previous.task(t.ID)
			for _, known := range before.Mishaps {
				if known.Kind == m.Kind && known.Gist == m.Gist && known.First.Equal(m.First) {
					m.Count -= known.Count
				}
			}
			if in := (plan.Instance{Component: w.logical().Components[t.Component].Name, Index: t.Index}); m.Count > 0 {
				w.exceptions.add(control.Exception{
					Kind: m.Kind, Component: in.Component, Instance: in.String(), Container: container, Node: w.record.Members[container].Node,
					Message: m.Message, Stack: m.Stack, Count: m.Count, First: m.First, Last: m.Last,
				})
			}
		}
	}
}

func (m *Master) exceptions(context.Context, struct{}) ([]control.Exception, error) {
	r := m.reign.Load()
	if r == nil {
		return nil, control.ErrNoMaster
	}
	var list exceptions
	r.read(func(w *world) {
		if list = slices.Clone(w.exceptions); w.record.Failure != nil {
			list.add(w.exceptionOf(w.record.Failure))
		}
	})
	all := make([]control.Exception, len(list))
	for i, e := range list {
		all[i] = e.Exception
	}
	slices.SortStableFunc(all, func(a, b control.Exception) int { return b.Last.Compare(a.Last) })
	return all, nil
}
