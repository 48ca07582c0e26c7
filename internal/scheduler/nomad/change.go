package nomad

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/internal/scheduler/check"
	"github.com/egret-stream/egret/internal/scheduler/fetch"
	"github.com/egret-stream/egret/scheduler"
)

// placeTimeout bounds the wait for Nomad's scheduler, which usually takes milliseconds.
const placeTimeout = 15 * time.Second

// Submit implements [scheduler.Scheduler].
func (s *Scheduler) Submit(ctx context.Context, job scheduler.Job) error {
	if err := check.Job(job); err != nil {
		return err
	}
	job = fetch.Wrap(job)
	if err := s.freeName(ctx, job.Name); err != nil {
		return err
	}
	empty := s.newJob(job)
	_, added, err := compare(empty, job.Containers)
	if err != nil {
		return err
	}
	full := revise(empty, added)
	if err := s.plan(ctx, full, added); err != nil {
		return err
	}
	// The job without containers claims the name, and with it the paths of the variables.
	claimed, err := s.register(ctx, empty, 0)
	if err == nil {
		err = s.storeVariables(ctx, job, empty)
	}
	if err == nil {
		_, err = s.place(ctx, full, claimed.JobModifyIndex, added)
	}
	if err == nil {
		return nil
	}
	if errors.Is(err, scheduler.ErrConflict) {
		err = fmt.Errorf("job %s: %w", job.Name, scheduler.ErrExists)
	}
	return s.undo(ctx, err, full, s.destroy)
}

// freeName makes sure that Nomad has no job of this name, by finishing a Kill that was interrupted if need be.
func (s *Scheduler) freeName(ctx context.Context, name string) error {
	job, err := s.fetch(ctx, name)
	switch {
	case job == nil:
		return err
	case !ours(job):
		return fmt.Errorf("job %s: %w in Nomad and is not Egret's; choose another name", name, scheduler.ErrExists)
	case !*job.Stop:
		return fmt.Errorf("job %s: %w", name, scheduler.ErrExists)
	default:
		return s.destroy(ctx, job)
	}
}

// Update implements [scheduler.Scheduler]. The version is Nomad's job modify index.
//
// Containers are removed only once the new ones have their places, so the new ones must fit beside them. An Update
// that does both is therefore two steps, and if it fails between them the job has both sets until the next Update.
func (s *Scheduler) Update(ctx context.Context, name string, version uint64, containers []scheduler.Container) error {
	if err := check.Containers(name, containers); err != nil {
		return err
	}
	job, err := s.find(ctx, name)
	if err != nil {
		return err
	}
	if now := *job.JobModifyIndex; now != version {
		return fmt.Errorf("job %s is at version %d, not %d: %w", name, now, version, scheduler.ErrConflict)
	}
	allocations, err := s.allocations(ctx, name)
	if err != nil {
		return err
	}
	prune(job, allocations)
	kept, added, err := compare(job, containers)
	if err != nil {
		return err
	}
	if len(added) > 0 {
		if version, err = s.grow(ctx, job, added); err != nil || len(kept) == len(containerGroups(job)) {
			return err
		}
	}
	_, err = s.register(ctx, revise(job, append(kept, added...)), version)
	return err
}

// compare returns the groups that job already has for the containers, and new groups for the rest.
func compare(job *api.Job, containers []scheduler.Container) (kept, added []*api.TaskGroup, err error) {
	for _, c := range containers {
		if hasContainer(job, c.Name) {
			kept = append(kept, job.LookupTaskGroup(c.Name))
			continue
		}
		group, err := newGroup(job, c)
		if err != nil {
			return nil, nil, err
		}
		added = append(added, group)
	}
	return kept, added, nil
}

// grow adds groups to a job and returns its new version, or leaves its set as it was.
func (s *Scheduler) grow(ctx context.Context, job *api.Job, added []*api.TaskGroup) (uint64, error) {
	old := containerGroups(job)
	grown := revise(job, slices.Concat(old, added))
	if err := s.plan(ctx, grown, added); err != nil {
		return 0, err
	}
	version, err := s.place(ctx, grown, *job.JobModifyIndex, added)
	if err == nil || errors.Is(err, scheduler.ErrConflict) {
		return version, err
	}
	return 0, s.undo(ctx, err, grown, func(ctx context.Context, now *api.Job) error {
		switch revision(now) {
		case revision(job):
			return nil
		case revision(grown):
			_, err := s.register(ctx, revise(now, old), *now.JobModifyIndex)
			return err
		default:
			return scheduler.ErrConflict
		}
	})
}

// undo takes back a revision that failed with cause, even if ctx has ended, and returns the error to report.
// It looks first, because the revision may never have arrived, and the name may be another job's.
func (s *Scheduler) undo(
	ctx context.Context, cause error, failed *api.Job, revert func(context.Context, *api.Job) error,
) error {
	ctx = context.WithoutCancel(ctx)
	now, err := s.fetch(ctx, *failed.ID)
	if err == nil && sameSubmission(now, failed) && !*now.Stop {
		err = revert(ctx, now)
	}
	if err != nil {
		// The cause stays out of the chain: a NoRoomError would promise that nothing has changed.
		return fmt.Errorf("%v; job %s may still have the new containers: %w", cause, *failed.ID, err)
	}
	return cause
}

// plan asks Nomad whether the added groups would fit, without changing anything.
func (s *Scheduler) plan(ctx context.Context, job *api.Job, added []*api.TaskGroup) error {
	var plan *api.JobPlanResponse
	err := s.call(ctx, submitJob, func(ctx context.Context) (err error) {
		plan, _, err = s.client.Jobs().Plan(job, false, write(ctx))
		return err
	})
	if err != nil {
		return fmt.Errorf("plan job %s: %w", *job.ID, err)
	}
	return noRoom(job, added, plan.FailedTGAllocs)
}

// place registers a job, waits until each added group has an allocation, and returns the job's new version.
func (s *Scheduler) place(ctx context.Context, job *api.Job, version uint64, added []*api.TaskGroup) (uint64, error) {
	registered, err := s.register(ctx, job, version)
	if err != nil {
		return 0, err
	}
	return registered.JobModifyIndex, s.await(ctx, "place job "+*job.ID, placeTimeout, func() (bool, error) {
		evaluation, err := s.evaluation(ctx, registered.EvalID)
		if err != nil || evaluation.Status == api.EvalStatusPending {
			return false, err
		}
		allocations, err := s.allocations(ctx, *job.ID)
		if err != nil {
			return false, err
		}
		waiting := slices.DeleteFunc(slices.Clone(added), func(g *api.TaskGroup) bool {
			return current(allocations, *g.Name) != nil
		})
		if len(waiting) == 0 {
			return true, nil
		}
		if err := noRoom(job, waiting, evaluation.FailedTGAllocs); err != nil {
			return false, err
		}
		// Either a later evaluation will place them, or another writer has already taken them out again.
		now, err := s.find(ctx, *job.ID)
		if err == nil && revision(now) != revision(job) {
			err = fmt.Errorf("job %s: %w", *job.ID, scheduler.ErrConflict)
		}
		return false, err
	})
}

// register stores a job if it is still at the given version, where 0 means that it does not exist.
func (s *Scheduler) register(ctx context.Context, job *api.Job, version uint64) (*api.JobRegisterResponse, error) {
	var response *api.JobRegisterResponse
	err := s.call(ctx, submitJob, func(ctx context.Context) (err error) {
		response, _, err = s.client.Jobs().EnforceRegister(job, version, write(ctx))
		return err
	})
	if says(err, api.RegisterEnforceIndexErrPrefix) {
		err = scheduler.ErrConflict
	}
	if err != nil {
		return nil, fmt.Errorf("register job %s: %w", *job.ID, err)
	}
	return response, nil
}
