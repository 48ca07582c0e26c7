package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"strconv"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/container"
	"github.com/egret-stream/egret/engine/internal/tmaster"
	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/secret"
	"github.com/egret-stream/egret/internal/trust"
	"github.com/egret-stream/egret/scheduler"
	"github.com/egret-stream/egret/scheduler/local"
)

// Two things must come before the program's main, which may read flags and relative paths. A master on `local` may
// have run the program again to replace a dead supervisor, and a container moves to the submitter's folder.
func init() {
	local.Supervise()
	if job, err := record.Decode[launch.Job](launch.EnvJob, []byte(os.Getenv(launch.EnvJob))); err == nil && job.Dir != "" {
		_ = os.Chdir(job.Dir) // a node may not have it
	}
}

// serve is the life of a container on a cluster, which may be the master's. When ctx ends, it first hands
// its work over.
func (t *Topology) serve(ctx context.Context, encoded string) error {
	job, err := record.Decode[launch.Job](launch.EnvJob, []byte(encoded))
	if err != nil {
		return err
	}
	secrets, err := job.TakeSecrets()
	if err != nil {
		return err
	}
	job.Cluster.Credentials = secrets.Credentials
	filter := secrets.Filter()
	logger := slog.New(slog.NewTextHandler(filter.Writer(os.Stderr), nil))
	slog.SetDefault(logger)
	if err := t.serveJob(ctx, job, secrets.Key, filter, logger); err != nil {
		return errors.New(filter.Hide(err.Error()))
	}
	return nil
}

func (t *Topology) serveJob(ctx context.Context, job *launch.Job, key trust.Key, secrets secret.Filter, logger *slog.Logger) error {
	program, err := t.build()
	if err != nil {
		return err
	}
	c, err := job.Cluster.Open()
	if err != nil {
		return err
	}
	defer c.Close()
	port, err := listen(scheduler.EnvPeerAddr)
	if err != nil {
		return err
	}
	gate := key.Guard(port)
	defer gate.Close()
	web, err := listen(scheduler.EnvHTTPAddr)
	if err != nil {
		return err
	}

	name, node := os.Getenv(scheduler.EnvContainer), os.Getenv(scheduler.EnvNode)
	id := launch.ContainerID(name)
	manager := metrics.New(map[string]string{"topology": job.Topology.Name, "container": strconv.Itoa(id), "node": node})
	defer t.exportMetrics(manager, job.Cluster.Metrics, logger)()
	open, calls := http.NewServeMux(), http.NewServeMux()
	open.Handle("GET /metrics", manager.Handler())
	defer serveHTTP(web, &http.Server{Handler: open, ReadHeaderTimeout: 10 * time.Second})()
	if id == 0 {
		master := tmaster.New(tmaster.Config{
			Program: program, Stages: t.stages, Topology: job.Topology, Submission: job.Submission, Name: name, Node: node, Leave: ctx.Done(),
			Listener: gate.Peers, HTTP: web.Addr().String(), State: c.State, Storage: c.Storage, Scheduler: c.Scheduler,
			Logger: logger, Secrets: secrets, Metrics: manager,
		})
		master.Handle(calls)
		defer serveHTTP(gate.Clients, control.NewServer(calls, secrets))()
		return master.Run(context.WithoutCancel(ctx))
	}
	defer serveHTTP(gate.Clients, control.NewServer(calls, secrets))()
	return container.Run(context.WithoutCancel(ctx), container.Config{
		Program: program, Topology: job.Topology, Submission: job.Submission, ID: id, Node: node, Leave: ctx.Done(),
		Listener: gate.Peers, Dial: key.Dialer().Dial, Control: calls, HTTP: web.Addr().String(),
		State: c.State, Storage: c.Storage, Logger: logger, Secrets: secrets, Metrics: manager,
		Reserved: func(r plan.Resources) { limitMemory(job.Cluster, r) },
	})
}

func listen(variable string) (net.Listener, error) {
	l, err := net.Listen("tcp", cmp.Or(os.Getenv(variable), "127.0.0.1:0"))
	if err != nil {
		return nil, fmt.Errorf("listening at %s: %w", variable, err)
	}
	return l, nil
}

// serveHTTP serves until the function that it returns is called.
func serveHTTP(l net.Listener, server *http.Server) (stop func()) {
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(l) }) // it ends by being closed
	return func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			server.Close()
		}
		serving.Wait()
	}
}

// limitMemory has the collector work harder before the scheduler would kill the container for its size. `local`
// reserves nothing, and a limit that the user has set stands.
func limitMemory(c cluster.Config, reserved plan.Resources) {
	if c.Scheduler != "local" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(reserved.Memory / 10 * 9)
	}
}
