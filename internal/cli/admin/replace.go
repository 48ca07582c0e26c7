package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/scheduler"
)

// rollBackTimeout is the time for putting the old code back, which does not count against the caller's.
const rollBackTimeout = 10 * time.Minute

// An upgrade takes a topology from one release to the next. Each release is a submission of its own, and the record
// goes from one to the other in one write. So wherever an upgrade is cut short, the record names code and state that
// belong together, and another upgrade can go on from there.
type upgrade struct {
	*Client
	name      string
	old       present
	next      release
	drop      []string // the components whose state is given up
	savepoint string
	stopped   *record.Record // as the old code left it
}

func (u *upgrade) run(ctx context.Context) (control.State, error) {
	job, err := u.getReady(ctx)
	if err != nil {
		return "", errors.Join(fmt.Errorf("%w; %s is left as it is", err, u.name), u.discard(ctx, u.next.ID))
	}
	state, err := u.switchOver(ctx, job)
	if err == nil {
		u.note(ctx, nil)
		return state, u.discard(ctx, u.old.ID)
	}
	u.Progress.report("putting the old code back")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rollBackTimeout)
	defer cancel()
	outcome, failure := u.rollBack(ctx)
	if u.savepoint != "" {
		err = fmt.Errorf("%w\nIts state from before is in the savepoint %s", err, u.savepoint)
	}
	if errors.Is(failure, errKilled) {
		return "", fmt.Errorf("%s: %w", u.name, failure)
	} else if failure != nil {
		return "", fmt.Errorf("%w\n%s could not be rolled back: %v\nIts state is safe; upgrade it again, with the old code or the new",
			err, u.name, failure)
	}
	u.note(ctx, err)
	return "", fmt.Errorf("%w\n%s", err, outcome)
}

// getReady does all that can be done while the old code runs.
func (u *upgrade) getReady(ctx context.Context) (job scheduler.Job, err error) {
	u.Progress.report("storing the new code")
	if job, err = u.upload(ctx, u.next); err != nil {
		return job, err
	}
	// One that may never reach another checkpoint is saved once it has stopped.
	if u.old.steady {
		u.savepoint, err = u.Savepoint(ctx, u.name)
	}
	return job, err
}

func (u *upgrade) switchOver(ctx context.Context, job scheduler.Job) (control.State, error) {
	stopped, err := u.halt(ctx, u.old.steady)
	if err != nil {
		return "", err
	}
	u.stopped = stopped
	if u.next.Restore, err = u.lastState(ctx, stopped); err != nil {
		return "", err
	} else if u.next.Restore != nil {
		if u.savepoint == "" {
			if u.savepoint, err = u.save(ctx, u.name, u.next.Restore); err != nil {
				return "", err
			}
		}
		u.next.Restore = u.next.Restore.Without(u.drop)
	}
	if err := u.replace(ctx, stopped, u.next.Submission, job); err != nil {
		return "", err
	}
	return u.awaitStart(ctx, u.next.Submission, u.next.FirstCommit())
}

// halt ends the topology's job, and gives the record that it leaves. If it is patient, the master takes a last
// checkpoint with the spouts paused, so that nothing is processed twice.
func (u *upgrade) halt(ctx context.Context, patient bool) (*record.Record, error) {
	r, err := u.current(ctx)
	if err != nil {
		return nil, err
	}
	if patient && r.Phase == record.Running {
		if _, err := ask(ctx, u.Client, u.name, control.Stop, control.StopRequest{Upgrade: true, Drain: true}, "the last checkpoint"); err != nil {
			if _, ended := errors.AsType[*EndedError](err); !ended {
				return nil, err
			}
		}
	} else if !r.Phase.Ended() {
		u.stop(ctx, u.name, control.StopRequest{Upgrade: true}) // or else the next master puts the sinks in order
	}
	u.Progress.report("waiting for its processes to end")
	if err := u.Scheduler.Kill(ctx, u.Topology(u.name).Job()); err != nil {
		return nil, err
	}
	return u.current(ctx)
}

var errKilled = errors.New("it was killed during the upgrade")

// current gives the topology's record, unless someone has killed it.
func (u *upgrade) current(ctx context.Context) (*record.Record, error) {
	r, err := u.Record(ctx, u.name)
	if errors.Is(err, ErrNotFound) || err == nil && r.Killed && !r.Upgrading {
		return nil, errKilled
	}
	return r, err
}

// replace starts a submission in the place of one whose job has ended.
func (u *upgrade) replace(ctx context.Context, stopped *record.Record, s launch.Submission, job scheduler.Job) error {
	u.Progress.report("copying the state")
	if err := s.Succeed(ctx, u.State, u.Storage, stopped); err != nil {
		return err
	}
	// The submission has the policy, and the autopilot could not tell its last action's effect from the new code's.
	err := errors.Join(u.State.Delete(ctx, s.Topology.PolicyNode()), u.remember(ctx, (*autopilot.Memory).Interrupt))
	if err != nil {
		return err
	}
	u.Progress.report("waiting for the scheduler to place the containers")
	return u.schedule(ctx, u.name, job)
}

// rollBack leaves the topology running, with the old code unless the new has committed after all, and says how.
func (u *upgrade) rollBack(ctx context.Context) (outcome string, err error) {
	r, err := u.current(ctx)
	if err != nil {
		return "", err
	}
	if r.Submission == u.old.ID && !r.Killed && u.checkJob(ctx, u.name, r) == nil {
		return u.name + " is left as it was.", u.discard(ctx, u.next.ID)
	}
	stopped, err := u.halt(ctx, false)
	if err != nil {
		return "", err
	}
	again, state := u.old.release, stopped
	outcome = u.name + " has been rolled back, and runs its old code from where that stopped."
	if stopped.Submission == u.next.ID && stopped.Committed().ID >= u.next.FirstCommit() {
		again, outcome = u.next, "The new code had made its first commit by then, so "+u.name+" goes on with that."
	} else if stopped.Submission == u.next.ID {
		state = u.stopped
	}
	if again.executable == nil {
		if again.executable, err = u.Storage.Get(ctx, again.Topology.Folder(again.ID).Program()); err != nil {
			return "", err
		}
	}
	if again.Restore, err = u.lastState(ctx, state); err != nil {
		return "", err
	}
	again.ID = launch.NewID()
	job, err := u.upload(ctx, again)
	if err == nil {
		err = u.replace(ctx, stopped, again.Submission, job)
	}
	if err == nil {
		_, err = u.awaitStart(ctx, again.Submission, 0)
	}
	if err != nil {
		return "", err
	}
	return outcome, errors.Join(u.discard(ctx, u.old.ID), u.discard(ctx, u.next.ID))
}

// discard deletes the files of a submission that is not the topology's.
func (u *upgrade) discard(ctx context.Context, submission string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
	defer cancel()
	return u.Storage.Delete(ctx, string(u.Topology(u.name).Folder(submission)))
}

// remember changes the autopilot's memory, while no master holds it.
func (u *upgrade) remember(ctx context.Context, change func(*autopilot.Memory)) error {
	node := u.Topology(u.name).AutopilotNode()
	memory, version, err := record.Get[autopilot.Memory](ctx, u.State, node)
	if errors.Is(err, statemgr.ErrNotFound) {
		return nil
	} else if err == nil {
		change(memory)
		_, err = u.State.Put(ctx, node, record.Encode(memory), version)
	}
	return err
}

// note journals the upgrade if a master is there to take it. failure is why it has failed, if it has.
func (u *upgrade) note(ctx context.Context, failure error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*patience)
	defer cancel()
	n := control.Note{Action: "upgrade", By: u.User, Reason: "the code was replaced"}
	if revision := u.next.Spec.Revision; revision != "" {
		n.Reason += " with revision " + revision
	}
	if failure != nil {
		n.Failure = failure.Error()
	}
	_, _ = ask(ctx, u.Client, u.name, control.Journal, n, "the journal")
}
