package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/trust"
	"github.com/egret-stream/egret/scheduler"
)

const (
	// patience is how long a process gets for what it can answer at once. One that is frozen never will.
	patience = 2 * time.Second
	// startTime is how long after its submission a topology may be without a job or a master, and be in order.
	startTime = 30 * time.Second
)

// A master is a process that has claimed to be one.
type master struct {
	record.Location
	submission string
	observer   trust.Key
}

func (m master) target() control.Target { return control.Target{Addr: m.Addr, Key: m.observer} }

func (m master) status(ctx context.Context) (control.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	status, err := control.GetStatus.Do(ctx, m.target(), struct{}{})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w: process %d on %s said nothing for %v", control.ErrNoMaster, m.PID, m.Node, patience)
	}
	return status, err
}

// findMaster asks the state manager who the master is, and the master how the topology stands.
func (c *Client) findMaster(ctx context.Context, name string, r *record.Record) (master, control.Status, error) {
	location, _, err := record.Get[record.Location](ctx, c.State, c.Topology(name).MasterNode())
	if errors.Is(err, statemgr.ErrNotFound) {
		err = fmt.Errorf("%w: none is elected", control.ErrNoMaster)
	}
	if err != nil {
		return master{}, control.Status{}, err
	}
	return c.meet(ctx, name, r.Submission, *location)
}

func (c *Client) meet(ctx context.Context, name, submission string, at record.Location) (m master, s control.Status, err error) {
	m = master{Location: at, submission: submission}
	if m.observer, err = c.key(ctx, name, submission, trust.Observer); err == nil {
		s, err = m.status(ctx)
	}
	return m, s, err
}

// callAt makes a call once, to the process of a submission at an address, with the least key that will do.
func callAt[Request, Reply any](
	ctx context.Context, c *Client, name, submission, addr string, call control.Call[Request, Reply], request Request,
) (reply Reply, err error) {
	key, err := c.key(ctx, name, submission, call.Needs())
	if err != nil {
		return reply, err
	}
	return call.Do(ctx, control.Target{Addr: addr, Key: key}, request)
}

// findLastMaster is findMaster for when the state manager is away. It goes by the newest submission in storage.
func (c *Client) findLastMaster(ctx context.Context, name string) (master, control.Status, error) {
	t := c.Topology(name)
	files, err := c.Storage.List(ctx, t.Submissions())
	if err != nil {
		return master{}, control.Status{}, err
	}
	for _, file := range slices.Backward(files) {
		submission, _, _ := strings.Cut(strings.TrimPrefix(file, t.Submissions()+"/"), "/")
		if path.Dir(file) != t.Folder(submission).Masters() {
			continue
		}
		location, err := record.Read[record.Location](ctx, c.Storage, file)
		if err != nil {
			return master{}, control.Status{}, err
		}
		return c.meet(ctx, name, submission, *location)
	}
	return master{}, control.Status{}, errors.New("storage knows of no master")
}

// waitingFor gives what the master says that the topology is waiting for, or otherwise if it names nothing.
func (c *Client) waitingFor(ctx context.Context, name string, r *record.Record, otherwise string) string {
	_, status, err := c.findMaster(ctx, name, r)
	if err != nil {
		return "a master"
	}
	return cmp.Or(status.Waiting, otherwise)
}

func (c *Client) inspect(ctx context.Context, name string) (scheduler.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*patience)
	defer cancel()
	return c.Scheduler.Inspect(ctx, c.Topology(name).Job())
}

// checkJob fails if no master will ever come, since the scheduler has no job to run one in.
func (c *Client) checkJob(ctx context.Context, name string, r *record.Record) error {
	if _, err := c.inspect(ctx, name); !errors.Is(err, scheduler.ErrNotFound) || justSubmitted(r) {
		return nil
	}
	return c.jobGone(name)
}

func (c *Client) jobGone(name string) error {
	return fmt.Errorf("the scheduler no longer has the job of %s; start it again from its last checkpoint with %s FILE, "+
		"or end it with %s", name, c.command("upgrade", name), c.command("kill", name))
}

func justSubmitted(r *record.Record) bool { return r.Term == 0 && time.Since(r.Since) < startTime }

// ask makes a call, and repeats it for as long as a master may still come. effect names what the call waits for.
func ask[Request, Reply any](
	ctx context.Context, c *Client, name string, call control.Call[Request, Reply], request Request, effect string,
) (reply Reply, err error) {
	submission, cutShort := "", ""
	err = c.await(ctx, name, func() (string, error) {
		r, err := c.Record(ctx, name)
		switch {
		case errors.Is(err, statemgr.ErrUnreachable) && submission != "":
			return fmt.Sprintf("the state manager (%v)", err), nil
		case err != nil:
			return "", err
		case r.Submission != cmp.Or(submission, r.Submission):
			return "", fmt.Errorf("%s was killed and submitted again meanwhile", name)
		case r.Phase.Ended():
			return "", checkAlive(name, r)
		}
		submission = r.Submission

		// A frozen master must not be sent the call, or it could act on it long after the caller has given up.
		m, _, err := c.findMaster(ctx, name, r)
		if errors.Is(err, errNoKey) {
			return "", err
		} else if err != nil {
			return "a master", c.checkJob(ctx, name, r)
		}
		waitingFor := c.watch(ctx, name, m, effect, func(ctx context.Context) {
			reply, err = callAt(ctx, c, name, submission, m.Addr, call, request)
		})
		if !errors.Is(err, control.ErrNoMaster) {
			return "", err
		}
		if ctx.Err() != nil {
			cutShort = waitingFor
		}
		return "a master", nil
	})
	if cutShort != "" {
		err = fmt.Errorf("%w; the master has the request, and may still carry it out",
			gaveUp(ctx, name, "waiting for "+cutShort))
	}
	return reply, err
}

// watch runs a call that may rightly take long, and ends its context if m stops being the master. Meanwhile it
// reports what m is waiting for, and it returns the last of that.
func (c *Client) watch(ctx context.Context, name string, m master, effect string, call func(context.Context)) string {
	const interval = 250 * time.Millisecond
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	waitingFor := effect
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for sleep(ctx, interval) {
			if status, err := m.status(ctx); err == nil {
				waitingFor = cmp.Or(status.Waiting, effect)
			}
			c.Progress.report("waiting for " + waitingFor)
			now, _, err := record.Get[record.Location](ctx, c.State, c.Topology(name).MasterNode())
			if errors.Is(err, statemgr.ErrNotFound) || err == nil && *now != m.Location {
				cancel()
			}
		}
	})
	call(ctx)
	cancel()
	watcher.Wait()
	return waitingFor
}
