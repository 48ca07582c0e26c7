// Package child owns the processes that a container starts for its instances. None outlives its container, what they
// print goes to the log, and their last words go with the error when they fail.
package child

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// A Process is a child, with all that it starts in turn.
type Process struct {
	cmd    *exec.Cmd
	output *output
	done   chan struct{}
}

// Start starts a command. Its standard error goes to the logger, and so does its standard output unless that is set.
func Start(cmd *exec.Cmd, logger *slog.Logger) (*Process, error) {
	if err := checkFolder(cmd.Dir); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, output: &output{logger: logger}, done: make(chan struct{})}
	if cmd.Stderr = p.output; cmd.Stdout == nil {
		cmd.Stdout = p.output
	}
	cmd.SysProcAttr = attributes()
	cmd.WaitDelay = 200 * time.Millisecond // a child of its own may hold the pipe
	started := make(chan error)
	go func() {
		// Linux kills the child when the thread that started it ends, and Go may end any that is not locked.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err != nil {
			return
		}
		defer close(p.done)
		_ = cmd.Wait()                                      // ProcessState tells
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // there may be none left
		p.output.flush()
	}()
	if err := <-started; errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w; it must be installed on every node, or shipped with the topology", err)
	} else if err != nil {
		return nil, err
	}
	return p, nil
}

// checkFolder finds a bad working directory, which the system would report as a fault of the program's own path.
func checkFolder(dir string) error {
	switch info, err := os.Stat(cmp.Or(dir, ".")); {
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("its working directory %s does not exist; it must be on every node", dir)
	case err != nil:
		return fmt.Errorf("its working directory: %w", err)
	case !info.IsDir():
		return fmt.Errorf("its working directory %s is a file", dir)
	}
	return nil
}

// Done is closed once the process has ended and its output has been logged.
func (p *Process) Done() <-chan struct{} { return p.done }

// Stop gives the process some time to end by itself, and then kills it. It reports whether it had to.
func (p *Process) Stop(grace time.Duration) (killed bool) {
	timer := time.NewTimer(grace)
	defer timer.Stop()
	select {
	case <-p.done:
		return false
	case <-timer.C:
	}
	killed = p.cmd.Process.Kill() == nil
	<-p.done
	return killed
}

// Explain ends a process that has failed, and adds to the cause how it ended and what it last printed.
func (p *Process) Explain(cause error) error {
	if killed := p.Stop(300 * time.Millisecond); !killed || p.cmd.ProcessState.Exited() {
		cause = fmt.Errorf("%w (%v)", cause, p.cmd.ProcessState)
	}
	if last := p.output.last(); last != "" {
		return fmt.Errorf("%w; its last output:%s", cause, strings.ReplaceAll("\n"+last, "\n", "\n    "))
	}
	return cause
}

// Hung is Explain for a process that does not answer. It first asks for its stack.
func (p *Process) Hung(cause error) error {
	p.output.keepNext()
	_ = p.cmd.Process.Signal(syscall.SIGQUIT) // it may have ended
	return p.Explain(cause)
}
