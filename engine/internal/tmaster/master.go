// Package tmaster is the topology master. It admits containers, sends the markers of checkpoints and switches,
// restores after failures, keeps the scheduler's job in line with the plan, and hosts the metrics cache and the
// health manager.
//
// All of its decisions are made by a pure state machine, the world, and take effect only by being written to the
// topology's record. A master is therefore free to die at any point: its successor reads the record and goes on.
package tmaster

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/metrics"
	"github.com/egret-stream/egret/internal/metricscache"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/secret"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
	"github.com/egret-stream/egret/scheduler"
)

// Config sets up a master.
type Config struct {
	Program    *instance.Program
	Stages     healthmgr.Stages // the topology's own
	Topology   record.Topology
	Submission string
	Name       string // of its container
	Node       string

	Listener  net.Listener // for containers
	HTTP      string       // where Metrics is served, if it is
	State     statemgr.Manager
	Storage   storage.Storage
	Scheduler scheduler.Scheduler
	Leave     <-chan struct{} // closed when the process is told to end; may be nil
	Logger    *slog.Logger
	Secrets   secret.Filter
	Metrics   *metrics.Manager // nil for a master without metrics, and so without an autopilot
}

// A Master is a process that stands for the office of master, and holds it for as long as it can.
type Master struct {
	Config
	cache *metricscache.Cache
	reign atomic.Pointer[reign] // the latest, which may have ended
}

// New makes a master that does nothing until Run.
func New(config Config) *Master {
	m := &Master{Config: config, cache: metricscache.New(control.Retention)}
	if m.Metrics != nil {
		m.Metrics.Registerer().MustRegister(collector{m})
	}
	return m
}

// errGone says that the submission no longer exists.
var errGone = errors.New("the topology has been killed")

// Run campaigns and reigns, again and again, until ctx ends or the topology no longer exists.
func (m *Master) Run(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer cancel()
	serving.Go(func() {
		wire.Serve(ctx, m.Listener, func(conn net.Conn) {
			if r := m.reign.Load(); r != nil && r.ctx.Err() == nil {
				r.converse(conn)
			}
		})
	})
	serving.Go(func() {
		select {
		case <-m.Leave:
			m.finishDrain(ctx)
			cancel()
		case <-ctx.Done():
		}
	})
	for failures := 0; ; failures++ {
		began := time.Now()
		err := m.serveTerm(ctx)
		if ctx.Err() != nil {
			return nil
		} else if errors.Is(err, errGone) {
			return err
		}
		m.Logger.Warn("out of office", "cause", err)
		if errors.Is(err, errSteppedDown) {
			wire.Sleep(ctx, 3*time.Second) // if the successor has not taken over by then, any master is better than none
		}
		if time.Since(began) > time.Minute {
			failures = 0
		}
		wire.Sleep(ctx, wire.Backoff(failures, 20*time.Millisecond, time.Second))
	}
}

func (m *Master) location() *record.Location {
	return &record.Location{Addr: m.Listener.Addr().String(), HTTP: m.HTTP, Node: m.Node, PID: os.Getpid()}
}

// serveTerm waits for the office, and holds it until something calls that into doubt.
func (m *Master) serveTerm(ctx context.Context) error {
	lease, err := m.State.Campaign(ctx, m.Topology.MasterNode(), record.Encode(m.location()))
	if errors.Is(err, statemgr.ErrNotFound) {
		return errGone
	} else if err != nil {
		return err
	}
	defer lease.Release()
	ctx, end := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer end(nil)
	watching.Go(func() {
		select {
		case <-lease.Lost():
			end(fmt.Errorf("the lease on %s has lapsed", m.Topology.MasterNode()))
		case <-ctx.Done():
		}
	})
	r, err := m.takeOffice(ctx, end)
	if err != nil {
		return err
	}
	r.run()
	return context.Cause(ctx)
}

// inOffice gives the present reign.
func (m *Master) inOffice() (*reign, error) {
	if r := m.reign.Load(); r != nil && r.ctx.Err() == nil {
		return r, nil
	}
	return nil, control.ErrNoMaster
}
