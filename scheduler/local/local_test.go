package local

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	st "github.com/egret-stream/egret/internal/scheduler/schedtest"
	"github.com/egret-stream/egret/scheduler"
)

// envEndJob makes a container end its own job, as a master does. It holds the scheduler's folder.
const envEndJob = "LOCALTEST_END_JOB"

func TestMain(m *testing.M) {
	Supervise()
	if dir := os.Getenv(envEndJob); dir != "" {
		fmt.Println("ending the job")
		fmt.Println(New(dir, 3).Update(context.Background(), os.Args[1], 1, nil))
		time.Sleep(time.Hour)
	}
	st.Container()
	goleak.VerifyTestMain(m)
}

func newScheduler(t *testing.T) *Scheduler {
	return New(filepath.Join(t.TempDir(), "a folder [*]"), 3)
}

func shellJob(t *testing.T, s *Scheduler, script string) *st.Job {
	j := st.NewJob(t, s, st.Small("a"))
	j.Command, j.Args = "/bin/sh", []string{"-c", script}
	return j
}

func awaitEnd(t *testing.T, pids ...int) {
	t.Helper()
	for _, pid := range pids {
		st.Eventually(t, fmt.Sprintf("process %d is gone", pid), func() bool { return !st.Alive(pid) })
	}
}

func TestSchedulerContract(t *testing.T) {
	st.Run(t, newScheduler(t))
}

func TestContainersGoToTheLeastUsedNode(t *testing.T) {
	picky := st.Small("d")
	picky.Prefer = "n1"
	j := st.NewJob(t, newScheduler(t), st.Small("a"), st.Small("b"), picky).Submit()
	j.Update(st.Small("a"), st.Small("c"), picky)
	for name, want := range map[string]string{"a": "n2", "c": "n3", "d": "n1"} {
		if got := j.Status(name).Node; got != want {
			t.Errorf("%s is on %s, want %s", name, got, want)
		}
	}
}

func TestContainersInheritTheEnvironmentAndHaveTheirOwnFolders(t *testing.T) {
	t.Setenv("INHERITED", "yes")
	t.Setenv("OVERRIDDEN", "no")
	j := st.NewJob(t, newScheduler(t), st.Small("a"))
	j.Env["OVERRIDDEN"] = "yes"
	j.Submit()
	t.Setenv("INHERITED", "from the updater")
	j.Update(st.Small("a"), st.Small("b"))

	a, b := j.Running("a"), j.Running("b")
	for name, want := range map[string]string{"INHERITED": "yes", "OVERRIDDEN": "yes", envSupervise: ""} {
		if b.Env[name] != want {
			t.Errorf("%s is %q, want %q", name, b.Env[name], want)
		}
	}
	if a.Dir == b.Dir {
		t.Errorf("both containers work in %s", a.Dir)
	}
}

func TestDataIsPrivateAndKillRemovesIt(t *testing.T) {
	s := newScheduler(t)
	j := st.NewJob(t, s, st.Small("a"))
	j.Secrets = map[string]string{"PASSWORD": "secret"}
	p := j.Submit().Running("a")
	st.Must(t, filepath.Walk(s.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	st.Must(t, s.Kill(t.Context(), j.Name))
	if left, err := os.ReadDir(s.dir); err != nil || len(left) > 0 {
		t.Errorf("Kill left %v (error: %v)", left, err)
	}
	awaitEnd(t, p.Parent)
}

func TestMissingCommandIsRefused(t *testing.T) {
	s := newScheduler(t)
	j := st.NewJob(t, s, st.Small("a"))
	j.Command = filepath.Join(t.TempDir(), "missing")
	if err := s.Submit(t.Context(), j.Job); err == nil || !strings.Contains(err.Error(), j.Command) {
		t.Errorf("got error %v, want one that names the command", err)
	}
}

func TestProgramThatForgotSuperviseFailsAndLeavesNothing(t *testing.T) {
	t.Setenv(envSupervise, "set, as in a supervisor that went on to run main")
	s := newScheduler(t)
	err := s.Submit(t.Context(), st.NewJob(t, s, st.Small("a")).Job)
	if err == nil || !strings.Contains(err.Error(), "local.Supervise") {
		t.Errorf("got error %v, want one that names local.Supervise", err)
	}
	if left, _ := os.ReadDir(s.dir); len(left) > 0 {
		t.Errorf("Submit left %v", left)
	}
}

func TestContainerCanEndItsOwnJob(t *testing.T) {
	s := newScheduler(t)
	j := st.NewJob(t, s, st.Small("master"))
	j.Args, j.Env[envEndJob] = []string{j.Name}, s.dir
	j.Submit()
	f, err := s.open(j.Name)
	st.Must(t, err)
	defer f.close()
	st.Eventually(t, "the supervisor has exited", func() bool { return !f.tell("") })
	if names, logs := j.Names(), j.Logs("master"); names != "" || strings.Count(logs, "ending") != 1 {
		t.Errorf("the job has %q, and the logs are %q", names, logs)
	}
}

func TestUpdateThatMeetsAnExitingSupervisorIsNotLost(t *testing.T) {
	s := newScheduler(t)
	j := st.NewJob(t, s, st.Small("a")).Submit()
	p := j.Running("a")
	for i := range uint64(10) {
		// Inspect would revive the supervisor, so the versions are counted here.
		st.Must(t, s.Update(t.Context(), j.Name, 2*i+1, nil))
		time.Sleep(time.Duration(i) * 300 * time.Microsecond) // varies the race; no outcome depends on it
		st.Must(t, s.Update(t.Context(), j.Name, 2*i+2, j.Containers))
		p = j.Running("a", p)
	}
}

func TestStubbornContainerIsKilledAfterTheGracePeriod(t *testing.T) {
	s := newScheduler(t)
	s.grace = 300 * time.Millisecond
	j := st.NewJob(t, s, st.Small("a"))
	j.Env[st.EnvStubborn] = "1"
	p := j.Submit().Running("a")
	began := time.Now()
	st.Must(t, s.Kill(t.Context(), j.Name))
	if took := time.Since(began); st.Alive(p.PID) || took < s.grace {
		t.Errorf("Kill returned after %v (alive: %v)", took, st.Alive(p.PID))
	}
}

func TestFrozenContainerIsThawedToStop(t *testing.T) {
	s := newScheduler(t)
	j := st.NewJob(t, s, st.Small("a")).Submit()
	p := j.Running("a")
	st.Must(t, syscall.Kill(p.PID, syscall.SIGSTOP))
	st.Must(t, s.Kill(t.Context(), j.Name))
	if !j.Terminated(p) {
		t.Error("the frozen container had no chance to handle SIGTERM")
	}
}

func TestRestartAndKillNeedNoLockThatAFrozenUpdaterHolds(t *testing.T) {
	s := newScheduler(t)
	j := st.NewJob(t, s, st.Small("a")).Submit()
	p := j.Running("a")
	f, err := s.open(j.Name)
	st.Must(t, err)
	defer f.close()
	lock, err := f.lock(t.Context(), specLock, "update it", patience)
	st.Must(t, err)
	defer func() { _ = lock.Close() }()

	st.Must(t, s.Restart(t.Context(), j.Name, "a"))
	p = j.Running("a", p)
	st.Must(t, s.Kill(t.Context(), j.Name))
	awaitEnd(t, p.PID)
}

func TestCrashLoopBacksOff(t *testing.T) {
	began := time.Now()
	j := shellJob(t, newScheduler(t), "exit 2").Submit()
	st.Eventually(t, "it has restarted four times", func() bool { return j.Status("a").Restarts >= 4 })
	if took, exit := time.Since(began), j.Status("a").LastExit; took < 7*minBackoff || exit != "exit status 2" {
		t.Errorf("four restarts took %v, and the last exit is %q", took, exit)
	}
}

func TestKilledSupervisorTakesDescendantsAlongAndIsReplaced(t *testing.T) {
	j := shellJob(t, newScheduler(t), `sleep 600 & echo $PPID $$ $!; wait`).Submit()
	st.Eventually(t, "it has printed", func() bool { return strings.HasSuffix(j.Logs("a"), "\n") })
	st.Eventually(t, "it runs", func() bool { return j.Status("a").Running })
	var supervisor, shell, child int
	_, err := fmt.Sscan(j.Logs("a"), &supervisor, &shell, &child)
	st.Must(t, err)
	st.Must(t, syscall.Kill(supervisor, syscall.SIGKILL))
	awaitEnd(t, supervisor, shell, child)

	if got := j.Status("a"); got.LastExit != "lost with its supervisor" || got.Running && got.Restarts == 0 {
		t.Errorf("the status hides the loss: %+v", got)
	}
	st.Eventually(t, "it runs again", func() bool { got := j.Status("a"); return got.Running && got.Restarts == 1 })
}

func TestUpdateAndKillWorkWithoutASupervisor(t *testing.T) {
	s := newScheduler(t)
	j := st.NewJob(t, s, st.Small("a")).Submit()
	a, version := j.Running("a"), j.Inspect().Version
	st.Must(t, syscall.Kill(a.Parent, syscall.SIGKILL))
	awaitEnd(t, a.Parent)
	st.Must(t, s.Update(t.Context(), j.Name, version, []scheduler.Container{st.Small("b")}))
	b := j.Running("b")

	st.Must(t, syscall.Kill(b.Parent, syscall.SIGKILL))
	st.Must(t, s.Kill(t.Context(), j.Name))
	awaitEnd(t, a.PID, b.PID)
}

func TestDeletingTheFolderStopsEverything(t *testing.T) {
	s := newScheduler(t)
	p := st.NewJob(t, s, st.Small("a")).Submit().Running("a")
	st.Must(t, os.RemoveAll(s.dir))
	awaitEnd(t, p.PID, p.Parent)
}

func TestDamagedSpecIsNamedAndCanBeKilled(t *testing.T) {
	s := newScheduler(t)
	j := st.NewJob(t, s, st.Small("a")).Submit()
	p := j.Running("a")
	path := filepath.Join(s.path(j.Name), specFile)
	st.Must(t, os.WriteFile(path, []byte("{"), 0o600))
	if _, err := s.Inspect(t.Context(), j.Name); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got error %v, want one that names %s", err, path)
	}
	st.Must(t, s.Kill(t.Context(), j.Name))
	awaitEnd(t, p.PID)
}

func TestLogsKeepOnlyTheirUnbrokenEnd(t *testing.T) {
	const lines = 100_000 // of 100 bytes
	script := fmt.Sprintf(`awk 'BEGIN { for (i = 1; i <= %d; i++) printf "%%099d\n", i }'; exec sleep 600`, lines)
	j := shellJob(t, newScheduler(t), script).Submit()
	st.Eventually(t, "all is printed", func() bool { return strings.HasSuffix(j.Logs("a"), fmt.Sprintln(lines)) })

	logs := j.Logs("a")
	if len(logs) < (segmentsKept-1)*segmentSize || len(logs) > segmentsKept*(segmentSize+64<<10) {
		t.Errorf("%d bytes are kept", len(logs))
	}
	kept := strings.Fields(logs)[1:] // the first may be cut
	for i, line := range kept {
		if n, _ := strconv.Atoi(line); n != lines-len(kept)+1+i {
			t.Fatalf("line %d of %d is %s", i, len(kept), line)
		}
	}
}
