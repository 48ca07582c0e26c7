// Package rules evaluates a policy's PromQL rules in the background, so that a slow or dead source never holds up the
// autopilot's loop.
package rules

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/metricsmgr"
)

// Querier answers PromQL, and returns soon after ctx ends.
type Querier interface {
	Query(ctx context.Context, query string, at time.Time) ([]metricsmgr.Sample, error)
}

type pace struct{ every, deadline time.Duration }

// A Watcher evaluates rules until it is stopped. It is safe for concurrent use.
type Watcher struct {
	pace    pace
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu     sync.Mutex // never held during a query
	states map[string]State
}

// Start evaluates each rule now and then every 3 s. Those without a source ask own. Rules carry on from previous, the
// States of an earlier Watcher, unless their expression or source has changed.
func Start(rules []policyfile.Rule, own Querier, previous map[string]State) *Watcher {
	return start(rules, own, previous, pace{every: 3 * time.Second, deadline: 10 * time.Second})
}

func start(rules []policyfile.Rule, own Querier, previous map[string]State, pace pace) *Watcher {
	ctx, cancel := context.WithCancel(context.Background())
	w := &Watcher{pace: pace, cancel: cancel, states: make(map[string]State, len(rules))}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, rule := range rules {
		a := newAlert(rule, previous[rule.Name], time.Now())
		w.states[rule.Name] = a.State
		w.workers.Go(func() { w.watch(ctx, a, own) })
	}
	return w
}

// States returns the state of every rule, by name, without waiting for any source.
func (w *Watcher) States() map[string]State {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.states)
}

// Stop abandons the queries under way and waits for them. States goes on giving what was known before.
func (w *Watcher) Stop() {
	w.cancel()
	w.workers.Wait()
}

func (w *Watcher) watch(ctx context.Context, a *alert, source Querier) {
	if a.rule.Source.URL != "" {
		remote := &prometheus{source: a.rule.Source}
		defer remote.disconnect()
		source = remote
	}
	ticker := time.NewTicker(w.pace.every)
	defer ticker.Stop()
	for {
		now := time.Now()
		samples, err := w.ask(ctx, source, a.rule.Expr, now)
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			a.fail(err, now)
		} else {
			a.observe(samples, now)
		}
		w.mu.Lock()
		w.states[a.rule.Name] = a.State
		w.mu.Unlock()

		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func (w *Watcher) ask(ctx context.Context, source Querier, query string, now time.Time) ([]metricsmgr.Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, w.pace.deadline)
	defer cancel()
	samples, err := source.Query(ctx, query, now)
	if err != nil && ctx.Err() != nil {
		return nil, fmt.Errorf("no answer within %v; check the source, or make the query cheaper", w.pace.deadline)
	}
	return samples, err
}
