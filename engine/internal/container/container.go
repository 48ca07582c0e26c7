// Package container is a worker process: it follows whichever master is in office, runs its share of each attempt's
// tasks, and reports how they stand. It keeps working while there is no master.
package container

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/secret"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
)

// Config sets up a container.
type Config struct {
	Program    *instance.Program
	Topology   record.Topology
	Submission string
	ID         int
	Node       string

	Listener net.Listener // for other containers
	HTTP     string       // where Metrics is served, if it is
	Dial     wire.Dialer
	State    statemgr.Manager
	Storage  storage.Storage
	Logger   *slog.Logger
	Secrets  secret.Filter
	Control  *http.ServeMux   // for the calls that it answers; may be nil
	Metrics  *metrics.Manager // may be nil

	// Leave, if set, is closed when the process is told to end.
	Leave <-chan struct{}
	// Reserved, if set, is told the container's resources once the plan is known.
	Reserved func(plan.Resources)
}

var (
	errReplaced = errors.New("another process has taken this container's place")
	errStuck    = errors.New("an instance did not stop within 2 s of being told to; user code must return when its context ends")
)

type container struct {
	Config
	incarnation uint64
	started     time.Time
	changed     wire.Signal // the report may have
	exit        context.CancelCauseFunc
	attempt     atomic.Pointer[attempt] // nil between attempts
	leaving     atomic.Bool
	directed    atomic.Pointer[time.Time] // when a master last spoke
	usage       usage

	// Only direct writes these, and one session at a time calls it.
	mu       sync.Mutex
	revision int
	number   int // the attempt that it last heard of, and runs none before
	timeout  time.Duration
}

// Run works until ctx ends, when it returns nil, or until the process must exit.
func Run(ctx context.Context, config Config) error {
	ctx, exit := context.WithCancelCause(ctx)
	defer exit(nil)
	c := &container{
		Config: config, incarnation: rand.Uint64(), started: time.Now(), changed: wire.NewSignal(), exit: exit,
		timeout: config.Program.Logical.Config.Settings("").HeartbeatTimeout,
	}
	if c.Metrics != nil {
		c.Metrics.Registerer().MustRegister(collector{c})
	}
	if c.Control != nil {
		control.GetStack.Handle(c.Control, c.stack)
		control.GetProfile.Handle(c.Control, c.profile)
	}
	var serving sync.WaitGroup
	serving.Go(func() { wire.Serve(ctx, c.Listener, c.servePeer) })
	c.directed.Store(&c.started)
	serving.Go(func() { c.leaveWhenTold(ctx) })
	c.followMasters(ctx)
	err := c.stopAttempt()
	serving.Wait()
	if cause := context.Cause(ctx); errors.Is(cause, errReplaced) || errors.Is(cause, errStuck) {
		return cause
	}
	return err
}

func (c *container) greeting(attempt int) wire.Greeting {
	return wire.Greeting{Submission: wire.Digest(c.Submission), From: int32(c.ID), Attempt: int32(attempt)}
}

func (c *container) hello() wire.Hello {
	c.mu.Lock()
	defer c.mu.Unlock()
	return wire.Hello{
		Member:      record.Member{Incarnation: c.incarnation, Addr: c.Listener.Addr().String(), HTTP: c.HTTP, Node: c.Node, PID: os.Getpid()},
		Fingerprint: c.Program.Logical.Fingerprint(),
		Admitted:    c.number > 0,
	}
}

func (c *container) servePeer(conn net.Conn) {
	var a *attempt
	g, err := wire.Accept(conn, func(g wire.Greeting) bool {
		a = c.attempt.Load()
		return a != nil && g.Submission == wire.Digest(c.Submission) && int(g.To) == c.ID && int(g.Attempt) == a.number
	})
	if err == nil {
		a.streams.Serve(conn, int(g.From))
	}
}

// direct brings the container into line with a directive, whose plans have been looked up.
func (c *container) direct(ctx context.Context, d wire.Directive, current, next *plan.Physical) {
	c.directed.Store(new(time.Now()))
	if d.Exit && c.leaving.Load() {
		c.exit(nil)
		return
	} else if d.Exit {
		c.exit(errReplaced)
		return
	}
	if d.Revision <= c.revision {
		return
	}
	if d.Attempt != c.number {
		if err := c.stopAttempt(); err != nil {
			c.exit(err)
			return
		}
	}
	if a := c.attempt.Load(); a != nil {
		a.direct(d, next)
	} else if d.Run {
		c.Logger.Info("starting", "attempt", d.Attempt, "epoch", d.Epoch, "checkpoint", d.Committed.ID)
		c.attempt.Store(startAttempt(ctx, c, d, current, next))
	}
	c.mu.Lock()
	c.revision, c.number, c.timeout = d.Revision, d.Attempt, d.Config.Settings("").HeartbeatTimeout
	c.mu.Unlock()
	c.changed.Raise()
}

func (c *container) stopAttempt() error {
	if a := c.attempt.Swap(nil); a != nil {
		return a.stop()
	}
	return nil
}

func (c *container) report() wire.Report {
	c.mu.Lock()
	r := wire.Report{Revision: c.revision, Attempt: c.number, Leaving: c.leaving.Load()}
	c.mu.Unlock()
	if a := c.attempt.Load(); a != nil && a.number == r.Attempt {
		a.report(&r)
	}
	return r
}
