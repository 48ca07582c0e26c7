package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/scheduler"
)

// The keys of control.Status.Away that a client can find out for itself.
const (
	AwayMaster    = "master"
	AwayState     = "state manager"
	AwayScheduler = "scheduler"
	AwayStorage   = "storage"
	AwaySink      = "sink"
)

// Status says how a topology stands, as long as its master or the state manager answers.
func (c *Client) Status(ctx context.Context, name string) (control.Status, error) {
	r, err := c.Record(ctx, name)
	if errors.Is(err, statemgr.ErrUnreachable) {
		_, status, masterErr := c.findLastMaster(ctx, name)
		if masterErr != nil {
			return status, fmt.Errorf("nothing can say how %s stands: %w; and %v", name, err, masterErr)
		}
		markAway(&status, AwayState, err)
		return status, nil
	} else if err != nil {
		return control.Status{}, err
	}
	if r.Phase.Ended() {
		return c.storedStatus(ctx, name, r), nil
	}
	_, status, masterErr := c.findMaster(ctx, name, r)
	if masterErr == nil {
		return status, nil
	} else if errors.Is(masterErr, scheduler.ErrDenied) {
		return status, masterErr
	}

	// The master may have left because the topology has just ended.
	if now, err := c.Record(ctx, name); err == nil {
		r = now
	} else if !errors.Is(err, statemgr.ErrUnreachable) {
		return control.Status{}, err
	}
	status = c.storedStatus(ctx, name, r)
	if r.Phase.Ended() {
		return status, nil
	}
	status.Waiting = "a master"
	if _, err := c.inspect(ctx, name); errors.Is(err, scheduler.ErrUnreachable) {
		markAway(&status, AwayScheduler, err)
	} else if errors.Is(err, scheduler.ErrNotFound) {
		status.Containers, masterErr = []control.Container{}, c.jobGone(name)
	}
	if !justSubmitted(r) {
		markAway(&status, AwayMaster, masterErr)
	}
	return status, nil
}

// storedStatus makes do with the record alone if storage does not give the rest.
func (c *Client) storedStatus(ctx context.Context, name string, r *record.Record) control.Status {
	var physical *plan.Physical
	spec, err := record.Read[record.Spec](ctx, c.Storage, c.Topology(name).Folder(r.Submission).Spec())
	if err == nil {
		physical, err = record.Read[plan.Physical](ctx, c.Storage, r.Plan)
	}
	if err == nil {
		return control.StatusOf(r, spec, physical, time.Now())
	}
	if spec == nil {
		spec = &record.Spec{Logical: &plan.Logical{Name: name}, Submitted: r.Since}
	}
	status := control.StatusOf(r, spec, new(plan.Physical), time.Now())
	markAway(&status, AwayStorage, err)
	return status
}

func markAway(status *control.Status, part string, err error) {
	if status.Away == nil {
		status.Away = map[string]string{}
	}
	status.Away[part] = err.Error()
}

// List gives each topology's status, by name. If only some cannot be had, it gives the others along with the error.
func (c *Client) List(ctx context.Context) ([]control.Status, error) {
	names, err := c.Names(ctx)
	if err != nil {
		return nil, err
	}
	statuses, errs := make([]control.Status, len(names)), make([]error, len(names))
	var group errgroup.Group
	group.SetLimit(32)
	for i, name := range names {
		group.Go(func() error {
			if status, err := c.Status(ctx, name); err == nil {
				statuses[i] = status
			} else if !errors.Is(err, ErrNotFound) { // it was killed meanwhile
				errs[i] = err
			}
			return nil
		})
	}
	_ = group.Wait() // errs has them all
	return slices.DeleteFunc(statuses, func(s control.Status) bool { return s.Name == "" }), errors.Join(errs...)
}

// Query evaluates PromQL over the master's cache of the topology's metrics.
func (c *Client) Query(ctx context.Context, name string, request control.QueryRequest) ([]control.Series, error) {
	series, err := ask(ctx, c, name, control.Query, request, "the master to evaluate the query")
	if errors.Is(err, statemgr.ErrUnreachable) {
		if m, _, findErr := c.findLastMaster(ctx, name); findErr == nil {
			return callAt(ctx, c, name, m.submission, m.Addr, control.Query, request)
		}
	}
	return series, err
}
