package admin

import (
	"context"
	"errors"
	"fmt"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/metricscache"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/scheduler"
)

// The operations in this file only look, and never wait for a master to come: without one they give what is stored,
// or fail with control.ErrNoMaster.

// All lists the cluster's topologies in every role and environment.
func (c *Client) All(ctx context.Context) (all []record.Topology, err error) {
	roles, err := c.State.List(ctx, record.Topology{}.Node())
	if err != nil {
		return nil, err
	}
	for _, role := range roles {
		envs, err := c.State.List(ctx, record.Topology{Role: role}.Node())
		if err != nil {
			return nil, err
		}
		for _, env := range envs {
			names, err := c.In(role, env).Names(ctx)
			if err != nil {
				return nil, err
			}
			for _, name := range names {
				all = append(all, record.Topology{Role: role, Env: env, Name: name})
			}
		}
	}
	return all, nil
}

// In gives a client of another role and environment. It shares c's connections, and is not to be closed.
func (c *Client) In(role, env string) *Client {
	shared := *c.Cluster
	shared.Config.Role, shared.Config.Env = role, env
	return &Client{Cluster: &shared, Progress: c.Progress, User: c.User, keys: c.keys}
}

// Detail is Status down to each instance.
func (c *Client) Detail(ctx context.Context, name string) (control.Detail, error) {
	m, status, err := c.presentMaster(ctx, name)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if d, err := control.GetDetail.Do(ctx, m.target(), struct{}{}); err == nil {
			d.Status.Away = status.Away
			return d, nil
		}
	} else if !errors.Is(err, control.ErrNoMaster) && !errors.Is(err, scheduler.ErrUnreachable) {
		return control.Detail{}, err
	}
	if status, err = c.Status(ctx, name); err != nil {
		return control.Detail{}, err
	}
	return c.storedDetail(ctx, name, status), nil
}

// storedDetail makes do with the status, which names what is away, if the rest cannot be read.
func (c *Client) storedDetail(ctx context.Context, name string, status control.Status) control.Detail {
	d := control.EmptyDetail(status)
	r, err := c.Record(ctx, name)
	if err != nil {
		return d
	}
	d.Submission = r.Submission
	spec, err := record.Read[record.Spec](ctx, c.Storage, c.Topology(name).Folder(r.Submission).Spec())
	if err != nil {
		return d
	}
	physical, err := record.Read[plan.Physical](ctx, c.Storage, r.Plan)
	if err != nil {
		return d
	}
	return control.DetailOf(status, r, spec, physical)
}

// Exceptions lists what has gone wrong lately, newest first. Of a topology that has ended, that is the last failure
// alone. Of any other it is not known without the master.
func (c *Client) Exceptions(ctx context.Context, name string) ([]control.Exception, error) {
	all, err := look(ctx, c, name, control.GetExceptions, struct{}{})
	if _, ended := errors.AsType[*EndedError](err); !ended {
		return all, err
	}
	r, err := c.Record(ctx, name)
	if err != nil || r.Failure == nil {
		return nil, err
	}
	return []control.Exception{control.ExceptionOf(r.Failure)}, nil
}

// Evaluate has the master evaluate PromQL over its cache.
func (c *Client) Evaluate(ctx context.Context, name string, e metricscache.Evaluation) (control.Evaluated, error) {
	return look(ctx, c, name, control.Evaluate, e)
}

// Select reads series from the master's cache.
func (c *Client) Select(ctx context.Context, name string, s control.Selection) ([]control.Stored, error) {
	return look(ctx, c, name, control.Select, s)
}

// look makes a call once.
func look[Request, Reply any](
	ctx context.Context, c *Client, name string, call control.Call[Request, Reply], request Request,
) (reply Reply, err error) {
	m, _, err := c.presentMaster(ctx, name)
	if err != nil {
		return reply, err
	}
	return call.Do(ctx, m.target(), request)
}

// presentMaster finds a master that answers now, with or without the state manager.
func (c *Client) presentMaster(ctx context.Context, name string) (master, control.Status, error) {
	r, err := c.Record(ctx, name)
	switch {
	case errors.Is(err, statemgr.ErrUnreachable):
		m, status, masterErr := c.findLastMaster(ctx, name)
		if masterErr != nil {
			return m, status, fmt.Errorf("nothing can say how %s stands: %w; and %v", name, err, masterErr)
		}
		markAway(&status, AwayState, err)
		return m, status, nil
	case err != nil:
		return master{}, control.Status{}, err
	case r.Phase.Ended():
		return master{}, control.Status{}, fmt.Errorf("%w: %w", control.ErrNoMaster, checkAlive(name, r))
	}
	return c.findMaster(ctx, name, r)
}
