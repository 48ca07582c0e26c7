package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/engine/internal/process"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
)

// Main ends a topology's program. What it does depends on who runs the program: for `egret submit` it describes the
// topology, and on a cluster it is the master or a container. Run by hand, it is [Run], and returns when the
// topology has finished or is interrupted. On any error it prints the error and exits with status 1.
func Main(t *Topology) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	describeTo, job := os.Getenv(launch.EnvDescribe), os.Getenv(launch.EnvJob)
	isolated := os.Getenv(process.EnvProcess) != ""
	switch t.self = thisProgram(); {
	case isolated:
		err = t.serveIsolated()
	case describeTo != "":
		err = t.describe(describeTo)
	case job != "":
		err = t.serve(ctx, job)
	default:
		if err = Run(ctx, t); errors.Is(err, context.Canceled) {
			err = nil
		}
	}
	if stop(); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", t.name, err)
		os.Exit(1)
	}
	if describeTo != "" || job != "" || isolated {
		os.Exit(0) // what follows Main is for a topology that has finished, which this is not
	}
}

// serveIsolated is the life of an isolated instance, which ends when its container says so, and not at a signal.
func (t *Topology) serveIsolated() error {
	program, err := t.build()
	if err != nil {
		return err
	}
	return process.Serve(context.Background(), program)
}

func (t *Topology) describe(to string) error {
	d := launch.Description{Version: launch.Version()}
	d.Detectors, d.Diagnoses, d.Resolvers = autopilot.Names(t.stages)
	if program, err := t.build(); err != nil {
		d.Error = err.Error()
	} else {
		d.Logical = program.Logical
	}
	return os.WriteFile(to, record.Encode(&d), 0o600)
}

// Run runs a topology in this process, at the size that it was given and with its checkpoints in memory, until it
// has finished or ctx ends. It gives up, and returns the cause, when it has had to restore three times with no
// checkpoint between them.
func Run(ctx context.Context, t *Topology) error {
	const patience = 3
	program, err := t.build()
	if err != nil {
		return err
	}
	cluster, err := embedded.Start(ctx, program, embedded.Options{Logger: slog.Default()})
	if err != nil {
		return err
	}
	defer cluster.Close()
	r, err := cluster.Await(ctx, func(r *record.Record) bool { return r.Phase.Ended() || r.Streak >= patience })
	if err == nil && r.Phase.Ended() {
		if r.Phase == record.Finished {
			return nil
		}
		return r.Failure
	} else if err == nil {
		err = r.Failure
	}
	// Leave the sinks in order, with all that the last checkpoint covers and nothing else.
	if master := cluster.Master(); master != nil {
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_, _ = master.Stop(stopping, control.StopRequest{}) // the first error is the one to tell
	}
	return err
}
