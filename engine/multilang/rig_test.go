package multilang_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/engine/enginetest"
	"github.com/egret-stream/egret/engine/internal/backstage"
	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/engine/multilang"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/internal/record"
)

type parameters = map[string]any

func python(component string, p parameters) engine.Command {
	return engine.Command{Path: "python3", Args: []string{"-S", "shell.py", component}, Dir: "testdata", Parameters: p}
}

func fields(names ...string) []multilang.Output { return []multilang.Output{{Fields: names}} }

func newTopology(t *testing.T) *engine.Topology {
	t.Parallel()
	top := engine.New("test")
	top.SetCheckpointInterval(50 * time.Millisecond)
	return top
}

// through adds a source and a shell bolt that it feeds.
func through[T any](top *engine.Topology, command engine.Command, streams []multilang.Output, options ...engine.Option) (*enginetest.Source[T], *multilang.Shell) {
	source := enginetest.NewSource[T](1)
	shell := multilang.AddBolt(top, "shell", command, streams, options...)
	multilang.Feed(shell, engine.AddSpout(top, "source", source).Shuffle())
	return source, shell
}

func collect[T any](name string, s *engine.Stream[T]) *enginetest.Sink[T] {
	sink := enginetest.NewSink[T]()
	engine.AddSink(s.Topology(), name, s.Shuffle(), sink)
	return sink
}

// numbers gives the first value of each row, sorted.
func numbers(rows []engine.Row) []int {
	var ns []int
	for _, row := range rows {
		ns = append(ns, int(row.Values()[0].(int64)))
	}
	slices.Sort(ns)
	return ns
}

func upTo(n int) []int {
	ns := make([]int, n)
	for i := range ns {
		ns[i] = i + 1
	}
	return ns
}

// A rig is a topology that runs in real time, as shells do.
type rig struct {
	*embedded.Cluster
	t       *testing.T
	ctx     context.Context
	mu      sync.Mutex
	log     bytes.Buffer
	metrics *metrics.Manager
}

func run(t *testing.T, top *engine.Topology) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx, metrics: metrics.New(nil)}
	program, err := backstage.Build(top)
	r.must(err)
	var once sync.Once
	r.Cluster, err = embedded.Start(ctx, program, embedded.Options{
		Logger: slog.New(slog.NewTextHandler(r, nil)),
		Intercept: func(p *embedded.Process) {
			if p.Name != launch.Master {
				once.Do(func() { p.Metrics = r.metrics })
			}
		},
	})
	r.must(err)
	t.Cleanup(func() {
		if r.Close(); strings.Contains(r.logged(), "closing failed") {
			t.Error("an instance could not be closed")
		}
		if t.Failed() {
			t.Log(r.logged())
		}
	})
	return r
}

func (r *rig) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(p)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) await(done func(*record.Record) bool) *record.Record {
	r.t.Helper()
	rec, err := r.Await(r.ctx, done)
	r.must(err)
	return rec
}

// healthy waits for a record, and ends the test if the topology fails first.
func (r *rig) healthy(done func(*record.Record) bool) *record.Record {
	r.t.Helper()
	rec := r.await(func(rec *record.Record) bool { return rec.Failure != nil || done(rec) })
	if rec.Failure != nil {
		r.t.Fatal(rec.Failure)
	}
	return rec
}

func (r *rig) running() *record.Record {
	r.t.Helper()
	return r.healthy(func(rec *record.Record) bool { return rec.Phase == record.Running })
}

func (r *rig) finish() {
	r.t.Helper()
	r.healthy(func(rec *record.Record) bool { return rec.Phase == record.Finished })
}

func (r *rig) failure() *record.Failure {
	r.t.Helper()
	return r.await(func(rec *record.Record) bool { return rec.Failure != nil }).Failure
}

func (r *rig) until(what string, holds func() bool) {
	r.t.Helper()
	for ; !holds(); time.Sleep(5 * time.Millisecond) {
		if r.ctx.Err() != nil {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) untilLogged(text string, times int) {
	r.t.Helper()
	r.until(text, func() bool { return strings.Count(r.logged(), text) >= times })
}

func (r *rig) resize(component string, n int) {
	r.t.Helper()
	r.running()
	_, err := r.Master().Update(r.ctx, control.UpdateRequest{ID: launch.NewID(), Parallelism: map[string]int{component: n}})
	r.must(err)
}

func (r *rig) setPaused(paused bool) {
	r.t.Helper()
	body, err := json.Marshal(control.Pause{Paused: paused})
	r.must(err)
	mux, reply := http.NewServeMux(), httptest.NewRecorder()
	request := httptest.NewRequestWithContext(r.ctx, http.MethodPost, string(control.SetPaused), bytes.NewReader(body))
	request.Header.Set("Egret-Submission", r.running().Submission)
	r.Master().Handle(mux)
	if mux.ServeHTTP(reply, request); reply.Code != http.StatusOK {
		r.t.Fatal(reply.Body)
	}
}

// metric sums a series over a component's instances.
func (r *rig) metric(name, component string) (sum float64) {
	r.t.Helper()
	samples, err := r.metrics.Samples()
	r.must(err)
	for _, s := range samples {
		if s.Name == name && s.Labels["component"] == component {
			sum += s.Value
		}
	}
	return sum
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}
