// Package embedded runs a whole topology in one process: the real master and containers, as goroutines, with their
// network, state manager and storage in memory.
package embedded

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/engine/internal/container"
	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/tmaster"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
	"github.com/egret-stream/egret/scheduler"
)

// Options set up a Cluster. All but Logger may be left out.
type Options struct {
	Logger     *slog.Logger
	Containers int // 1 by default
	Size       packing.Size
	Stages     healthmgr.Stages
	Restore    *checkpoint.Checkpoint
	Storage    storage.Storage
	Network    *Network
	// Intercept may replace what a process is given as it starts.
	Intercept func(*Process)
}

// A Process is one life of the master's container, or of a worker.
type Process struct {
	Name      string
	State     statemgr.Manager
	Storage   storage.Storage
	Scheduler scheduler.Scheduler
	Leave     chan struct{}    // closing it is SIGTERM; nil at first
	Metrics   *metrics.Manager // nil at first; a master that is given one runs the autopilot
}

// A Cluster runs one topology.
type Cluster struct {
	Options
	Topology  record.Topology
	Scheduler scheduler.Scheduler
	State     statemgr.Manager

	program    *instance.Program
	submission string
	tree       *statemgr.Memory
	master     atomic.Pointer[tmaster.Master]
}

// Start submits a topology to a cluster of its own, which must be closed.
func Start(ctx context.Context, program *instance.Program, options Options) (*Cluster, error) {
	options.Storage, options.Network = cmp.Or(options.Storage, storage.NewMemory()), cmp.Or(options.Network, new(Network))
	c := &Cluster{
		Options: options, Topology: record.Topology{Role: "default", Env: "default", Name: program.Logical.Name},
		program: program, submission: launch.NewID(), tree: statemgr.NewMemory(),
	}
	c.Scheduler, c.State = &goroutines{run: c.Run}, c.tree.Client()
	s := launch.Submission{
		Topology: c.Topology, ID: c.submission, Restore: c.Restore,
		Spec: record.Spec{Logical: program.Logical, Size: c.Size, Submitted: time.Now(), Version: launch.Version()},
	}
	var err error
	if s.Packing, err = packing.Pack(program.Logical, packing.Request{Size: c.Size, Containers: cmp.Or(c.Containers, 1)}); err == nil {
		err = s.Store(ctx, c.State, c.Storage)
	}
	if err == nil {
		err = c.Scheduler.Submit(ctx, scheduler.Job{Name: c.Topology.Job(), Containers: launch.Containers(s.Packing)})
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Run is one life of a container, which the scheduler calls. It lasts until ctx ends or the container gives up.
func (c *Cluster) Run(ctx context.Context, name string) {
	state := c.tree.Client()
	defer state.Close()
	p := Process{Name: name, State: state, Storage: c.Storage, Scheduler: c.Scheduler}
	if c.Intercept != nil {
		c.Intercept(&p)
	}
	id, listener := launch.ContainerID(name), c.Network.listen(name)
	logger := c.Logger.With("container", strconv.Itoa(id))
	var err error
	if id == 0 {
		master := tmaster.New(tmaster.Config{
			Program: c.program, Stages: c.Stages, Topology: c.Topology, Submission: c.submission, Name: name, Node: node, Leave: p.Leave,
			Listener: listener, State: p.State, Storage: p.Storage, Scheduler: p.Scheduler, Logger: logger, Metrics: p.Metrics,
		})
		if name == launch.Master {
			c.master.Store(master)
		}
		err = master.Run(ctx)
	} else {
		err = container.Run(ctx, container.Config{
			Program: c.program, Topology: c.Topology, Submission: c.submission, ID: id, Node: node, Leave: p.Leave,
			Listener: listener, State: p.State, Storage: p.Storage, Logger: logger, Metrics: p.Metrics,
			Dial: func(dialing context.Context, addr string) (net.Conn, error) {
				conn, err := c.Network.dial(dialing, listener.Addr().String(), addr)
				if err != nil {
					return nil, err
				}
				return mortalConn{conn, ctx}, nil
			},
		})
	}
	if err != nil {
		logger.Error("the container has ended", "error", err)
	}
}

// Master gives the latest process of the job's master, or nil.
func (c *Cluster) Master() *tmaster.Master { return c.master.Load() }

// Await gives the first record that satisfies done.
func (c *Cluster) Await(ctx context.Context, done func(*record.Record) bool) (*record.Record, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	for data := range c.State.Watch(watching, c.Topology.Node()) {
		r, err := record.Decode[record.Record](c.Topology.Node(), data)
		if err != nil || done(r) {
			return r, err
		}
	}
	return nil, ctx.Err()
}

// Plan reads the plan that a record names.
func (c *Cluster) Plan(ctx context.Context, r *record.Record) (*plan.Physical, error) {
	return record.Read[plan.Physical](ctx, c.Storage, r.Plan)
}

// Close stops all containers, and waits for them.
func (c *Cluster) Close() {
	_ = c.Scheduler.Kill(context.Background(), c.Topology.Job()) // it cannot fail
	c.State.Close()
}
