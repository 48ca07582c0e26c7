package container

import (
	"context"
	"encoding/gob"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// followMasters keeps up a session with the latest master that the state manager has named, until ctx ends.
// Losing the state manager, or seeing the master's node vanish, changes nothing: only a new master does.
func (c *container) followMasters(ctx context.Context) {
	var (
		following string
		sessions  sync.WaitGroup
		leave     = func() {}
	)
	defer sessions.Wait()
	for data := range c.State.Watch(ctx, c.Topology.MasterNode()) {
		location, err := record.Decode[record.Location](c.Topology.MasterNode(), data)
		if err != nil || string(data) == following {
			continue
		}
		leave()
		sessions.Wait()
		session, cancel := context.WithCancel(ctx)
		following, leave = string(data), cancel
		sessions.Go(func() {
			for failures := 0; session.Err() == nil; failures++ {
				if heard, err := c.converse(ctx, session, location.Addr); heard {
					failures = 0
					c.Logger.Info("lost the master", "error", err)
				}
				wire.Sleep(session, wire.Backoff(failures, 5*time.Millisecond, 500*time.Millisecond))
			}
		})
	}
	leave()
}

// converse holds one session with a master, and reports whether the master said anything. What it starts lives
// by ctx, which outlasts the session.
func (c *container) converse(ctx, session context.Context, addr string) (heard bool, err error) {
	conn, err := c.Dial.Dial(session, addr, c.greeting(0))
	if err != nil {
		return false, err
	}
	session, cancel := context.WithCancel(session)
	context.AfterFunc(session, func() { conn.Close() })
	var reporting sync.WaitGroup
	defer reporting.Wait()
	defer cancel()
	reporting.Go(func() {
		defer cancel()
		c.sendReports(session, gob.NewEncoder(conn))
	})

	in := gob.NewDecoder(conn)
	var plans []*plan.Physical
	for {
		var d wire.Directive
		_ = conn.SetReadDeadline(time.Now().Add(c.timeout)) // if it fails, so does Decode
		if err := in.Decode(&d); err != nil {
			return heard, err
		}
		heard, plans = true, append(plans, d.Plans...)
		current, next := findPlan(plans, d.Epoch), findPlan(plans, d.NextEpoch)
		plans = []*plan.Physical{current, next}
		c.direct(ctx, d, current, next)
	}
}

func findPlan(plans []*plan.Physical, epoch int) *plan.Physical {
	for _, p := range plans {
		if p != nil && p.Epoch == epoch {
			return p
		}
	}
	return nil
}

func (c *container) sendReports(ctx context.Context, out *gob.Encoder) {
	heartbeat := time.NewTicker(wire.HeartbeatInterval)
	defer heartbeat.Stop()
	c.changed.Raise()
	for err := out.Encode(c.hello()); err == nil; {
		var stats *wire.Stats
		select {
		case <-ctx.Done():
			return
		case <-c.changed:
		case <-heartbeat.C:
			stats = c.stats()
			if c.Metrics != nil {
				var err error
				if stats.Samples, err = c.Metrics.Samples(); err != nil {
					c.Logger.Debug("some metrics cannot be collected", "error", err)
				}
			}
		}
		r := c.report()
		r.Stats = stats
		err = out.Encode(r)
	}
}
