package engine

import (
	"context"
	"log/slog"
	"time"
	"unsafe"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/egret-stream/egret/engine/internal/instance"
)

// A Context is one instance of a component, as its code sees it. It ends when the instance must stop, and code that
// then runs on for two seconds takes its container down. Other goroutines may use it as a [context.Context] and
// call [Context.Wake], and nothing else.
type Context struct {
	context.Context
	env       *instance.Env
	component *component
	emitting  *component       // component, except while the instance opens or closes
	emitters  []unsafe.Pointer // by stream, each an *emitter of its type
	locals    []any
	state     any // a keyed bolt's *state, or a *sinkOperator
}

// Component gives the component's name.
func (c *Context) Component() string { return c.component.Name() }

// Index gives the instance's number, from 0.
func (c *Context) Index() int { return c.env.Index }

// Parallelism gives the component's present number of instances. It changes as the topology runs.
func (c *Context) Parallelism() int { return c.env.Parallelism() }

// Config gives a key's present value, or "" if it is not set. `egret update --runtime-config` changes it live.
func (c *Context) Config(key string) string {
	value, _ := c.env.Config(key)
	return value
}

// Logger writes to the instance's log, which `egret logs` shows.
func (c *Context) Logger() *slog.Logger { return c.env.Logger }

// Metrics takes the instance's own metrics. They get its labels, appear on its container's /metrics and in
// `egret query`, and are unregistered when it stops. Register them in a [PerInstance] value.
func (c *Context) Metrics() prometheus.Registerer { return c.env.Metrics }

// Wake tells a spout that input has come since it returned [ErrIdle].
func (c *Context) Wake() { c.env.Wake() }

// Activated gives the time at which the topology was first allowed to read input, or the zero time before that.
// It is the same in every container and after every restore. ctx is any context that the engine has passed in.
func Activated(ctx context.Context) time.Time { return instance.Activated(ctx) }
