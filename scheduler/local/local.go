// Package local runs jobs as processes of this machine, on stand-in nodes.
//
// A job is a folder, which any number of processes may use at once. They write down the containers that the job
// should have, and the job's supervisor, a detached process, makes that true and writes down what happened. If the
// supervisor dies its containers die with it, and the next call that concerns the job starts them all again.
// No process id is ever stored: locks and pipes, which the kernel releases, tell who is alive.
//
// The supervisor is the calling program, run again, so a program that uses this package must call [Supervise] first.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/scheduler/check"
	"github.com/egret-stream/egret/internal/scheduler/fetch"
	"github.com/egret-stream/egret/scheduler"
)

// The time between SIGTERM and SIGKILL.
const (
	defaultGrace = 30 * time.Second
	killGrace    = 5 * time.Second // once the job has been killed
)

// A Scheduler is a [scheduler.Scheduler] for this machine. It is safe for concurrent use.
type Scheduler struct {
	dir   string
	nodes []string
	grace time.Duration
}

var _ scheduler.Scheduler = (*Scheduler)(nil)

// New returns a scheduler that keeps all its data in dir, and whose nodes are named n1, n2 and so on.
func New(dir string, nodes int) *Scheduler {
	// Abs fails only without a working directory, and then so does every use of dir, with a better message.
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	s := &Scheduler{dir: dir, grace: defaultGrace}
	for i := range nodes {
		s.nodes = append(s.nodes, fmt.Sprintf("n%d", i+1))
	}
	return s
}

// Submit implements [scheduler.Scheduler]. The containers inherit this process's environment.
func (s *Scheduler) Submit(ctx context.Context, job scheduler.Job) error {
	if err := check.Job(job); err != nil {
		return err
	}
	if job.Download != nil && job.Download.AccessKey == "" {
		return fmt.Errorf("job %s: the local scheduler needs keys to fetch a program from S3; "+
			"set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY", job.Name)
	}
	if job = fetch.Wrap(job); job.Download != nil {
		job.Env[fetch.EnvDir] = "."
	}
	if _, err := exec.LookPath(job.Command); err != nil {
		return fmt.Errorf("job %s: its command cannot be run: %w", job.Name, err)
	}
	placed, err := place(s.nodes, nil, job.Containers)
	if err != nil {
		return err
	}
	if err := s.sweep(ctx, job.Name); err != nil {
		return err
	}
	if err := s.create(job.Name, newSpec(job, placed, s.grace)); err != nil {
		return err
	}
	f, err := s.open(job.Name)
	if err != nil {
		return err
	}
	defer f.close()
	if err := f.notify(ctx, ""); err != nil {
		return errors.Join(err, s.Kill(context.WithoutCancel(ctx), job.Name))
	}
	return nil
}

// Inspect implements [scheduler.Scheduler].
func (s *Scheduler) Inspect(ctx context.Context, job string) (scheduler.Status, error) {
	f, err := s.open(job)
	if err != nil {
		return scheduler.Status{}, err
	}
	defer f.close()
	spec, err := f.readSpec()
	if err != nil {
		return scheduler.Status{}, err
	}
	if len(spec.Containers) > 0 {
		if err := f.notify(ctx, ""); err != nil {
			return scheduler.Status{}, err
		}
	}
	states := f.readStates()
	status := scheduler.Status{Version: spec.Version}
	for _, c := range spec.Containers {
		state := states[c.Allocation]
		status.Containers = append(status.Containers, scheduler.ContainerStatus{
			Container:  c.Container,
			Running:    state.Running,
			Node:       c.Node,
			Allocation: c.Allocation,
			Restarts:   max(0, state.Starts-1),
			LastExit:   state.LastExit,
		})
	}
	return status, nil
}

// Update implements [scheduler.Scheduler].
func (s *Scheduler) Update(ctx context.Context, job string, version uint64, containers []scheduler.Container) error {
	if err := check.Containers(job, containers); err != nil {
		return err
	}
	f, err := s.open(job)
	if err != nil {
		return err
	}
	defer f.close()
	err = f.changeSpec(ctx, func(spec *spec) (err error) {
		if spec.Version != version {
			return fmt.Errorf("job %s is at version %d, not %d: %w", job, spec.Version, version, scheduler.ErrConflict)
		}
		spec.Version++
		spec.Containers, err = place(s.nodes, spec.Containers, containers)
		return err
	})
	if err != nil {
		return err
	}
	return f.notify(ctx, "")
}

// Restart implements [scheduler.Scheduler]. It uses SIGKILL, and returns once the new process has been started.
func (s *Scheduler) Restart(ctx context.Context, job, container string) error {
	f, err := s.open(job)
	if err != nil {
		return err
	}
	defer f.close()
	c, err := f.readContainer(container)
	if err != nil {
		return err
	}
	before := f.readStates()[c.Allocation].Starts
	if err := f.notify(ctx, c.Allocation); err != nil {
		return err
	}
	return f.await(ctx, "restart "+container, patience+s.grace, func() (bool, error) {
		now, err := f.readContainer(container)
		return now.Allocation != c.Allocation || f.readStates()[c.Allocation].Starts > before, err
	})
}

// Kill implements [scheduler.Scheduler]. If ctx ends first the job still stops, and the next Kill or Submit of that
// name removes its files.
func (s *Scheduler) Kill(ctx context.Context, job string) error {
	if !check.JobName(job) {
		return nil
	}
	// Moving the folder forgets the job in one step, with no lock that a frozen container could be holding.
	if err := os.Rename(s.path(job), s.asidePath(job, killedMark)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("kill job %s: %w", job, err)
	}
	return s.sweep(ctx, job)
}

// Nodes implements [scheduler.Scheduler]. Nothing is reserved on this machine, so Free is nil.
func (s *Scheduler) Nodes(context.Context) ([]scheduler.Node, error) {
	nodes := make([]scheduler.Node, len(s.nodes))
	for i, name := range s.nodes {
		nodes[i].Name = name
	}
	slices.SortFunc(nodes, func(a, b scheduler.Node) int { return strings.Compare(a.Name, b.Name) })
	return nodes, nil
}
