package devcluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"
)

const (
	// patience bounds each wait for a server. It is generous, because test machines are often overloaded.
	patience     = 90 * time.Second
	pollInterval = 25 * time.Millisecond
)

// A process is one run of a server.
type process struct {
	name   string
	log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// startProcess runs a program with its output appended to the file log.
func startProcess(name, log, program string, args ...string) (*process, error) {
	out, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	defer out.Close()

	p := &process{name: name, log: log, cmd: exec.Command(program, args...), exited: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = out, out
	p.cmd.Env = serverEnvironment()
	p.cmd.SysProcAttr = processAttributes()

	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the parent thread ends, so keep this one.
		runtime.LockOSThread()
		defer close(p.exited)
		err := p.cmd.Start()
		started <- err
		if err == nil {
			_ = p.cmd.Wait() // kept in ProcessState
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}
	return p, nil
}

// serverEnvironment leaves out what would point a server at another cluster, and what tasks, which inherit their
// agent's environment, would not have on a real one.
func serverEnvironment() []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		prefix, _, _ := strings.Cut(entry, "_")
		return slices.Contains([]string{"NOMAD", "CONSUL", "VAULT", "AWS", "EGRET"}, prefix)
	})
	return append(env, "AWS_EC2_METADATA_DISABLED=true")
}

func (p *process) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// kill ends the process, even a frozen one, and waits for it.
func (p *process) kill() {
	if p.running() {
		_ = p.cmd.Process.Kill() // fails only if it has just exited
		<-p.exited
	}
}

// await calls ready until it succeeds. It gives up if the process exits.
func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s ended (%v); %s", p.name, p.cmd.ProcessState, p.logTail())
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s (%v): %w; %s", p.name, err, ctx.Err(), p.logTail())
		case <-time.After(pollInterval):
		}
	}
}

func (p *process) logTail() string {
	data, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	return p.log + " ends:\n" + strings.Join(lines[max(0, len(lines)-10):], "\n")
}
