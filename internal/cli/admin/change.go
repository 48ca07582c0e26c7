package admin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/scheduler"
)

// AllContainers stands for every container of a topology, the master included, where one's id is expected.
const AllContainers = -1

// Activate lets the spouts read.
func (c *Client) Activate(ctx context.Context, name string) error {
	_, err := ask(ctx, c, name, control.SetPaused, control.Pause{By: c.User}, "the spouts to start")
	return err
}

// Deactivate stops the spouts. What they have emitted is still processed.
func (c *Client) Deactivate(ctx context.Context, name string) error {
	_, err := ask(ctx, c, name, control.SetPaused, control.Pause{Paused: true, By: c.User}, "the spouts to stop")
	return err
}

// Update changes a running topology's size or configuration. It fills in the request's ID and By.
func (c *Client) Update(ctx context.Context, name string, request control.UpdateRequest) (control.Updated, error) {
	request.ID, request.By = rand.Text(), c.User
	return ask(ctx, c, name, control.Update, request, "the change to take effect")
}

// Restart replaces the process of a container, of which 0 is the master, and waits until the topology runs again.
func (c *Client) Restart(ctx context.Context, name string, container int) error {
	before, err := c.Record(ctx, name)
	if err != nil {
		return err
	}
	if err := checkAlive(name, before); err != nil {
		return err
	}
	targets, err := c.restartTargets(ctx, name, container)
	if err != nil {
		return err
	}
	c.noteRestart(ctx, name, before, container)
	for _, target := range targets {
		doing := fmt.Sprintf("restarting container %d", launch.ContainerID(target))
		c.Progress.report(doing)
		switch err := c.Scheduler.Restart(ctx, c.Topology(name).Job(), target); {
		case ctx.Err() != nil:
			return gaveUp(ctx, name, doing)
		case err != nil && !errors.Is(err, scheduler.ErrNotFound): // it was freed meanwhile
			return err
		}
	}
	return c.await(ctx, name, func() (string, error) { return c.restarting(ctx, name, before, targets) })
}

// restartTargets gives the scheduler's names for a container's id.
func (c *Client) restartTargets(ctx context.Context, name string, container int) ([]string, error) {
	job, err := c.inspect(ctx, name)
	if errors.Is(err, scheduler.ErrNotFound) {
		return nil, c.jobGone(name)
	} else if err != nil {
		return nil, err
	}
	var (
		targets []string
		ids     []int
	)
	for _, candidate := range job.Containers {
		id := launch.ContainerID(candidate.Name)
		if ids = append(ids, id); container == AllContainers || container == id {
			targets = append(targets, candidate.Name)
		}
	}
	if len(targets) == 0 {
		slices.Sort(ids)
		var known []string
		for _, id := range slices.Compact(ids) {
			known = append(known, strconv.Itoa(id))
		}
		return nil, fmt.Errorf("%s has no container %d; it has %s", name, container, strings.Join(known, ", "))
	}
	return targets, nil
}

// noteRestart journals a restart if it can. A master that does not answer is a good reason for one.
func (c *Client) noteRestart(ctx context.Context, name string, r *record.Record, container int) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	note := control.Note{Action: healthmgr.Restart, Reason: "all containers were restarted", By: c.User}
	if container != AllContainers {
		note.Reason = fmt.Sprintf("container %d was restarted", container)
	}
	if m, _, err := c.findMaster(ctx, name, r); err == nil {
		_, _ = callAt(ctx, c, name, m.submission, m.Addr, control.Journal, note)
	}
}

// restarting says what a restart is still waiting for.
func (c *Client) restarting(ctx context.Context, name string, before *record.Record, targets []string) (string, error) {
	r, err := c.Record(ctx, name)
	switch {
	case errors.Is(err, statemgr.ErrUnreachable):
		return fmt.Sprintf("the state manager (%v)", err), nil
	case err != nil:
		return "", err
	case r.Phase == record.Finished:
		return "", nil
	case r.Phase == record.Failed:
		return "", checkAlive(name, r)
	case r.Phase != record.Running:
		return c.waitingFor(ctx, name, r, "the restore"), nil
	}
	for _, target := range targets {
		id := launch.ContainerID(target)
		if id == 0 && r.Term == before.Term {
			return "a new master", nil
		}
		if m, ok := r.Members[id]; ok && m.Incarnation == before.Members[id].Incarnation {
			return c.waitingFor(ctx, name, r, fmt.Sprintf("the new process of container %d", id)), nil
		}
	}
	if _, _, err := c.findMaster(ctx, name, r); err != nil {
		return "a master", nil
	}
	return "", nil
}
