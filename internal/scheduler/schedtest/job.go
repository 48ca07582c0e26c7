package schedtest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/egret-stream/egret/scheduler"
)

// timeout bounds each wait. It is long enough for a heavily loaded machine.
const timeout = 90 * time.Second

// A Job is a job of test containers. Its methods fail the test if the scheduler fails.
type Job struct {
	scheduler.Job
	t       *testing.T
	s       scheduler.Scheduler
	reports string
}

// NewJob prepares a job without submitting it, and kills it when the test ends.
func NewJob(t *testing.T, s scheduler.Scheduler, containers ...scheduler.Container) *Job {
	t.Helper()
	program, err := os.Executable()
	Must(t, err)
	j := &Job{t: t, s: s, reports: t.TempDir()}
	j.Job = scheduler.Job{
		Name:       "egret~test~dev~" + rand.Text(),
		Command:    program,
		Env:        map[string]string{envReports: j.reports},
		Containers: containers,
	}
	t.Cleanup(func() { Must(t, s.Kill(context.Background(), j.Name)) })
	return j
}

// Small returns a container that fits anywhere.
func Small(name string) scheduler.Container {
	return scheduler.Container{Name: name, Resources: scheduler.Resources{CPU: 0.1, Memory: 128 << 20}}
}

// Submit submits the job and returns it.
func (j *Job) Submit() *Job {
	j.t.Helper()
	Must(j.t, j.s.Submit(j.t.Context(), j.Job))
	return j
}

// Update changes the job's set from its present version.
func (j *Job) Update(containers ...scheduler.Container) {
	j.t.Helper()
	Must(j.t, j.s.Update(j.t.Context(), j.Name, j.Inspect().Version, containers))
}

// Inspect returns the job's status.
func (j *Job) Inspect() scheduler.Status {
	j.t.Helper()
	status, err := j.s.Inspect(j.t.Context(), j.Name)
	Must(j.t, err)
	return status
}

// Names returns the names in the job's set, separated by spaces.
func (j *Job) Names() string {
	j.t.Helper()
	var names []string
	for _, c := range j.Inspect().Containers {
		names = append(names, c.Name)
	}
	return strings.Join(names, " ")
}

// Status returns a container's status.
func (j *Job) Status(container string) scheduler.ContainerStatus {
	j.t.Helper()
	all := j.Inspect().Containers
	i := slices.IndexFunc(all, func(c scheduler.ContainerStatus) bool { return c.Name == container })
	if i < 0 {
		j.t.Fatalf("the job has no container %s: %+v", container, all)
	}
	return all[i]
}

// Running waits until the container has a live process other than the old ones, and the scheduler says so too.
func (j *Job) Running(container string, old ...Process) Process {
	j.t.Helper()
	var p Process
	Eventually(j.t, container+" has a new process", func() bool {
		p = Process{}
		data, err := os.ReadFile(filepath.Join(j.reports, container))
		return err == nil && json.Unmarshal(data, &p) == nil && Alive(p.PID) &&
			!slices.ContainsFunc(old, func(o Process) bool { return o.PID == p.PID })
	})
	Eventually(j.t, container+" is reported as running", func() bool { return j.Status(container).Running })
	return p
}

// Terminated reports whether the process exited because it got SIGTERM.
func (j *Job) Terminated(p Process) bool {
	_, err := os.Stat(filepath.Join(j.reports, fmt.Sprint(p.PID, ".terminated")))
	return err == nil
}

// Logs returns what a container has printed so far.
func (j *Job) Logs(container string) string {
	j.t.Helper()
	logs, err := j.s.Logs(j.t.Context(), j.Name, container, false)
	Must(j.t, err)
	data, err := io.ReadAll(logs)
	Must(j.t, errors.Join(err, logs.Close()))
	return string(data)
}

// Alive reports whether a process exists. Where /proc tells, one that only waits to be reaped does not count.
func Alive(pid int) bool {
	// A process shows as a zombie once its first thread has ended, while the others still hold its files open.
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	ended := strings.Contains(string(status), "State:\tZ") && strings.Contains(string(status), "Threads:\t1\n")
	return syscall.Kill(pid, 0) == nil && !ended
}

// Eventually waits for a condition.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(timeout); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Must ends the test if err is not nil.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError ends the test unless err is target.
func WantError(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got error %v, want %q", err, target)
	}
}

// WantNoRoom ends the test unless err says that container has no place, and its cause contains the given text.
func WantNoRoom(t *testing.T, err error, container, cause string) {
	t.Helper()
	noRoom, ok := errors.AsType[*scheduler.NoRoomError](err)
	if !ok || noRoom.Container != container || !strings.Contains(noRoom.Cause, cause) {
		t.Fatalf("got error %v, want no room for %s because of %q", err, container, cause)
	}
}
