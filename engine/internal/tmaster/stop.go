package tmaster

import (
	"context"
	"errors"
	"time"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
)

// Stop ends the topology for good, with its sinks in order.
func (m *Master) Stop(ctx context.Context, request control.StopRequest) (struct{}, error) {
	return command(m, (*reign).stop)(ctx, request)
}

func (r *reign) stop(ctx context.Context, request control.StopRequest) error {
	if request.Drain {
		if err := r.quiesce(ctx); err != nil {
			return errors.Join(err, r.setUpgrading(r.ctx, false))
		}
	}
	err := r.apply(r.ctx, func(w *world, now time.Time) (*move, error) {
		if w.record.Killed || w.record.Phase.Ended() {
			return nil, nil
		}
		m := w.abandon(now, "the topology is being stopped")
		m.Killed, m.Upgrading = true, request.Upgrade
		return m, nil
	})
	if err != nil {
		return err
	}
	return r.await(ctx, func(w *world) bool { return w.record.Phase.Ended() })
}

// quiesce pauses the spouts and commits all that they have emitted, unless a restore comes between.
func (r *reign) quiesce(ctx context.Context) error {
	if err := errors.Join(r.setUpgrading(ctx, true), r.awaitObeyed(ctx)); err != nil {
		return err
	}
	var wanted uint64
	r.update(func(w *world) {
		wanted = w.record.Marker.ID + 1
		w.wanted = wanted
	})
	return r.await(ctx, func(w *world) bool {
		return w.record.Committed().ID >= wanted || w.finalized() || w.record.Phase != record.Running
	})
}

func (r *reign) setUpgrading(ctx context.Context, upgrading bool) error {
	return r.apply(ctx, func(w *world, _ time.Time) (*move, error) {
		if w.record.Upgrading == upgrading || w.record.Killed {
			return nil, nil
		}
		m := w.move("paused for an upgrade: %v", upgrading)
		m.Upgrading = upgrading
		return m, nil
	})
}

// stopped ends a killed topology whose sinks have been put in order.
func (w *world) stopped(now time.Time) *move {
	message := "it is being killed; if that has stopped half way, run egret kill again"
	if w.record.Upgrading {
		message = "it is being upgraded; if that has stopped half way, run egret upgrade again"
	}
	m := w.fail(now, &record.Failure{Time: now, Message: message})
	m.Settled = true
	return m
}
