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
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/metricsmgr"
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

// serve is the life of a container on a cluster, which may be the master's.
func (t *Topology) serve(ctx context.Context, encoded string) error {
	job, err := record.Decode[launch.Job](launch.EnvJob, []byte(encoded))
	if err != nil {
		return err
	}
	program, err := t.build()
	if err != nil {
		return err
	}
	c, err := job.Cluster.Open()
	if err != nil {
		return err
	}
	defer c.Close()
	peers, err := listen(scheduler.EnvPeerAddr)
	if err != nil {
		return err
	}
	web, err := listen(scheduler.EnvHTTPAddr)
	if err != nil {
		return errors.Join(err, peers.Close())
	}

	id, node := launch.ContainerID(os.Getenv(scheduler.EnvContainer)), os.Getenv(scheduler.EnvNode)
	logger := slog.New(slog.NewTextHandler(os.Stderr, nil))
	metrics := metricsmgr.New(map[string]string{"topology": job.Topology.Name, "container": strconv.Itoa(id), "node": node})
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics.Handler())
	if id == 0 {
		master := tmaster.New(tmaster.Config{
			Program: program, Stages: t.stages, Topology: job.Topology, Submission: job.Submission, Node: node,
			Listener: peers, HTTP: web.Addr().String(), State: c.State, Storage: c.Storage, Scheduler: c.Scheduler,
			Logger: logger, Metrics: metrics,
		})
		master.Handle(mux)
		defer serveHTTP(web, mux)()
		return master.Run(ctx)
	}
	defer serveHTTP(web, mux)()
	return container.Run(ctx, container.Config{
		Program: program, Topology: job.Topology, Submission: job.Submission, ID: id, Node: node,
		Listener: peers, HTTP: web.Addr().String(), State: c.State, Storage: c.Storage, Logger: logger, Metrics: metrics,
		Dial: func(ctx context.Context, addr string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		},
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
func serveHTTP(l net.Listener, handler http.Handler) (stop func()) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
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
