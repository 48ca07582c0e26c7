package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// simulate runs a test in simulated time, which passes only while every goroutine waits.
func simulate(t *testing.T, test func(*testing.T)) {
	t.Parallel()
	synctest.Test(t, test)
}

// simulateEach is simulate for each of some named cases.
func simulateEach[C any](t *testing.T, cases map[string]C, test func(*testing.T, C)) {
	t.Parallel()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) { simulate(t, func(t *testing.T) { test(t, c) }) })
	}
}

// A rig is a running topology. Its methods end the test if they fail.
type rig struct {
	*embedded.Cluster
	t   *testing.T
	ctx context.Context
	log lockedBuffer

	metrics sync.Map // by container, if it has any
}

func launchIn(t *testing.T, top *Topology, containers int) *rig {
	t.Helper()
	return launchWith(t, top, embedded.Options{Containers: containers})
}

func launchWith(t *testing.T, top *Topology, options embedded.Options) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx}
	options.Logger = slog.New(slog.NewTextHandler(&r.log, nil))
	program, err := top.build()
	r.must(err)
	r.Cluster, err = embedded.Start(ctx, program, options)
	r.must(err)
	t.Cleanup(func() {
		r.Close()
		time.Sleep(time.Minute) // for handlers that are asleep
		if t.Failed() {
			t.Log(r.log.String())
		}
	})
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) await(done func(*record.Record) bool) *record.Record {
	r.t.Helper()
	rec, err := r.Await(r.ctx, func(rec *record.Record) bool { return done(rec) || rec.Phase.Ended() })
	if r.must(err); !done(rec) {
		r.t.Fatalf("the topology has %s too soon: %v", rec.Phase, rec.Failure)
	}
	return rec
}

func (r *rig) record() *record.Record { return r.await(anyMoment) }

func (r *rig) running() *record.Record {
	r.t.Helper()
	return r.await(func(rec *record.Record) bool { return rec.Phase == record.Running })
}

// checkpoint waits for the commit of a checkpoint that has yet to begin.
func (r *rig) checkpoint() *record.Record {
	r.t.Helper()
	last := r.record().Marker.ID
	return r.await(func(rec *record.Record) bool { return rec.Committed().ID > last })
}

// finish waits for the end, which must come after the given number of restores.
func (r *rig) finish(restores int) {
	r.t.Helper()
	if rec := r.await(func(rec *record.Record) bool { return rec.Phase == record.Finished }); rec.Restores != restores {
		r.t.Errorf("there were %d restores, the last for %v; want %d", rec.Restores, rec.Failure, restores)
	}
}

// failure waits for the first.
func (r *rig) failure() *record.Failure {
	r.t.Helper()
	return r.await(func(rec *record.Record) bool { return rec.Failure != nil }).Failure
}

// crash kills a container, and waits until the topology has given up its attempt.
func (r *rig) crash(container string) {
	r.t.Helper()
	attempt := r.record().Attempt
	r.must(r.Scheduler.Restart(r.ctx, "", container))
	r.await(func(rec *record.Record) bool { return rec.Attempt > attempt })
}

func (r *rig) update(u control.UpdateRequest) error {
	r.running()
	u.ID = launch.NewID()
	_, err := r.Master().Update(r.ctx, u)
	return err
}

func (r *rig) resize(component string, n int) {
	r.t.Helper()
	r.must(r.update(control.UpdateRequest{Parallelism: map[string]int{component: n}}))
}

func (r *rig) setPaused(paused bool) {
	r.t.Helper()
	body, err := json.Marshal(control.Pause{Paused: paused})
	r.must(err)
	mux, reply := http.NewServeMux(), httptest.NewRecorder()
	request := httptest.NewRequestWithContext(r.ctx, http.MethodPost, string(control.SetPaused), bytes.NewReader(body))
	r.Master().Handle(mux)
	if mux.ServeHTTP(reply, request); reply.Code != http.StatusOK {
		r.t.Fatal(reply.Body)
	}
}

func (r *rig) placement(component string) plan.Placement {
	r.t.Helper()
	p, err := r.Plan(r.ctx, r.record())
	r.must(err)
	return p.Components[slices.IndexFunc(p.Components, func(c plan.Placement) bool { return c.Name == component })]
}

// settle lets a topology that has little to do get it done, and is well short of the time between checkpoints.
func settle() { time.Sleep(200 * time.Millisecond) }

// A feed is a source of one split that a test fills as it goes.
type feed[T any] struct {
	mu     sync.Mutex
	tuples []T
	ended  bool
}

func (f *feed[T]) add(tuples ...T) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tuples = append(f.tuples, tuples...)
}

func (f *feed[T]) end() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.ended = true
}

func (f *feed[T]) Splits(context.Context) ([]string, bool, error) { return []string{"feed"}, true, nil }

func (f *feed[T]) Open(_ *Context, _ string, position *int) (Reader[T, int], error) {
	return script[T](func(_ *Context, n int) (tuple T, err error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if n < len(f.tuples) {
			return f.tuples[n], nil
		} else if f.ended {
			return tuple, io.EOF
		}
		return tuple, ErrIdle
	}).Open(nil, "", position)
}

// A script is a source of one split that says what its n-th record is, counting from 0.
type script[T any] func(c *Context, n int) (T, error)

func (s script[T]) Splits(context.Context) ([]string, bool, error) {
	return []string{"script"}, true, nil
}

func (s script[T]) Open(_ *Context, _ string, position *int) (Reader[T, int], error) {
	r := &scriptReader[T]{script: s}
	if position != nil {
		r.next = *position
	}
	return r, nil
}

type scriptReader[T any] struct {
	script script[T]
	next   int
}

func (r *scriptReader[T]) Next(c *Context) (T, error) {
	tuple, err := r.script(c, r.next)
	if err == nil || isBadRecord(err) {
		r.next++
	}
	return tuple, err
}

func isBadRecord(err error) bool {
	_, bad := errors.AsType[*instance.BadRecord](err)
	return bad
}

func (r *scriptReader[T]) Position() int { return r.next }
func (r *scriptReader[T]) Close() error  { return nil }

// notes is a list that instances add to while a test reads it.
type notes[T any] struct {
	mu   sync.Mutex
	list []T
}

func (n *notes[T]) add(v T) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.list = append(n.list, v)
}

// take empties the list.
func (n *notes[T]) take() (list []T) {
	n.mu.Lock()
	defer n.mu.Unlock()
	list, n.list = n.list, nil
	return list
}

// collect adds a sink for a stream.
func collect[T any](top *Topology, name string, s *Stream[T]) *memorySink[T] {
	sink := newMemorySink[T]()
	AddSink(top, name, s.Shuffle(), sink)
	return sink
}

// addCounter adds the bolt "count", which tells the sink "out" each key's count as it rises.
func addCounter[K comparable](top *Topology, keys *Stream[K], options ...Option) *memorySink[string] {
	count := AddKeyedBolt[K, int](top, "count", append([]Option{KeyGroups(16)}, options...)...)
	counts := AddStream[string](count, "counts")
	HandleKeyed(count, Fields(keys, itself), func(c *Context, n *int, key K) error {
		*n++
		counts.Emit(c, fmt.Sprint(key, "=", *n))
		return nil
	})
	return collect(top, "out", counts)
}

// countsOf gives what addCounter makes of some keys.
func countsOf[K comparable](keys ...[]K) (lines []string) {
	counts := map[K]int{}
	for _, key := range slices.Concat(keys...) {
		counts[key]++
		lines = append(lines, fmt.Sprint(key, "=", counts[key]))
	}
	return lines
}

func itself[T any](v T) T             { return v }
func ignore[T any](*Context, T) error { return nil }

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

func wantInOrder[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func wantInAnyOrder[T cmp.Ordered](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	wantInOrder(t, what, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))...)
}

func wantMention(t *testing.T, got any, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := fmt.Sprint(got); !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %.2000s", part, text)
		}
	}
}
