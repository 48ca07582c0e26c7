package engine

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/egret-stream/egret/engine/internal/backstage"
	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/process"
	"github.com/egret-stream/egret/internal/plan"
)

// A Component is a spout or a bolt.
type Component interface {
	// Name identifies the component in its stored state, in metrics and in a policy.
	Name() string
	base() *component
}

type component struct {
	topology   *Topology
	plan       plan.Component
	definition instance.Definition
	keyGroups  int
	wallClock  bool // it ignores event time

	external *process.Component // the program that it is written in, unless that is this one
	unknown  bool               // that program could not say what it is
	wrap     backstage.Wrap     // nil unless a package on top of this one drives it

	streams  []stream
	handlers []handler // by input
	locals   []func(*Context) (any, error)
	letters  *Stream[DeadLetter]
	tick     func(*Context) error
	flush    func(*Context) error
}

func (c *component) Name() string     { return c.plan.Name }
func (c *component) base() *component { return c }

// An Option adjusts a component as it is added.
type Option func(*component)

// Parallelism sets how many instances a component starts with, which is 1 by default. The autopilot takes it from there.
func Parallelism(n int) Option { return func(c *component) { c.plan.Parallelism = n } }

// Resources declares what one instance needs, by default 0.1 cores and 32 MiB. Packing goes by that until the use
// has been measured.
func Resources(cores float64, bytes int64) Option {
	return func(c *component) { c.plan.Resources = plan.Resources{CPU: cores, Memory: bytes} }
}

// KeyGroups sets how many parts a bolt's keys are divided into, which is 1,024 by default. It bounds the bolt's
// parallelism, and cannot change once there is state.
func KeyGroups(n int) Option {
	return func(c *component) {
		if n < 1 {
			c.topology.failf("%s cannot have %d key groups; choose from 1 to %d", c.Name(), n, plan.MaxKeyGroups)
			return
		}
		c.keyGroups = n
	}
}

// An ErrorPolicy says what follows when a component returns an error for a tuple, or panics. Under the zero policy
// the topology restores its last checkpoint. Under any other, a call that fails leaves no trace: what it emitted is
// dropped, and keyed state is put back.
type ErrorPolicy struct {
	Retries int
	// Backoff is the wait before the first retry, by default 100 ms. It doubles, up to 30 s.
	Backoff time.Duration
	// DeadLetter sends a tuple that has used up its retries to [Topology.DeadLetters], in place of a restore,
	// whatever its error. Without it, only errors from [Reject] and [BadRecord] go there.
	DeadLetter bool
}

// OnError sets a component's error policy.
func OnError(p ErrorPolicy) Option {
	return func(c *component) {
		if p.Retries < 0 || p.Backoff < 0 {
			c.topology.failf("%s has an error policy with negative retries or back-off; use 0 or more", c.Name())
		}
		if c.definition.OnError = (instance.ErrorPolicy{Retries: p.Retries, DeadLetter: p.DeadLetter}); p.Retries > 0 {
			c.definition.OnError.Backoff = cmp.Or(p.Backoff, 100*time.Millisecond)
		}
	}
}

// add adds a component whose instances' operators come from open.
func (t *Topology) add(name string, kind plan.Kind, options []Option, open func(operator) (instance.Operator, error)) *component {
	c := &component{topology: t, keyGroups: plan.DefaultKeyGroups, plan: plan.Component{
		Name: name, Kind: kind, Parallelism: 1, Resources: plan.Resources{CPU: 0.1, Memory: 32 << 20},
	}}
	for _, option := range options {
		option(c)
	}
	c.definition.Open = func(env *instance.Env) (instance.Operator, error) {
		base := operator{&Context{Context: env.Context, env: env, component: c}}
		if program := c.process(env); program != nil {
			return c.openProcess(base.c, *program)
		}
		var op instance.Operator
		err := instance.Guard(func() (err error) {
			for _, local := range c.locals {
				value, err := local(base.c)
				if err != nil {
					return err
				}
				base.c.locals = append(base.c.locals, value)
			}
			if op, err = open(base); err == nil && c.wrap != nil {
				op, err = c.wrap(base.c, env, op)
			}
			return err
		})
		if err != nil {
			return nil, errors.Join(err, base.Close())
		}
		base.c.openEmitters()
		return op, nil
	}
	t.components = append(t.components, c)
	return c
}

func (c *Context) openEmitters() {
	for _, s := range c.component.streams {
		c.emitters = append(c.emitters, s.newEmitter(c))
	}
	c.emitting = c.component
}

func (c *component) describe() plan.Component {
	p := c.plan
	p.Migrations = c.topology.migrations[p.Name]
	if slices.ContainsFunc(p.Inputs, func(in plan.Input) bool { return in.Grouping == plan.Fields }) {
		p.KeyGroups = c.keyGroups
	} else if !p.IsSpout() {
		p.State = "" // a keyed bolt that handles nothing by key
	}
	return p
}

// operator is what the operators of all kinds of component share.
type operator struct{ c *Context }

func (o operator) Tick() error { return o.c.component.tick(o.c) }

func (o operator) Flush() error {
	if flush := o.c.component.flush; flush != nil {
		return flush(o.c)
	}
	return nil
}

func (o operator) Close() error {
	o.c.emitting = nil
	var errs []error
	for _, value := range slices.Backward(o.c.locals) {
		if closer, ok := value.(io.Closer); ok {
			errs = append(errs, instance.Guard(closer.Close))
		}
	}
	return errors.Join(errs...)
}

// An InstanceValue is a value of which each instance of a component has its own.
type InstanceValue[V any] struct {
	owner *component
	index int
}

// PerInstance gives each instance of a component a value of its own, such as a connection. open is called when the
// instance starts, which it does anew after a restore or a move, and must not emit. If the value is an [io.Closer],
// it is closed when the instance stops.
func PerInstance[V any](owner Component, open func(*Context) (V, error)) *InstanceValue[V] {
	c := owner.base()
	c.locals = append(c.locals, func(ctx *Context) (any, error) { return open(ctx) })
	return &InstanceValue[V]{c, len(c.locals) - 1}
}

// Get gives the calling instance's value.
func (l *InstanceValue[V]) Get(c *Context) V {
	if c.component != l.owner {
		instance.Refuse("%s uses a per-instance value of %s; give it one of its own", c.component.Name(), l.owner.Name())
	}
	value, _ := c.locals[l.index].(V) // a nil interface is the zero V
	return value
}
