package nomad

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/scheduler"
)

// Inspect implements [scheduler.Scheduler].
func (s *Scheduler) Inspect(ctx context.Context, name string) (scheduler.Status, error) {
	job, err := s.find(ctx, name)
	if err != nil {
		return scheduler.Status{}, err
	}
	allocations, err := s.allocations(ctx, name)
	if err != nil {
		return scheduler.Status{}, err
	}
	status := scheduler.Status{Version: *job.JobModifyIndex}
	for _, group := range containerGroups(job) {
		c, err := containerOf(group)
		if err != nil {
			return scheduler.Status{}, fmt.Errorf("job %s: %w", name, err)
		}
		status.Containers = append(status.Containers, containerStatus(c, allocations))
	}
	slices.SortFunc(status.Containers, func(a, b scheduler.ContainerStatus) int {
		return strings.Compare(a.Name, b.Name)
	})
	return status, nil
}

func containerStatus(c scheduler.Container, allocations []*api.AllocationListStub) scheduler.ContainerStatus {
	status := scheduler.ContainerStatus{Container: c}
	a := current(allocations, c.Name)
	if a == nil {
		return status
	}
	status.Node, status.Allocation = a.NodeName, a.ID
	status.Running = a.ClientStatus == api.AllocClientStatusRunning && taskState(a).State == "running"
	status.Restarts, status.LastExit = int(taskState(a).Restarts), lastExit(a)
	for _, earlier := range allocations {
		if earlier.NextAllocation == a.ID {
			a = earlier
			status.Restarts += int(taskState(a).Restarts) + 1
			status.LastExit = cmp.Or(status.LastExit, lastExit(a))
		}
	}
	return status
}

// current returns the newest allocation of a container that Nomad wants to run, or nil.
func current(allocations []*api.AllocationListStub, container string) *api.AllocationListStub {
	for _, a := range allocations {
		if a.TaskGroup == container && a.DesiredStatus == api.AllocDesiredStatusRun {
			return a
		}
	}
	return nil
}

// ended reports whether an allocation has no process any more, as far as Nomad will ever know.
func ended(a *api.AllocationListStub) bool {
	return a.ClientStatus == api.AllocClientStatusComplete || a.ClientStatus == api.AllocClientStatusFailed ||
		a.ClientStatus == api.AllocClientStatusLost
}

func taskState(a *api.AllocationListStub) *api.TaskState {
	return cmp.Or(a.TaskStates[taskName], new(api.TaskState))
}

// quotedArgs is where Nomad repeats all of a task's arguments, which may be a whole script, before the cause.
var quotedArgs = regexp.MustCompile(` --- args=\[.*\]`)

// lastExit words an exit as os.ProcessState does.
func lastExit(a *api.AllocationListStub) string {
	if a.ClientStatus == api.AllocClientStatusLost {
		return "lost with node " + a.NodeName
	}
	for _, event := range slices.Backward(taskState(a).Events) {
		switch {
		case event.Type == api.TaskDriverFailure, event.Type == api.TaskSetupFailure,
			event.Type == api.TaskFailedValidation:
			return "cannot start: " + quotedArgs.ReplaceAllString(event.DisplayMessage, "")
		case event.Type != api.TaskTerminated:
		case event.Details["oom_killed"] == "true":
			return "out of memory"
		case event.Signal != 0:
			return "signal: " + syscall.Signal(event.Signal).String()
		default:
			return fmt.Sprint("exit status ", event.ExitCode)
		}
	}
	return ""
}

func hasContainer(job *api.Job, container string) bool {
	group := job.LookupTaskGroup(container)
	return group != nil && *group.Count > 0
}

func noSuchContainer(job, container string) error {
	return fmt.Errorf("job %s, container %q: %w", job, container, scheduler.ErrNotFound)
}
