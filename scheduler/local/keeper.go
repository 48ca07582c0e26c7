package local

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/egret-stream/egret/scheduler"
)

// A container's first restart is immediate. If it keeps dying young, the pause doubles.
const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 3 * time.Second
	steadyRun  = 2 * time.Second // a process that lived this long was not in a crash loop
)

// A keeper keeps one container running.
type keeper struct {
	placement
	spec       spec
	supervisor *supervisor
	stop       context.CancelFunc
	restarts   chan struct{} // holds at most one request
}

func (k *keeper) restart() {
	select {
	case k.restarts <- struct{}{}:
	default:
	}
}

// run returns once ctx has ended and the container's processes are gone.
func (k *keeper) run(ctx context.Context) {
	// Linux ties a child's life to the thread that started it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var backoff time.Duration
	for ctx.Err() == nil {
		began := time.Now()
		restarted := k.runOnce(ctx)
		if restarted || time.Since(began) >= steadyRun {
			backoff = 0
		}
		select {
		case <-ctx.Done():
		case <-k.restarts:
			backoff = 0
		case <-time.After(backoff):
			if !restarted {
				backoff = min(max(2*backoff, minBackoff), maxBackoff)
			}
		}
	}
	_ = k.supervisor.folder.root.RemoveAll(filepath.Join(workDir, k.Name)) // at the latest, Kill removes it
}

// runOnce runs one process to its end, and reports whether a restart was asked for.
func (k *keeper) runOnce(ctx context.Context) (restarted bool) {
	p, err := k.start()
	k.supervisor.record(k.Allocation, func(s *state) {
		s.Starts++
		if s.Running = err == nil; !s.Running {
			s.LastExit = fmt.Sprintf("cannot start: %v", err)
		}
	})
	if err != nil {
		return false
	}

	select {
	case <-p.exited:
	case <-k.restarts:
		restarted = true
	case <-ctx.Done():
		p.terminate()
		k.awaitExit(p)
	}
	exit := p.kill()
	k.supervisor.record(k.Allocation, func(s *state) { s.Running, s.LastExit = false, exit })
	return restarted
}

// awaitExit waits out a terminated process's grace, which ends early if the job is killed.
func (k *keeper) awaitExit(p *process) {
	grace, hurry := time.After(k.spec.Grace), time.After(killGrace)
	for {
		select {
		case <-p.exited:
			return
		case <-grace:
			return
		case <-hurry:
			if k.supervisor.folder.gone() {
				return
			}
			hurry = time.After(recheckInterval)
		}
	}
}

func (k *keeper) start() (*process, error) {
	root, work := k.supervisor.folder.root, filepath.Join(workDir, k.Name)
	if err := root.MkdirAll(work, 0o700); err != nil {
		return nil, err
	}
	cmd := exec.Command(k.spec.Command, k.spec.Args...)
	cmd.Dir = filepath.Join(root.Name(), work)
	for _, variable := range k.spec.Env {
		cmd.Env = append(cmd.Env, string(variable))
	}
	for _, secrets := range []map[string]string{k.spec.Secrets, k.spec.Private[k.Name]} {
		for name, value := range secrets {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Env = append(cmd.Env,
		"PWD="+cmd.Dir,
		scheduler.EnvContainer+"="+k.Name,
		scheduler.EnvNode+"="+k.Node,
		scheduler.EnvPeerAddr+"=127.0.0.1:0",
		scheduler.EnvHTTPAddr+"=127.0.0.1:0",
	)
	return startProcess(cmd, newLogWriter(root, k.Name), k.supervisor.lock)
}
