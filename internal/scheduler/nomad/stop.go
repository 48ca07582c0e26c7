package nomad

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/internal/scheduler/check"
)

const (
	// killGrace is the time between SIGTERM and SIGKILL when a whole job is killed.
	killGrace = 5 * time.Second
	// stopTimeout leaves Nomad time to give up on a silent node, which by default takes up to about 30 s.
	stopTimeout = killTimeout + time.Minute
)

// Restart implements [scheduler.Scheduler]. It sends SIGKILL, which a frozen process cannot sit out as it would
// Nomad's own restart. If the node cannot be reached the container is placed anew, and starts once Nomad has seen
// the old allocation end or has given up its node.
func (s *Scheduler) Restart(ctx context.Context, name, container string) error {
	job, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	if !hasContainer(job, container) {
		return noSuchContainer(name, container)
	}
	allocations, err := s.allocations(ctx, name)
	if err != nil {
		return err
	}
	if a := current(allocations, container); a != nil && !ended(a) {
		err = s.killTask(ctx, &api.Allocation{ID: a.ID})
	} else {
		err = s.call(ctx, submitJob, func(ctx context.Context) error {
			_, _, err := s.client.Jobs().EvaluateWithOpts(name, api.EvalOptions{ForceReschedule: true}, write(ctx))
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("restart container %s of job %s: %w", container, name, err)
	}
	return nil
}

func (s *Scheduler) killTask(ctx context.Context, allocation *api.Allocation) error {
	err := s.sigkill(ctx, allocation.ID)
	if err == nil || says(err, "Task not running") { // then its next process is on the way
		return nil
	}
	return s.call(ctx, allocLifecycle, func(ctx context.Context) error {
		_, err := s.client.Allocations().Stop(allocation, query(ctx))
		return err
	})
}

func (s *Scheduler) sigkill(ctx context.Context, allocation string) error {
	return s.call(ctx, allocLifecycle, func(ctx context.Context) error {
		return s.client.Allocations().Signal(&api.Allocation{ID: allocation}, query(ctx), taskName, "SIGKILL")
	})
}

// Kill implements [scheduler.Scheduler]. If ctx ends first the job still stops, and the next Kill or Submit of that
// name purges it.
func (s *Scheduler) Kill(ctx context.Context, name string) error {
	job, err := s.fetch(ctx, name)
	switch {
	case err == nil && job == nil && check.JobName(name):
		return s.dropVariables(ctx, name, nil) // someone may have purged the job in Nomad
	case err != nil || !ours(job):
		return err
	default:
		return s.destroy(ctx, job)
	}
}

// destroy stops a job, and purges it only once its processes and variables are gone, so that until then its name
// stays taken.
func (s *Scheduler) destroy(ctx context.Context, job *api.Job) error {
	name := *job.ID
	evaluationID, err := s.deregister(ctx, name, false)
	if err != nil {
		return err
	}
	hurry := time.Now().Add(killGrace)
	return s.await(ctx, "stop job "+name, stopTimeout, func() (bool, error) {
		if now, err := s.fetch(ctx, name); now == nil || *now.CreateIndex != *job.CreateIndex {
			return true, err // another Kill has purged it
		}
		// Until this evaluation has had its turn, an earlier one may still create allocations.
		evaluation, err := s.evaluation(ctx, evaluationID)
		if err != nil || evaluation.Status == api.EvalStatusPending {
			return false, err
		}
		allocations, err := s.allocations(ctx, name)
		if err != nil {
			return false, err
		}
		if left := slices.DeleteFunc(allocations, ended); len(left) > 0 {
			if time.Now().After(hurry) {
				s.cutShort(ctx, left)
				hurry = time.Now().Add(killGrace)
			}
			return false, nil
		}
		if err := s.dropVariables(ctx, name, job); err != nil {
			return false, err
		}
		_, err = s.deregister(ctx, name, true)
		return true, err
	})
}

// cutShort ends the grace of allocations that are stopping. Where it fails, Nomad's own kill timeout still holds.
func (s *Scheduler) cutShort(ctx context.Context, allocations []*api.AllocationListStub) {
	var signals sync.WaitGroup
	for _, a := range allocations {
		signals.Go(func() { _ = s.sigkill(ctx, a.ID) })
	}
	signals.Wait()
}

func (s *Scheduler) deregister(ctx context.Context, name string, purge bool) (evaluationID string, err error) {
	err = s.call(ctx, submitJob, func(ctx context.Context) (err error) {
		evaluationID, _, err = s.client.Jobs().Deregister(name, purge, write(ctx))
		return err
	})
	if err != nil {
		return "", fmt.Errorf("kill job %s: %w", name, err)
	}
	return evaluationID, nil
}
