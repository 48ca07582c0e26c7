package engine

import (
	"context"
	"fmt"
	"testing"

	"github.com/egret-stream/egret/internal/record"
)

// A tail is a feed that starts at its present end, and notes its commits.
type tail struct {
	feed[int]
	committed notes[int]
}

func (t *tail) Start(context.Context, []string) (map[string]int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return map[string]int{"feed": len(t.tuples)}, nil
}

func (t *tail) Committed(_ context.Context, positions map[string]int) error {
	t.committed.add(positions["feed"])
	return nil
}

func TestASourcesStartOutlastsARestoreAndItIsToldOfCommits(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, input := New("tail"), new(tail)
		input.add(1, 2)
		out := collect(top, "out", AddSpout(top, "read", input))
		r := launchIn(t, top, 1)
		r.running()
		input.add(3)
		r.crash("c1") // before any checkpoint
		r.checkpoint()
		input.add(4)
		input.end()
		r.finish(1)
		wantInOrder(t, "the output", out.output(), 3, 4)
		wantInOrder(t, "the commits", input.committed.take(), 3, 4)
	})
}

func TestALostPositionStopsTheTopologyUnderAnyPolicy(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top := New("lost")
		addDeadLetters(top)
		AddSpout(top, "read", script[int](func(*Context, int) (int, error) {
			return 0, fmt.Errorf("offset 7: %w", ErrPositionLost)
		}), OnError(ErrorPolicy{Retries: 100, DeadLetter: true}))
		rec := launchIn(t, top, 1).await(func(rec *record.Record) bool { return rec.Phase == record.Failed })
		wantMention(t, rec.Failure, "offset 7: the position is lost")
	})
}
