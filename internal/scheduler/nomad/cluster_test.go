package nomad

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"go.uber.org/goleak"

	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
	st "github.com/egret-stream/egret/internal/scheduler/schedtest"
	"github.com/egret-stream/egret/scheduler"
)

func TestMain(m *testing.M) {
	st.Container()
	goleak.VerifyTestMain(m)
}

const (
	nodeCores = 8
	nodeMiB   = 4096
)

// TestOnARealCluster shares one cluster. Each of these tests has it to itself, and leaves it empty.
func TestOnARealCluster(t *testing.T) {
	cluster := clustertest.Nomad(t, devcluster.NomadOptions{Clients: 3, CPUMHz: nodeCores * coreMHz, MemoryMB: nodeMiB})
	for _, test := range []struct {
		name string
		run  func(*testing.T, *Scheduler)
	}{
		{"SchedulerContract", func(t *testing.T, s *Scheduler) { st.Run(t, s) }},
		{"WhatNodesCallsFreeFitsExactly", whatNodesCallsFreeFitsExactly},
		{"PreferBeatsBinPackingUntilTheNodeIsFull", preferBeatsBinPackingUntilTheNodeIsFull},
		{"UnusableNodesAreLeftOutAndExplained", unusableNodesAreLeftOutAndExplained},
		{"RoomLostAfterThePlanLeavesNothingPending", roomLostAfterThePlanLeavesNothingPending},
		{"SubmitWhoseAnswerIsLostLeavesNothing", submitWhoseAnswerIsLostLeavesNothing},
		{"OnlyOneSubmitOfANameWins", onlyOneSubmitOfANameWins},
		{"StrangersJobIsNeverTouched", strangersJobIsNeverTouched},
		{"StoppedJobIsNotRevivedAndFreesItsName", stoppedJobIsNotRevivedAndFreesItsName},
		{"RestartPlacesAnewIfTheNodeIsCutOff", restartPlacesAnewIfTheNodeIsCutOff},
		{"MissingCommandIsReportedAndRetried", missingCommandIsReportedAndRetried},
		{"LogsAreWholeAcrossFiles", logsAreWholeAcrossFiles},
		{"CollectedLogsAreGone", collectedLogsAreGone},
		{"ServerRestartIsRiddenOut", func(t *testing.T, s *Scheduler) { serverRestartIsRiddenOut(t, s, cluster) }},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(t, connect(t, Config{Address: cluster.Address})) })
	}
}

func connect(t *testing.T, config Config) *Scheduler {
	t.Helper()
	s, err := New(config)
	st.Must(t, err)
	s.timeout = time.Minute // a loaded machine is not an absent Nomad
	t.Cleanup(func() { st.Must(t, s.Close()) })
	return s
}

// intercept returns a scheduler whose requests go to handle, which may pass them on to s's cluster.
func intercept(t *testing.T, s *Scheduler, handle func(http.ResponseWriter, *http.Request, http.Handler)) *Scheduler {
	target, err := url.Parse(s.address)
	st.Must(t, err)
	nomad, transport := httputil.NewSingleHostReverseProxy(target), new(http.Transport)
	nomad.Transport = transport
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, nomad) }))
	t.Cleanup(func() {
		proxy.Close()
		transport.CloseIdleConnections()
	})
	return connect(t, Config{Address: proxy.URL})
}

func registers(r *http.Request) bool { return r.Method == http.MethodPut && r.URL.Path == "/v1/jobs" }

// pinned returns a container that can only be on the given node.
func pinned(name, node string, cores float64, mib int64) scheduler.Container {
	return scheduler.Container{
		Name:      name,
		Resources: scheduler.Resources{CPU: cores, Memory: mib * mebibyte},
		Avoid:     slices.DeleteFunc([]string{"n1", "n2", "n3"}, func(n string) bool { return n == node }),
	}
}

func wantNoJob(t *testing.T, s *Scheduler, name string) {
	t.Helper()
	if job, err := s.fetch(t.Context(), name); job != nil || err != nil {
		t.Errorf("Nomad still has job %s (error: %v)", name, err)
	}
	if variables, _, err := s.client.Variables().List(nil); len(variables) > 0 || err != nil {
		t.Errorf("Nomad still has %d variables (error: %v)", len(variables), err)
	}
}

func whatNodesCallsFreeFitsExactly(t *testing.T, s *Scheduler) {
	j := st.NewJob(t, s, pinned("a", "n1", 1.25, 1000)).Submit()
	nodes, err := s.Nodes(t.Context())
	st.Must(t, err)
	rest := pinned("rest", "n1", nodeCores-1.25, nodeMiB-1000)
	if *nodes[0].Free != rest.Resources || nodes[1].Free.CPU != nodeCores {
		t.Fatalf("n1 has %+v free and n2 %+v", *nodes[0].Free, *nodes[1].Free)
	}

	version := j.Inspect().Version
	for cause, more := range map[string]scheduler.Container{
		"1 node is out of CPU (it needs 6.751 cores), and 2 nodes are to be avoided": pinned("more", "n1", 6.751, 100),
		"all 3 nodes are out of memory (it needs 4097 MiB)": {
			Name: "more", Resources: scheduler.Resources{Memory: nodeMiB*mebibyte + 1},
		},
	} {
		st.WantNoRoom(t, s.Update(t.Context(), j.Name, version, append(j.Containers, more)), "more", cause)
	}
	st.Must(t, s.Update(t.Context(), j.Name, version, append(j.Containers, rest)))
}

func preferBeatsBinPackingUntilTheNodeIsFull(t *testing.T, s *Scheduler) {
	tempting, full := pinned("tempting", "n1", 7.5, 3800), pinned("full", "n3", nodeCores, nodeMiB)
	j := st.NewJob(t, s, tempting, full).Submit()
	a, b := st.Small("a"), st.Small("b")
	a.Prefer, b.Prefer = "n2", "n3"
	j.Update(tempting, full, a, b)
	if a, b := j.Status("a").Node, j.Status("b").Node; a != "n2" || b == "n3" || b == "" {
		t.Errorf("a is on %q and b on %q", a, b)
	}
}

func unusableNodesAreLeftOutAndExplained(t *testing.T, s *Scheduler) {
	for cause, config := range map[string]Config{
		"no node is ready and eligible in the datacenters mars": {Address: s.address, Datacenters: []string{"mars"}},
		"all 3 nodes are without a healthy exec driver":         {Address: s.address, Driver: "exec"},
	} {
		s := connect(t, config)
		if nodes, err := s.Nodes(t.Context()); len(nodes) > 0 || err != nil {
			t.Errorf("%+v has the nodes %v (error: %v)", config, nodes, err)
		}
		st.WantNoRoom(t, s.Submit(t.Context(), st.NewJob(t, s, st.Small("a")).Job), "a", cause)
	}
}

func roomLostAfterThePlanLeavesNothingPending(t *testing.T, s *Scheduler) {
	rivals := make(chan scheduler.Job, 1)
	slow := intercept(t, s, func(w http.ResponseWriter, r *http.Request, nomad http.Handler) {
		if registers(r) && len(rivals) > 0 {
			if err := s.Submit(r.Context(), <-rivals); err != nil {
				t.Error(err)
			}
		}
		nomad.ServeHTTP(w, r)
	})

	j := st.NewJob(t, s, pinned("a", "n1", 1, 128), pinned("big", "n2", 1, 3000))
	j.Secrets, j.Keys = map[string]string{"A": "a"}, map[string]string{"operator": "a"}
	rivals <- st.NewJob(t, s, pinned("rival", "n2", 1, 3000)).Job
	st.WantNoRoom(t, slow.Submit(t.Context(), j.Job), "big", "out of memory")
	wantNoJob(t, s, j.Name)

	j.Containers = j.Containers[:1]
	a := j.Submit().Running("a")
	rivals <- st.NewJob(t, s, pinned("rival", "n3", 1, 3000)).Job
	replacements := []scheduler.Container{pinned("b", "n1", 1, 128), pinned("big", "n3", 1, 3000)}
	st.WantNoRoom(t, slow.Update(t.Context(), j.Name, j.Inspect().Version, replacements), "big", "out of memory")
	st.Eventually(t, "no evaluation is waiting", func() bool {
		evaluations, _, err := s.client.Jobs().Evaluations(j.Name, nil)
		st.Must(t, err)
		return !slices.ContainsFunc(evaluations, func(e *api.Evaluation) bool {
			return e.Status == api.EvalStatusBlocked || e.Status == api.EvalStatusPending
		})
	})
	if names := j.Names(); names != "a" || j.Running("a").PID != a.PID {
		t.Errorf("the job has %s, want a, undisturbed", names)
	}
}

func submitWhoseAnswerIsLostLeavesNothing(t *testing.T, s *Scheduler) {
	lossy := intercept(t, s, func(w http.ResponseWriter, r *http.Request, nomad http.Handler) {
		if registers(r) {
			nomad.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		nomad.ServeHTTP(w, r)
	})
	j := st.NewJob(t, s, st.Small("a"))
	st.WantError(t, lossy.Submit(t.Context(), j.Job), scheduler.ErrUnreachable)
	wantNoJob(t, s, j.Name)
}

func onlyOneSubmitOfANameWins(t *testing.T, s *Scheduler) {
	j := st.NewJob(t, s, st.Small("a"))
	loser := j.Job
	j.Secrets, loser.Secrets = map[string]string{"WHO": "winner"}, map[string]string{"WHO": "loser"}
	late := intercept(t, s, func(w http.ResponseWriter, r *http.Request, nomad http.Handler) {
		if registers(r) {
			if err := s.Submit(r.Context(), j.Job); err != nil {
				t.Error(err)
			}
		}
		nomad.ServeHTTP(w, r)
	})
	st.WantError(t, late.Submit(t.Context(), loser), scheduler.ErrExists)
	if got, err := s.Secrets(t.Context(), j.Name); got["WHO"] != "winner" || j.Running("a").Env["WHO"] != "winner" {
		t.Errorf("the secrets are %v (error: %v)", got, err)
	}
}

func strangersJobIsNeverTouched(t *testing.T, s *Scheduler) {
	ctx, j := t.Context(), st.NewJob(t, s, st.Small("a"))
	task := api.NewTask("task", "raw_exec").SetConfig("command", "/bin/true")
	stranger := api.NewServiceJob(j.Name, j.Name, "global", 50).AddTaskGroup(api.NewTaskGroup("a", 0).AddTask(task))
	registered, _, err := s.client.Jobs().Register(stranger, nil)
	st.Must(t, err)

	st.WantError(t, s.Submit(ctx, j.Job), scheduler.ErrExists)
	st.WantError(t, s.Update(ctx, j.Name, registered.JobModifyIndex, nil), scheduler.ErrNotFound)
	st.WantError(t, s.Restart(ctx, j.Name, "a"), scheduler.ErrNotFound)
	st.Must(t, s.Kill(ctx, j.Name))
	if now, err := s.fetch(ctx, j.Name); now == nil || *now.JobModifyIndex != registered.JobModifyIndex {
		t.Errorf("the stranger's job was changed (error: %v)", err)
	}
}

func stoppedJobIsNotRevivedAndFreesItsName(t *testing.T, s *Scheduler) {
	j := st.NewJob(t, s, st.Small("a")).Submit()
	first, version := j.Running("a"), j.Inspect().Version
	_, err := s.deregister(t.Context(), j.Name, false)
	st.Must(t, err)
	st.WantError(t, s.Update(t.Context(), j.Name, version, j.Containers), scheduler.ErrNotFound)
	j.Submit()
	if st.Alive(first.PID) {
		t.Error("the stopped job's process outlived the new job's Submit")
	}
}

func restartPlacesAnewIfTheNodeIsCutOff(t *testing.T, s *Scheduler) {
	cutOff := intercept(t, s, func(w http.ResponseWriter, r *http.Request, nomad http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/v1/client/") {
			http.Error(w, "No path to node", http.StatusNotFound)
			return
		}
		nomad.ServeHTTP(w, r)
	})
	j := st.NewJob(t, s, st.Small("a")).Submit()
	first, before := j.Running("a"), j.Status("a")
	st.Must(t, cutOff.Restart(t.Context(), j.Name, "a"))
	j.Running("a", first)
	if after := j.Status("a"); after.Allocation == before.Allocation || after.Restarts != 1 {
		t.Errorf("the status went from %+v to %+v", before, after)
	}
}

func missingCommandIsReportedAndRetried(t *testing.T, s *Scheduler) {
	j := st.NewJob(t, s, st.Small("a"))
	program := j.Command
	j.Command = filepath.Join(t.TempDir(), "missing")
	j.Submit()
	st.Eventually(t, "the cause is known", func() bool { return strings.Contains(j.Status("a").LastExit, j.Command) })
	st.Must(t, syscall.Symlink(program, j.Command))
	st.Must(t, s.Restart(t.Context(), j.Name, "a"))
	j.Running("a")
}

func logsAreWholeAcrossFiles(t *testing.T, s *Scheduler) {
	const lines = 50_000 // of 100 bytes
	j := st.NewJob(t, s, st.Small("a"))
	j.Command, j.Args = "/bin/sh", []string{"-c", fmt.Sprintf(
		`awk 'BEGIN { for (i = 1; i <= %d; i++) printf "%%099d\n", i }'; printf %d; exec sleep 600`, lines, lines+1)}
	j.Submit()
	var logs string
	st.Eventually(t, "all is printed", func() bool {
		logs = j.Logs("a")
		return strings.HasSuffix(logs, fmt.Sprintln(lines+1))
	})
	for i, line := range strings.Fields(logs) {
		if n, _ := strconv.Atoi(line); n != i+1 {
			t.Fatalf("line %d is %s", i+1, line)
		}
	}
}

func collectedLogsAreGone(t *testing.T, s *Scheduler) {
	j := st.NewJob(t, s, st.Small("a")).Submit()
	j.Running("a")
	allocation := &api.Allocation{ID: j.Status("a").Allocation}
	j.Update()
	gone := func() bool {
		logs, err := s.Logs(t.Context(), j.Name, "a", false)
		if err == nil {
			st.Must(t, logs.Close())
			return false
		}
		st.WantError(t, err, scheduler.ErrLogsGone)
		return true
	}
	st.Eventually(t, "the node has collected the allocation", func() bool {
		allocations, err := s.allocations(t.Context(), j.Name)
		st.Must(t, err)
		if !ended(allocations[0]) {
			return false
		}
		_, _ = s.client.Raw().Query("/v1/client/allocation/"+allocation.ID+"/gc", nil, nil) // it refuses at first
		return gone()
	})
	st.Eventually(t, "the server has collected the allocation", func() bool {
		st.Must(t, s.client.System().GarbageCollect())
		allocations, err := s.allocations(t.Context(), j.Name)
		return err == nil && len(allocations) == 0
	})
	if !gone() || j.Names() != "" {
		t.Error("the logs are back, or the ended job has containers")
	}
}

func serverRestartIsRiddenOut(t *testing.T, s *Scheduler, cluster *devcluster.Nomad) {
	j := st.NewJob(t, s, st.Small("a")).Submit()
	a := j.Running("a")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	logs, err := s.Logs(ctx, j.Name, "a", true)
	st.Must(t, err)
	defer logs.Close()

	cluster.StopServer()
	_, err = s.Inspect(ctx, j.Name)
	st.Must(t, syscall.Kill(a.PID, syscall.SIGUSR2))
	st.Must(t, cluster.StartServer(ctx))
	st.WantError(t, err, scheduler.ErrUnreachable)

	j.Update(st.Small("a"), st.Small("b"))
	j.Running("b")
	if j.Running("a").PID != a.PID {
		t.Error("the container did not survive")
	}
	var got []string
	for lines := bufio.NewScanner(logs); len(got) < 3 && lines.Scan(); {
		got = append(got, lines.Text())
	}
	slices.Sort(got)
	if want := []string{fmt.Sprint("err ", a.PID), fmt.Sprint("out ", a.PID), "ping"}; !slices.Equal(got, want) {
		t.Errorf("followed %q, want %q", got, want)
	}
	st.Must(t, s.Kill(ctx, j.Name))
	if _, err := io.ReadAll(logs); errors.Join(err, ctx.Err()) != nil {
		t.Errorf("following did not end with the job: %v", errors.Join(err, ctx.Err()))
	}
}
