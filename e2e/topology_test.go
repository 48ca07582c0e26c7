package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
)

// A topology is one that a test has submitted.
type topology struct {
	*site
	record.Topology
	records statemgr.Manager
}

// submit starts a program. When the test ends the topology is killed, and must leave nothing behind.
func (s *site) submit(name string, args ...string) *topology {
	s.t.Helper()
	return s.submitFile(name, program(s.t, name), args...)
}

// submitFile is submit for any file that egret takes.
func (s *site) submitFile(name, file string, args ...string) *topology {
	s.t.Helper()
	records, err := statemgr.Open(s.state, s.login)
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, records.Close()) })
	unique := fmt.Sprint(name, "-", suite.topologies.Add(1))
	top := &topology{s, record.Topology{Role: "default", Env: "default", Name: unique}, records}
	command := []string{"submit", s.cluster, file, unique, "--timeout", patience.String()}
	_, err = s.egret(append(command, args...)...)
	must(s.t, err)
	s.t.Cleanup(top.remove)
	return top
}

// policy writes a policy file, and gives its path.
func (s *site) policy(text string) string {
	must(s.t, os.WriteFile(s.path("policy.yaml"), []byte(text), 0o644))
	return s.path("policy.yaml")
}

// try runs a command on the topology.
func (top *topology) try(command string, args ...string) (string, error) {
	return top.egret(append([]string{command, top.cluster, top.Name, "--timeout", patience.String()}, args...)...)
}

// run is try for a command that must succeed.
func (top *topology) run(command string, args ...string) string {
	top.t.Helper()
	output, err := top.try(command, args...)
	must(top.t, err)
	return output
}

func runJSON[T any](top *topology, command string, args ...string) (value T) {
	top.t.Helper()
	must(top.t, json.Unmarshal([]byte(top.run(command, args...)), &value))
	return value
}

func (top *topology) status() control.Status {
	top.t.Helper()
	return runJSON[control.Status](top, "status", "--json")
}

func (top *topology) journal() []healthmgr.Record {
	top.t.Helper()
	return runJSON[[]healthmgr.Record](top, "explain", "--json")
}

// await gives the first status that satisfies done. It ends the test if the topology fails instead.
func (top *topology) await(what string, done func(control.Status) bool) (s control.Status) {
	top.t.Helper()
	eventually(top.t, what, func() error {
		text, err := top.try("status", "--json")
		if err != nil {
			return err
		}
		s = control.Status{}
		must(top.t, json.Unmarshal([]byte(text), &s))
		ok := done(s)
		if !ok && s.State == control.Failed {
			top.t.Fatalf("the topology failed while the test waited for %s: %v", what, s.Failure)
		}
		return unless(ok, "the status is %s", strings.Join(strings.Fields(text), " "))
	})
	return s
}

// awaitFinished also waits for the containers to be freed.
func (top *topology) awaitFinished() control.Status {
	top.t.Helper()
	s := top.await("the end", func(s control.Status) bool { return s.State == control.Finished })
	top.awaitNothingRunning()
	return s
}

func (top *topology) awaitNothingRunning() {
	top.t.Helper()
	eventually(top.t, "all processes and allocations to end", func() error {
		processes, allocations := top.processes(), top.allocations()
		return unless(len(processes)+len(allocations) == 0, "there are still %v and %v", processes, allocations)
	})
}

// awaitRecord gives the first version of the master's record that it finds to satisfy done. That is for aiming a
// fault at a moment that status does not show.
func (top *topology) awaitRecord(what string, done func(*record.Record) bool) (r *record.Record) {
	top.t.Helper()
	eventually(top.t, what, func() (err error) {
		if r, _, err = record.Get[record.Record](context.Background(), top.records, top.Node()); err != nil {
			return err
		}
		if done(r) {
			return nil
		} else if r.Phase == record.Failed {
			top.t.Fatalf("the topology failed while the test waited for %s: %v", what, r.Failure)
		}
		return fmt.Errorf("the record is %s", record.Encode(r))
	})
	return r
}

func (top *topology) record() *record.Record {
	top.t.Helper()
	return top.awaitRecord("the record", func(*record.Record) bool { return true })
}

// allocations gives the id of each allocation that has yet to end, by its group. On local there are none.
func (top *topology) allocations() map[string]string {
	top.t.Helper()
	live := map[string]string{}
	if top.nomad == nil {
		return live
	}
	all, _, err := top.nomad.Jobs().Allocations(top.Job(), true, nil)
	must(top.t, err)
	for _, a := range all {
		if a.ClientStatus == api.AllocClientStatusPending || a.ClientStatus == api.AllocClientStatusRunning {
			live[a.TaskGroup] = a.ID
		}
	}
	return live
}

func (top *topology) remove() {
	t := top.t
	top.mend()
	if t.Failed() {
		top.dump()
	}
	defer func() {
		if left := top.processes(); len(left) > 0 {
			t.Errorf("these processes are left: %v", left)
			top.signal(syscall.SIGKILL, slices.Collect(maps.Keys(left))...)
		}
	}()
	top.run("kill", "--purge")
	top.awaitNothingRunning()
	isSaved := func(name string) bool { return strings.HasPrefix(name, top.Savepoints()) }
	if files := slices.DeleteFunc(top.storedFiles(), isSaved); len(files) > 0 {
		t.Errorf("these files are left: %v", files)
	}
}

// dump logs what the topology has to say for itself.
func (top *topology) dump() {
	const lines = 150
	logTail := func(command string, args ...string) {
		output, err := top.try(command, args...)
		if err != nil {
			output += err.Error()
		}
		all := slices.Collect(strings.Lines(output))
		top.t.Logf("egret %s %s\n%s", command, strings.Join(args, " "), strings.Join(all[max(len(all)-lines, 0):], ""))
	}
	logTail("status")
	logTail("explain")
	logTail("logs", "0")
	r, _, err := record.Get[record.Record](context.Background(), top.records, top.Node())
	if err != nil {
		top.t.Log(err)
		return
	}
	for id := 1; id <= r.LastContainer; id++ {
		if _, member := r.Members[id]; member || id > r.LastContainer-4 {
			logTail("logs", fmt.Sprint(id))
		}
	}
}

// workers gives the containers that are not the master.
func workers(s control.Status) []control.Container {
	return slices.DeleteFunc(slices.Clone(s.Containers), func(c control.Container) bool { return c.ID == 0 })
}

// hostOf gives the container that runs an instance.
func hostOf(t *testing.T, s control.Status, instance string) control.Container {
	t.Helper()
	i := slices.IndexFunc(s.Containers, func(c control.Container) bool { return slices.Contains(c.Instances, instance) })
	if i < 0 {
		t.Fatalf("no container runs %s: %+v", instance, s.Containers)
	}
	return s.Containers[i]
}

func noCheckpointPending(r *record.Record) bool { return r.Pending == nil }
