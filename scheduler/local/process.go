package local

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// guardScript waits for the end of its input, which comes when the supervisor dies, and kills its process group.
const guardScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`

// drainTime bounds the wait for output that a descendant which left the process group could hold open forever.
const drainTime = time.Second

// A process is one run of a container, in a process group that it shares with its descendants and a guard.
// The guard leads the group and is reaped last, so the group's id cannot pass to a stranger while it is in use.
type process struct {
	cmd    *exec.Cmd
	guard  *exec.Cmd
	output *os.File      // the reading end of both its streams
	exited chan struct{} // closed once cmd has been reaped
	copied chan struct{} // closed once output has ended
}

// startProcess starts cmd and copies its output to log, which it closes. The guard holds lock, so that whoever gets
// it after the supervisor's death knows that the group has been killed.
func startProcess(cmd *exec.Cmd, log io.WriteCloser, lock *os.File) (*process, error) {
	guard := exec.Command("/bin/sh", "-c", guardScript, "egret-guard")
	guard.Env = []string{}
	guard.ExtraFiles = []*os.File{lock}
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := guard.StdinPipe(); err != nil { // guard keeps the pipe open until Wait
		return nil, err
	}
	if err := guard.Start(); err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, guard: guard, exited: make(chan struct{}), copied: make(chan struct{})}

	output, input, err := os.Pipe()
	if err == nil {
		cmd.Stdout, cmd.Stderr = input, input
		cmd.SysProcAttr = containerAttr(guard.Process.Pid)
		err = cmd.Start()
		_ = input.Close()
	}
	if err != nil {
		p.signalGroup(syscall.SIGKILL)
		_ = guard.Wait()
		_ = output.Close()
		return nil, err
	}
	p.output = output
	go func() {
		defer close(p.exited)
		_ = cmd.Wait() // the outcome is in ProcessState
	}()
	go func() {
		defer close(p.copied)
		_, _ = io.Copy(log, output)
		_ = log.Close()
	}()
	return p, nil
}

// terminate asks the process to stop, and thaws it so that it can.
func (p *process) terminate() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	p.signalGroup(syscall.SIGCONT)
}

// kill ends whatever is left of the group, waits for it, and says how the process ended.
func (p *process) kill() string {
	p.signalGroup(syscall.SIGKILL)
	_ = p.cmd.Process.Kill() // it may have left the group
	<-p.exited
	_ = p.guard.Wait()
	_ = p.output.SetReadDeadline(time.Now().Add(drainTime))
	<-p.copied
	_ = p.output.Close()
	return fmt.Sprint(p.cmd.ProcessState)
}

func (p *process) signalGroup(signal syscall.Signal) {
	_ = syscall.Kill(-p.guard.Process.Pid, signal) // it fails only if all are dead
}
