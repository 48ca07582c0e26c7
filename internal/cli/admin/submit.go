package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/scheduler"
)

const (
	maxFalseStarts = 3 // restores, or exits of one container, after which a topology is not going to start
	undoTimeout    = 2 * time.Minute
)

// A SubmitRequest says what to run. Only Program is required.
type SubmitRequest struct {
	Program     Program
	Name        string // instead of the one that the program gives
	Config      plan.Config
	Parallelism map[string]int
	Containers  int
	Policy      *record.Policy
	Secrets     []string // names of environment variables
	Paused      bool
	Restore     string   // the URL or path of a savepoint or checkpoint
	DropState   []string // the components whose stored state is given up
	DryRun      bool     // check and pack, and change nothing
}

// Submitted is what Submit did, or would do.
type Submitted struct {
	Name    string
	Packing plan.Packing
	State   control.State // running, paused or finished; empty after a dry run
	// Overridden has a sentence for each of the policy's limits that the request's sizes go against.
	Overridden []string
	// Earlier is the address of the last checkpoint of a killed topology of this name, if the new one starts
	// without state although there is such a checkpoint.
	Earlier string
}

// Submit starts a topology and waits until it runs. If it fails, also because ctx ends, it leaves nothing behind.
func (c *Client) Submit(ctx context.Context, request SubmitRequest) (Submitted, error) {
	if request.Name != "" && !request.DryRun {
		if err := c.checkFree(ctx, request.Name); err != nil { // before a build that may be slow
			return Submitted{}, err
		}
	}
	s, description, err := c.assemble(ctx, request, nil)
	if err != nil {
		return Submitted{}, err
	}
	overridden, err := c.prepare(ctx, &s, request, description, plan.Packing{})
	if err != nil {
		return Submitted{}, err
	}
	name := s.Topology.Name
	result := Submitted{Name: name, Packing: s.Packing, Overridden: overridden}
	if request.DryRun {
		return result, checkRestore(ctx, s.Restore)
	}
	if err := c.checkFree(ctx, name); err != nil {
		return Submitted{}, err
	}
	if s.Restore == nil {
		if result.Earlier, err = c.lastCheckpoint(ctx, name); err != nil {
			return Submitted{}, err
		}
	}

	var made leftovers
	if result.State, err = c.start(ctx, s, &made); err != nil {
		c.Progress.report("undoing the submission")
		if undoErr := c.undo(ctx, s.Submission, made); undoErr != nil {
			err = fmt.Errorf("%w\nthe submission could not be undone: %v; finish that with %s",
				err, undoErr, c.command("kill", name))
		}
		return Submitted{}, err
	}
	return result, nil
}

// checkFree refuses a name that is taken. Only the creation of the record settles a race for one.
func (c *Client) checkFree(ctx context.Context, name string) error {
	r, err := c.Record(ctx, name)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil
	case err != nil:
		return err
	case r.Phase.Ended() && !r.Killed:
		return fmt.Errorf("%s already has a topology named %q, which has %s and keeps its name until it is killed; "+
			"run %s, or give another NAME", c.Label(), name, r.Phase, c.command("kill", name))
	}
	return c.taken(name)
}

func (c *Client) taken(name string) error {
	return fmt.Errorf("%s already has a topology named %q; give another NAME, or end that one with %s",
		c.Label(), name, c.command("kill", name))
}

// leftovers says what a submission may have made besides its files.
type leftovers struct{ record, job bool }

func (c *Client) start(ctx context.Context, s release, made *leftovers) (control.State, error) {
	name := s.Topology.Name
	failed := func(doing string, err error) (control.State, error) {
		if ctx.Err() != nil {
			return "", gaveUp(ctx, name, doing)
		}
		return "", fmt.Errorf("%s: %w", name, err)
	}

	const storing = "storing the submission"
	c.Progress.report(storing)
	job, err := c.upload(ctx, s)
	if err != nil {
		return failed(storing, err)
	}
	made.record = true
	if err := s.Store(ctx, c.State, c.Storage); errors.Is(err, statemgr.ErrExists) {
		return "", c.taken(name)
	} else if err != nil {
		return failed(storing, err)
	}

	const placing = "waiting for the scheduler to place the containers"
	c.Progress.report(placing)
	err = c.schedule(ctx, name, job)
	if errors.Is(err, scheduler.ErrExists) {
		return "", fmt.Errorf("%s: %w; if it is left from an earlier topology, end it with %s",
			name, err, c.command("kill", name))
	} else if err != nil {
		return failed(placing, err)
	}
	made.job = true
	return c.awaitStart(ctx, s.Submission, 0)
}

// awaitStart waits until a submission runs, and has committed the checkpoint of some id or a later one.
func (c *Client) awaitStart(ctx context.Context, s launch.Submission, committed uint64) (state control.State, err error) {
	name := s.Topology.Name
	err = c.await(ctx, name, func() (string, error) {
		r, err := c.Record(ctx, name)
		switch {
		case errors.Is(err, statemgr.ErrUnreachable):
			return fmt.Sprintf("the state manager (%v)", err), nil
		case errors.Is(err, ErrNotFound), err == nil && (r.Submission != s.ID || r.Killed):
			return "", fmt.Errorf("%s was killed while it was starting", name)
		case err != nil:
			return "", err
		}
		switch state = control.StateOf(r); {
		case state == control.Finished, (state == control.Running || state == control.Paused) && r.Committed().ID >= committed:
			return "", nil
		case state == control.Failed, r.Streak >= maxFalseStarts:
			failure := failureOf(r)
			if failure.Stack != "" {
				return "", fmt.Errorf("%s cannot start: %w%s", name, failure, quoted(failure.Stack))
			}
			return "", fmt.Errorf("%s cannot start: %w", name, failure)
		}
		if err := c.checkProcesses(ctx, name); err != nil {
			return "", err
		}
		if r.Phase == record.Running {
			return c.waitingFor(ctx, name, r, "its first checkpoint"), nil
		}
		return c.waitingFor(ctx, name, r, "its containers to start"), nil
	})
	return state, err
}

// checkProcesses fails if a container's process keeps exiting.
func (c *Client) checkProcesses(ctx context.Context, name string) error {
	job, _ := c.inspect(ctx, name) // a scheduler that is away does not keep a placed job from starting
	for _, container := range job.Containers {
		if container.Restarts < maxFalseStarts {
			continue
		}
		text := fmt.Sprintf("%s cannot start: container %d keeps exiting (%s)",
			name, launch.ContainerID(container.Name), container.LastExit)
		if tail := c.logTail(ctx, name, container.Name); tail != "" {
			text += "; its log ends:" + quoted(tail)
		}
		return errors.New(text)
	}
	return nil
}

// undo removes what a failed submission made, and nothing of another submission of the name.
func (c *Client) undo(ctx context.Context, s launch.Submission, made leftovers) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	if made.record {
		r, err := c.Record(ctx, s.Topology.Name)
		ours, another := err == nil && r.Submission == s.ID, err == nil && r.Submission != s.ID
		if made.job && !another {
			if err := c.Scheduler.Kill(ctx, s.Topology.Job()); err != nil {
				return err
			}
		}
		if ours {
			err = c.State.Delete(ctx, s.Topology.Node())
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return c.Storage.Delete(ctx, string(s.Topology.Folder(s.ID)))
}
