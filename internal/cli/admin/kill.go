package admin

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/scheduler"
)

// stopTimeout is how long the master gets to end a topology in good order.
const stopTimeout = 5 * time.Second

// Killed is what Kill did.
type Killed struct {
	Existed    bool   // if not, there were only checkpoints to purge
	Checkpoint string // the address of the last committed checkpoint, if one was kept
	// Abrupt says that the master did not confirm the stop, so sinks may not have published all that Checkpoint
	// covers. Restoring it publishes the rest.
	Abrupt bool
}

// Kill ends a topology and frees its name. It keeps the committed checkpoints, or with purge deletes those of every
// submission of the name. Savepoints always stay. The record goes last, so a Kill that fails can be repeated.
func (c *Client) Kill(ctx context.Context, name string, purge bool) (Killed, error) {
	t := c.Topology(name)
	r, recordErr := c.Record(ctx, name)
	_, unreadable := errors.AsType[*record.UnreadableError](recordErr)
	if recordErr != nil && !unreadable && !errors.Is(recordErr, ErrNotFound) {
		return Killed{}, recordErr
	}
	_, jobErr := c.inspect(ctx, name)
	if errors.Is(jobErr, scheduler.ErrUnreachable) {
		return Killed{}, jobErr // before the topology is stopped, which cannot be taken back
	}
	killed := Killed{Existed: r != nil || unreadable || !errors.Is(jobErr, scheduler.ErrNotFound)}
	if !killed.Existed {
		if files, err := c.Storage.List(ctx, t.Submissions()); err != nil {
			return Killed{}, err
		} else if !purge || len(files) == 0 {
			return Killed{}, recordErr
		}
	}
	if r != nil && !r.Phase.Ended() {
		killed.Abrupt = !c.stop(ctx, name, control.StopRequest{})
	}

	for _, step := range []struct {
		doing string
		do    func() error
	}{
		{"waiting for its processes to end", func() error { return c.Scheduler.Kill(ctx, t.Job()) }},
		{"deleting its files", func() (err error) {
			if purge {
				return c.Storage.Delete(ctx, t.Submissions())
			} else if r != nil {
				killed.Checkpoint, err = c.keepCheckpoints(ctx, name, r.Submission)
			}
			return err
		}},
		{"deleting its record", func() error { return c.deleteRecord(ctx, name, r) }},
	} {
		c.Progress.report(step.doing)
		if err := step.do(); err != nil {
			if ctx.Err() != nil {
				err = gaveUp(ctx, name, step.doing)
			}
			return Killed{}, fmt.Errorf("%w; run the kill again to finish it", err)
		}
	}
	return killed, nil
}

// stop reports whether the topology has ended in good order.
func (c *Client) stop(ctx context.Context, name string, request control.StopRequest) bool {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	_, err := ask(ctx, c, name, control.Stop, request, "the topology to stop")
	_, ended := errors.AsType[*EndedError](err)
	return err == nil || ended
}

// deleteRecord spares the record of a topology that has taken the name since r, which may be nil, was read.
func (c *Client) deleteRecord(ctx context.Context, name string, r *record.Record) error {
	if now, err := c.Record(ctx, name); err == nil && (r == nil || now.Submission != r.Submission) {
		return nil
	}
	c.forgetKeys(name)
	return c.State.Delete(ctx, c.Topology(name).Node())
}

// keepCheckpoints deletes all of a submission's files that no committed checkpoint needs, and gives the address of
// the last one. No process of the topology may be left, since one could still commit.
func (c *Client) keepCheckpoints(ctx context.Context, name, submission string) (string, error) {
	r, err := c.Record(ctx, name)
	if errors.Is(err, ErrNotFound) || err == nil && r.Submission != submission {
		return "", nil // another kill was quicker
	} else if err != nil {
		return "", err
	}
	folder := c.Topology(name).Folder(submission)
	if len(r.Checkpoints) == 0 {
		return "", c.Storage.Delete(ctx, string(folder))
	}
	files, err := c.Storage.List(ctx, string(folder))
	if err != nil {
		return "", err
	}
	needed, err := c.neededFiles(ctx, r, folder)
	if err != nil {
		return "", err
	}
	for _, file := range files {
		if needed[file] {
			continue
		}
		for !needed[path.Dir(file)] { // a whole folder takes its unfinished files with it
			file = path.Dir(file)
		}
		if err := c.Storage.Delete(ctx, file); err != nil {
			return "", err
		}
	}
	return c.Storage.Address(r.Committed().Folder), nil
}

// neededFiles gives the files of the committed checkpoints, and all folders from those up to the submission's.
func (c *Client) neededFiles(ctx context.Context, r *record.Record, folder record.Folder) (map[string]bool, error) {
	needed := map[string]bool{string(folder): true}
	for _, committed := range r.Checkpoints {
		var files []string
		opened, err := checkpoint.Open(ctx, c.Storage, committed.Folder)
		if err == nil {
			files = opened.Files()
		} else if _, damaged := errors.AsType[*checkpoint.DamagedError](err); damaged {
			files, err = c.Storage.List(ctx, folder.Checkpoints()) // any of them may help to mend it
		}
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			for ; !needed[file]; file = path.Dir(file) {
				needed[file] = true
			}
		}
	}
	return needed, nil
}
