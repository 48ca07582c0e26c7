package process

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/plan"
)

// A Source asks a spout's program about its splits. That takes a process of its own, since the master has no
// instance, and an instance may be held up for as long as its receivers are. The process ends when it is not needed.
type Source struct {
	Component
	Config func() plan.Config // as the spout sees it at submission

	mu     sync.Mutex
	client *Client
	unused *time.Timer
	told   time.Time // the activation that the process knows of
}

// Splits is instance.Definition.Splits.
func (s *Source) Splits(ctx context.Context) (splits []string, complete bool, err error) {
	err = s.ask(ctx, Message{"op": "splits"}, func(m Message) { splits, complete = List[string](m, "splits"), Get[bool](m, "complete") })
	return splits, complete, err
}

// Backlog is instance.Definition.Backlog.
func (s *Source) Backlog(ctx context.Context, split string, stored []byte) (tuples int64, age time.Duration, err error) {
	position, err := Rows.loadPosition(stored)
	if err == nil {
		err = s.ask(ctx, Message{"op": "backlog", "split": split, "position": position}, func(m Message) {
			tuples, age = max(Get[int64](m, "tuples"), 0), max(Get[time.Duration](m, "age"), 0)
		})
	}
	return tuples, age, err
}

func (s *Source) ask(ctx context.Context, request Message, read func(Message)) error {
	const linger = 10 * time.Second
	answered := make(chan error, 1)
	var answer Message
	go func() { // it ends within the process's time-out, which may be later than ctx
		s.mu.Lock()
		defer s.mu.Unlock()
		err := s.prepare(instance.Activated(ctx))
		if err == nil {
			answer, err = s.client.Call(request, nil)
		}
		if answer == nil {
			s.close()
		}
		if s.unused == nil {
			s.unused = time.AfterFunc(linger, s.Close)
		}
		s.unused.Reset(linger)
		answered <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-answered:
		if err != nil {
			return err
		}
		return instance.Guard(func() error { read(answer); return nil })
	}
}

func (s *Source) prepare(activated time.Time) (err error) {
	if s.client != nil && s.told.Equal(activated) {
		return nil
	}
	config := s.Config()
	if s.client == nil {
		timeout := config.Settings("").ProcessTimeout
		if s.client, err = Start(context.Background(), s.Command(), s.Class, s.Parameters, timeout, slog.Default()); err != nil {
			return err
		}
	}
	s.told = activated
	_, err = s.client.Call(contextMessage(instance.Setting{Config: config, Activated: activated}), nil)
	return err
}

// Close ends the process, if there is one.
func (s *Source) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.close()
}

func (s *Source) close() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}
