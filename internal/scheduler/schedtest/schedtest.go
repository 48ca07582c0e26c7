// Package schedtest is the test suite that every scheduler must pass. Its containers are the test binary itself, so
// the scheduler's nodes must be on this machine, and TestMain must call [Container].
package schedtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/egret-stream/egret/scheduler"
)

// Run tests a scheduler that has three nodes, with room for about ten small containers each.
func Run(t *testing.T, s scheduler.Scheduler) {
	for name, test := range map[string]func(*testing.T, scheduler.Scheduler){
		"ContainersLearnWhoAndWhereTheyAre":     containersLearnWhoAndWhereTheyAre,
		"ArgsAndEnvArriveExactly":               argsAndEnvArriveExactly,
		"UnicodeIsNotNormalized":                unicodeIsNotNormalized,
		"SecretsReachOnlyTheirOwnUntilKill":     secretsReachOnlyTheirOwnUntilKill,
		"KillDoesNotWaitOutTheGrace":            killDoesNotWaitOutTheGrace,
		"NameIsTakenUntilKill":                  nameIsTakenUntilKill,
		"UnknownThingsAreNotFound":              unknownThingsAreNotFound,
		"BadJobsAreRefused":                     badJobsAreRefused,
		"UpdateLeavesOtherContainersAlone":      updateLeavesOtherContainersAlone,
		"OnlyOneUpdateOfAVersionWins":           onlyOneUpdateOfAVersionWins,
		"NoRoomChangesNothing":                  noRoomChangesNothing,
		"DeadContainersComeBack":                deadContainersComeBack,
		"RestartReplacesAFrozenProcess":         restartReplacesAFrozenProcess,
		"EndedJobKeepsItsLogsAndCanRunAgain":    endedJobKeepsItsLogsAndCanRunAgain,
		"FollowedLogsGoOnAcrossRestartsAndStop": followedLogsGoOnAcrossRestartsAndStop,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// NodeNames lists the names of a scheduler's three nodes.
func NodeNames(t *testing.T, s scheduler.Scheduler) []string {
	t.Helper()
	nodes, err := s.Nodes(t.Context())
	Must(t, err)
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	if len(names) != 3 || !slices.IsSorted(names) {
		t.Fatalf("the nodes are %q, want three in order", names)
	}
	return names
}

func containersLearnWhoAndWhereTheyAre(t *testing.T, s scheduler.Scheduler) {
	nodes := NodeNames(t, s)
	a, b, c := Small("a"), Small("b"), Small("master-c")
	a.Prefer = nodes[2]
	b.Prefer, b.Avoid = nodes[0], []string{nodes[0], nodes[2]}
	c.Prefer, c.Avoid = "a-node-that-is-gone", nodes[1:]
	j := NewJob(t, s, a, b, c).Submit()

	for i, c := range j.Containers {
		node := nodes[2-i]
		if got := j.Status(c.Name); got.Node != node || got.Allocation == "" || !reflect.DeepEqual(got.Container, c) {
			t.Errorf("right after Submit the status is %+v, want %+v on %s", got, c, node)
		}
	}
	for i, c := range j.Containers {
		p := j.Running(c.Name)
		if name, node := p.Env[scheduler.EnvContainer], p.Env[scheduler.EnvNode]; name != c.Name || node != nodes[2-i] {
			t.Errorf("%s on %s was told that it is %s on %s", c.Name, nodes[2-i], name, node)
		}
		for _, address := range p.Listening {
			if !strings.HasPrefix(address, "127.0.0.1:") {
				t.Errorf("%s listens on %s, want loopback", c.Name, address)
			}
		}
	}
}

func argsAndEnvArriveExactly(t *testing.T, s scheduler.Scheduler) { wantExactly(t, s) }

func unicodeIsNotNormalized(t *testing.T, s scheduler.Scheduler) {
	wantExactly(t, s, "he\u0301ron")
	wantExactly(t, s, "\ufeffa")
}

func wantExactly(t *testing.T, s scheduler.Scheduler, extra ...string) {
	j := NewJob(t, s, Small("a"))
	j.Args = []string{
		"", " two  words ", "${NOMAD_TASK_NAME}", "${node.unique.name}", "${attr.nothing}", "${unknown}", "$${x}",
		"${", "${}", "${${a}}", "}${a", "$", "$$", "$HOME", "$(id) `id`", `{{ env "HOME" }}`, "%{ if true }", `"'\`,
		"line\n${b\n}\r\n\tend\n", "héron 🪶", "<&>", "${secret.a.b}", "${meta.x} ${attr.kernel.name}", "\\${a}",
		"$$${a}", "%%{a}", "%%%{", "$%{a}%${b}", "100%", "$\n", "a\rb", "${~ a ~}", "\x01\x7f\ufeff",
	}
	j.Args = append(j.Args, extra...)
	for i, arg := range j.Args {
		j.Env[fmt.Sprint("VALUE_", i)] = arg
	}
	j.Secrets = map[string]string{"SECRET_COMMENT": "a # b", "SECRET_LINES": "a\nB=c\u2028", "export": "'a'"}
	for i, arg := range j.Args {
		j.Secrets[fmt.Sprint("SECRET_", i)] = arg
	}
	j.Env["REFERENCE"] = "${VALUE_1}"
	j.Args = append(j.Args, "${VALUE_1}")
	j.Submit()
	j.Update(Small("a"), Small("added"))

	for _, name := range []string{"a", "added"} {
		p := j.Running(name)
		if !slices.Equal(p.Args, j.Args) {
			t.Errorf("%s got the arguments\n%q, want\n%q", name, p.Args, j.Args)
		}
		wantEnv(t, name, p, j.Env)
		wantEnv(t, name, p, j.Secrets)
	}
}

func wantEnv(t *testing.T, container string, p Process, variables map[string]string) {
	t.Helper()
	for variable, want := range variables {
		if got, ok := p.Env[variable]; !ok || got != want {
			t.Errorf("%s got %s=%q (set: %v), want %q", container, variable, got, ok, want)
		}
	}
}

func secretsReachOnlyTheirOwnUntilKill(t *testing.T, s scheduler.Scheduler) {
	const late = "the-longest-possible"
	ctx, j := t.Context(), NewJob(t, s, Small("a"))
	j.Name += strings.Repeat("_", scheduler.MaxJobName-len(j.Name))
	j.Env["A"], j.Env["B"] = "plain", "plain"
	j.Secrets = map[string]string{"A": "secret", "B": "secret"}
	j.Private = map[string]map[string]string{late: {"B": "private"}, "a": {}}
	j.Keys = map[string]string{"observer": "look\n", late: "touch"}
	j.Submit().Update(Small("a"), Small(late))

	rival := j.Job
	rival.Secrets, rival.Keys = map[string]string{"A": "rival"}, map[string]string{"observer": "rival"}
	WantError(t, s.Submit(ctx, rival), scheduler.ErrExists)
	first := j.Running(late)
	Must(t, s.Restart(ctx, j.Name, late))
	wantEnv(t, late, j.Running(late, first), map[string]string{"A": "secret", "B": "private"})
	wantEnv(t, "a", j.Running("a"), j.Secrets)
	if got, err := s.Secrets(ctx, j.Name); err != nil || !maps.Equal(got, j.Secrets) {
		t.Errorf("the secrets are %v (error: %v)", got, err)
	}
	for name, want := range j.Keys {
		if got, err := s.Key(ctx, j.Name, name); err != nil || got != want {
			t.Errorf("the key %s is %q (error: %v)", name, got, err)
		}
	}
	for _, name := range []string{"other", "", "../observer"} {
		_, err := s.Key(ctx, j.Name, name)
		WantError(t, err, scheduler.ErrNotFound)
	}

	Must(t, s.Kill(ctx, j.Name))
	_, err := s.Secrets(ctx, j.Name)
	WantError(t, err, scheduler.ErrNotFound)
	_, err = s.Key(ctx, j.Name, "observer")
	WantError(t, err, scheduler.ErrNotFound)

	j.Secrets, j.Private, j.Keys = nil, nil, nil
	if got, err := s.Secrets(ctx, j.Submit().Name); err != nil || len(got) > 0 {
		t.Errorf("the name's next job has the secrets %v (error: %v)", got, err)
	}
}

func killDoesNotWaitOutTheGrace(t *testing.T, s scheduler.Scheduler) {
	j := NewJob(t, s, Small("a"))
	j.Env[EnvStubborn] = "1"
	p, began := j.Submit().Running("a"), time.Now()
	Must(t, s.Kill(t.Context(), j.Name))
	if took := time.Since(began); Alive(p.PID) || took < 5*time.Second || took >= 30*time.Second {
		t.Errorf("Kill took %v (alive: %v)", took, Alive(p.PID))
	}
}

func nameIsTakenUntilKill(t *testing.T, s scheduler.Scheduler) {
	j := NewJob(t, s, Small("a"))
	j.Name += strings.Repeat("_", scheduler.MaxJobName-len(j.Name))
	first := j.Submit().Running("a")
	WantError(t, s.Submit(t.Context(), j.Job), scheduler.ErrExists)
	if !Alive(first.PID) {
		t.Fatal("a refused Submit stopped the job of that name")
	}

	Must(t, s.Kill(t.Context(), j.Name))
	if Alive(first.PID) || !j.Terminated(first) {
		t.Errorf("after Kill: alive %v, got SIGTERM %v", Alive(first.PID), j.Terminated(first))
	}
	_, err := s.Inspect(t.Context(), j.Name)
	WantError(t, err, scheduler.ErrNotFound)

	j.Submit().Running("a", first)
	if logs := j.Logs("a"); strings.Contains(logs, fmt.Sprintf("out %d\n", first.PID)) {
		t.Errorf("the new job has the logs of the killed one: %q", logs)
	}
}

func unknownThingsAreNotFound(t *testing.T, s scheduler.Scheduler) {
	ctx, j := t.Context(), NewJob(t, s, Small("a")).Submit()
	for _, job := range []string{"egret~no~such~job", "", "..", j.Name + "/allocations", j.Name[:len(j.Name)-1]} {
		_, err := s.Inspect(ctx, job)
		WantError(t, err, scheduler.ErrNotFound)
		_, err = s.Logs(ctx, job, "a", false)
		WantError(t, err, scheduler.ErrNotFound)
		WantError(t, s.Update(ctx, job, 1, nil), scheduler.ErrNotFound)
		WantError(t, s.Restart(ctx, job, "a"), scheduler.ErrNotFound)
		Must(t, s.Kill(ctx, job))
	}
	for _, container := range []string{"b", "", ".."} {
		_, err := s.Logs(ctx, j.Name, container, false)
		WantError(t, err, scheduler.ErrNotFound)
		WantError(t, s.Restart(ctx, j.Name, container), scheduler.ErrNotFound)
	}
	j.Running("a")
}

func badJobsAreRefused(t *testing.T, s scheduler.Scheduler) {
	good := NewJob(t, s)
	for want, spoil := range map[string]func(*scheduler.Job){
		`job name "a/b"`:         func(j *scheduler.Job) { j.Name = "a/b" },
		"not an absolute path":   func(j *scheduler.Job) { j.Command = "egret" },
		"without NUL":            func(j *scheduler.Job) { j.Args = []string{"a\x00"} },
		"variable A must be":     func(j *scheduler.Job) { j.Env["A"] = "\xff" },
		`variable name "A=B"`:    func(j *scheduler.Job) { j.Env["A=B"] = "" },
		"variable S must be":     func(j *scheduler.Job) { j.Secrets = map[string]string{"S": "\x00"} },
		"60 KiB is the most":     func(j *scheduler.Job) { j.Secrets = map[string]string{"S": strings.Repeat("s", 1<<16)} },
		`key name "a/b"`:         func(j *scheduler.Job) { j.Keys = map[string]string{"a/b": ""} },
		`container name "}}"`:    func(j *scheduler.Job) { j.Private = map[string]map[string]string{"}}": nil} },
		`label "a"="${x}"`:       func(j *scheduler.Job) { j.Labels = map[string]string{"a": "${x}"} },
		"command and a download": func(j *scheduler.Job) { j.Download = new(scheduler.Download) },
		`endpoint "http://${x}"`: func(j *scheduler.Job) {
			j.Command, j.Download = "", &scheduler.Download{Endpoint: "http://${x}", Region: "r", Bucket: "b", Key: "k"}
		},
		"no containers":          func(j *scheduler.Job) { j.Containers = nil },
		`container name "../a"`:  func(j *scheduler.Job) { j.Containers[0].Name = "../a" },
		"two containers named a": func(j *scheduler.Job) { j.Containers = append(j.Containers, Small("a")) },
		"NaN cores":              func(j *scheduler.Job) { j.Containers[0].Resources.CPU = math.NaN() },
	} {
		job := good.Job
		job.Env, job.Containers = maps.Clone(job.Env), []scheduler.Container{Small("a")}
		spoil(&job)
		if err := s.Submit(t.Context(), job); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
		_, err := s.Inspect(t.Context(), job.Name)
		WantError(t, err, scheduler.ErrNotFound)
	}
}

func updateLeavesOtherContainersAlone(t *testing.T, s scheduler.Scheduler) {
	j := NewJob(t, s, Small("kept"), Small("removed")).Submit()
	kept, removed := j.Running("kept"), j.Running("removed")
	before := j.Status("kept")

	changed := Small("kept")
	changed.Resources.CPU, changed.Avoid = 0.2, []string{before.Node}
	j.Update(Small("added"), changed)
	j.Running("added")
	Eventually(t, "the removed container is gone", func() bool { return !Alive(removed.PID) })

	if got := j.Names(); got != "added kept" {
		t.Errorf("the job has %s, want added and kept", got)
	}
	if after := j.Status("kept"); !Alive(kept.PID) || !reflect.DeepEqual(after, before) {
		t.Errorf("the kept container went from %+v to %+v (alive: %v)", before, after, Alive(kept.PID))
	}
	if !j.Terminated(removed) {
		t.Error("the removed container got no SIGTERM")
	}
	wantLogs(t, j, "removed", removed)
}

func onlyOneUpdateOfAVersionWins(t *testing.T, s scheduler.Scheduler) {
	j := NewJob(t, s, Small("a")).Submit()
	version := j.Inspect().Version
	j.Update(Small("a")) // even one that changes nothing uses up the version
	WantError(t, s.Update(t.Context(), j.Name, version, nil), scheduler.ErrConflict)
	WantError(t, s.Update(t.Context(), j.Name, 0, nil), scheduler.ErrConflict)

	version = j.Inspect().Version
	errs := make([]error, 4)
	var racers sync.WaitGroup
	for i := range errs {
		racers.Go(func() {
			errs[i] = s.Update(t.Context(), j.Name, version, []scheduler.Container{Small(fmt.Sprint("c", i))})
		})
	}
	racers.Wait()
	winner := slices.Index(errs, nil)
	for i, err := range errs {
		if i != winner {
			WantError(t, err, scheduler.ErrConflict)
		}
	}
	if got := j.Names(); got != fmt.Sprint("c", winner) {
		t.Errorf("the job has %s, but update %d won", got, winner)
	}
}

func noRoomChangesNothing(t *testing.T, s scheduler.Scheduler) {
	homeless := Small("homeless")
	homeless.Avoid = NodeNames(t, s)
	j := NewJob(t, s, Small("a"), homeless)
	WantNoRoom(t, s.Submit(t.Context(), j.Job), "homeless", "avoid")
	_, err := s.Inspect(t.Context(), j.Name)
	WantError(t, err, scheduler.ErrNotFound)

	j.Containers = j.Containers[:1]
	a := j.Submit().Running("a")
	err = s.Update(t.Context(), j.Name, j.Inspect().Version, []scheduler.Container{Small("b"), homeless})
	WantNoRoom(t, err, "homeless", "avoid")
	if got := j.Names(); got != "a" || !Alive(a.PID) {
		t.Errorf("the job has %s (a alive: %v), want a, undisturbed", got, Alive(a.PID))
	}
}

func deadContainersComeBack(t *testing.T, s scheduler.Scheduler) {
	j := NewJob(t, s, Small("a"), Small("b")).Submit()
	runs := map[string][]Process{"a": {j.Running("a")}, "b": {j.Running("b")}}
	allocation := j.Status("a").Allocation
	for i, death := range []struct {
		signal syscall.Signal
		exit   string
	}{{syscall.SIGKILL, "signal: killed"}, {syscall.SIGUSR1, "exit status 3"}, {syscall.SIGTERM, "exit status 0"}} {
		for _, past := range runs {
			Must(t, syscall.Kill(past[i].PID, death.signal))
		}
		for name, past := range runs {
			runs[name] = append(past, j.Running(name, past...))
			Eventually(t, name+"'s restart is counted", func() bool { return j.Status(name).Restarts == i+1 })
			if got := j.Status(name).LastExit; got != death.exit {
				t.Errorf("%s's last exit is %q, want %q", name, got, death.exit)
			}
		}
	}
	if got := j.Status("a").Allocation; got != allocation {
		t.Errorf("restarts changed the allocation from %s to %s", allocation, got)
	}
	wantLogs(t, j, "a", runs["a"]...)
}

func restartReplacesAFrozenProcess(t *testing.T, s scheduler.Scheduler) {
	j := NewJob(t, s, Small("a"), Small("b")).Submit()
	a, b := j.Running("a"), j.Running("b")
	Must(t, syscall.Kill(a.PID, syscall.SIGSTOP))
	Must(t, s.Restart(t.Context(), j.Name, "a"))
	j.Running("a", a)
	if Alive(a.PID) || !Alive(b.PID) {
		t.Errorf("alive: the frozen process %v, its neighbour %v", Alive(a.PID), Alive(b.PID))
	}
}

func endedJobKeepsItsLogsAndCanRunAgain(t *testing.T, s scheduler.Scheduler) {
	j := NewJob(t, s, Small("a")).Submit()
	first := j.Running("a")
	allocation := j.Status("a").Allocation
	j.Update()
	Eventually(t, "the container is gone", func() bool { return !Alive(first.PID) })
	if got := j.Names(); got != "" {
		t.Errorf("the ended job has %s", got)
	}
	WantError(t, s.Submit(t.Context(), j.Job), scheduler.ErrExists)
	wantLogs(t, j, "a", first)

	j.Update(Small("a"))
	second := j.Running("a", first)
	if got := j.Status("a"); got.Allocation == allocation || got.Restarts != 0 {
		t.Errorf("the name's new bearer has the status %+v, want a new allocation and no restarts", got)
	}
	wantLogs(t, j, "a", first, second)
}

func followedLogsGoOnAcrossRestartsAndStop(t *testing.T, s scheduler.Scheduler) {
	j := NewJob(t, s, Small("a")).Submit()
	ctx, cancel := context.WithTimeout(t.Context(), 3*timeout)
	defer cancel()
	logs, err := s.Logs(ctx, j.Name, "a", true) // perhaps before the container runs
	Must(t, err)
	lines := bufio.NewScanner(logs)
	expect := func(want ...string) {
		t.Helper()
		got := make([]string, len(want))
		for i := range got {
			lines.Scan()
			got[i] = lines.Text()
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("read %q (error: %v), want %q", got, lines.Err(), want)
		}
	}

	first := j.Running("a")
	expect(fmt.Sprint("err ", first.PID), fmt.Sprint("out ", first.PID))
	Must(t, syscall.Kill(first.PID, syscall.SIGUSR2))
	expect("ping")
	Must(t, s.Restart(ctx, j.Name, "a"))
	second := j.Running("a", first)
	expect(fmt.Sprint("err ", second.PID), fmt.Sprint("out ", second.PID))

	cancel()
	rest, err := io.ReadAll(logs)
	if err := errors.Join(err, logs.Close()); err != nil || len(rest) > 0 {
		t.Errorf("after its context ended the reader gave %q and %v, want a plain end", rest, err)
	}
}

// wantLogs waits until the logs hold both lines of each process, once.
func wantLogs(t *testing.T, j *Job, container string, processes ...Process) {
	t.Helper()
	var want []string
	for _, p := range processes {
		want = append(want, fmt.Sprintf("out %d\n", p.PID), fmt.Sprintf("err %d\n", p.PID))
	}
	slices.Sort(want)
	Eventually(t, fmt.Sprintf("%s's logs are %q", container, want), func() bool {
		return slices.Equal(slices.Sorted(strings.Lines(j.Logs(container))), want)
	})
}
