package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/egret-stream/egret/scheduler"
)

// envSupervise holds a job's folder, and makes the process its supervisor.
const envSupervise = "EGRET_LOCAL_SUPERVISE"

// The files that a supervisor inherits.
const (
	lockFD  = 3 + iota // runLock, already locked
	inboxFD            // inboxFile, already open, so that no message is lost while the supervisor starts
	readyFD            // a pipe, on which it writes one byte once it is up
)

// tell asks the supervisor to read the spec again and to restart the given allocation, if any. It reports whether
// there is a supervisor.
func (f *folder) tell(restart string) bool {
	inbox, err := f.root.OpenFile(inboxFile, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer func() { _ = inbox.Close() }()
	// Only a frozen supervisor lets the pipe fill up, and it must not block its callers.
	_ = inbox.SetWriteDeadline(time.Now().Add(time.Second))
	_, err = inbox.WriteString(restart + "\n")
	return !errors.Is(err, syscall.EPIPE)
}

// notify is tell, but starts a supervisor if there is none.
func (f *folder) notify(ctx context.Context, restart string) error {
	return f.await(ctx, "reach its supervisor", patience, func() (bool, error) {
		if f.tell(restart) {
			return true, nil
		}
		lock, err := f.tryLock(runLock)
		if lock == nil {
			return false, err // a supervisor is on its way in or out
		}
		defer func() { _ = lock.Close() }()
		if err := f.launch(ctx, lock); err != nil {
			if f.gone() {
				return false, fmt.Errorf("job %s: %w", f.job, scheduler.ErrNotFound)
			}
			return false, fmt.Errorf("job %s: start its supervisor: %w", f.job, err)
		}
		return true, nil
	})
}

// launch starts a supervisor, hands it the lock, and waits until it is up.
func (f *folder) launch(ctx context.Context, lock *os.File) error {
	if os.Getenv(envSupervise) != "" {
		return errors.New("this process was meant to be a supervisor itself; call local.Supervise first in main")
	}
	if err := f.recordLosses(); err != nil {
		return err
	}
	ready, signalReady, err := os.Pipe()
	if err != nil {
		return err
	}
	defer func() { _ = ready.Close() }()
	err = f.spawn(lock, signalReady)
	_ = signalReady.Close()
	if err != nil {
		return err
	}

	_ = ready.SetReadDeadline(time.Now().Add(patience))
	defer context.AfterFunc(ctx, func() { _ = ready.SetReadDeadline(time.Now()) })()
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		output, _ := f.root.ReadFile(outputFile)
		return fmt.Errorf("it did not come up (%w) and printed %.500q; main must call local.Supervise first",
			err, output)
	}
	return nil
}

// recordLosses corrects what a dead supervisor last reported. The caller holds runLock, so nothing runs.
func (f *folder) recordLosses() error {
	states := f.readStates()
	for allocation, s := range states {
		if s.Running {
			states[allocation] = state{Starts: s.Starts, LastExit: "lost with its supervisor"}
		}
	}
	return f.writeStates(states)
}

func (f *folder) spawn(lock, ready *os.File) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	inbox, err := f.root.OpenFile(inboxFile, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { _ = inbox.Close() }()
	output, err := f.root.OpenFile(outputFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()

	// The shell exits at once, so the supervisor is not this process's child and never becomes its zombie.
	cmd := exec.Command("/bin/sh", "-c", `"$0" &`, program)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), envSupervise+"="+f.root.Name())
	cmd.Stdout, cmd.Stderr = output, output
	cmd.ExtraFiles = []*os.File{lockFD - 3: lock, inboxFD - 3: inbox, readyFD - 3: ready}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Run()
}
