package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
	"github.com/egret-stream/egret/scheduler/local"
)

func TestMain(m *testing.M) {
	local.Supervise()
	testscript.Main(m, map[string]func(){"egret": main})
}

// TestScripts uses the command as a person would, with the topologies $WORDCOUNT, $FAULTY and $EVOLVING.
func TestScripts(t *testing.T) {
	programs := t.TempDir()
	build := exec.Command("go", "build", "-buildvcs=false", "-o", programs, "../../examples/wordcount", "./testdata/faulty", "./testdata/evolving")
	build.Env = append(os.Environ(), "CGO_ENABLED=0") // as submit does, so that it finds the build cache warm
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	goEnv, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE", "GOMOD").Output()
	if err != nil {
		t.Fatal(err)
	}
	values := strings.Split(string(goEnv), "\n")

	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			home := filepath.Join(env.WorkDir, "home")
			env.Vars = append(env.Vars, "EGRET_HOME="+home, "STORAGE="+home+"/local/storage",
				"WORDCOUNT="+programs+"/wordcount", "FAULTY="+programs+"/faulty", "EVOLVING="+programs+"/evolving",
				"GOCACHE="+values[0], "GOMODCACHE="+values[1], "MODULE="+filepath.Dir(values[2]))
			env.Values[testBed{}] = &testBed{TB: env.T().(testing.TB)}
			env.Defer(func() { killJobs(env.T(), filepath.Join(home, "local", "jobs")) })
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "eventually": eventually, "capture": capture, "signal": signal, "files": files,
			"counted": counted, "servers": servers,
		},
	})
}

// killJobs ends what a script that has failed leaves running.
func killJobs(t testscript.T, dir string) {
	jobs, _ := os.ReadDir(dir) // a script may have submitted nothing
	for _, job := range jobs {
		if err := local.New(dir, 1).Kill(context.Background(), job.Name()); err != nil {
			t.Log(err)
		}
	}
}

// exits STATUS COMMAND... runs a command that must end with that exit status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// eventually PATTERN COMMAND... runs a command until its standard output matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		err := ts.Exec(args[1], args[2:]...)
		if pattern.MatchString(ts.ReadFile("stdout")) {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("no match for %s (the last run gave %v)", pattern, err)
		}
	}
}

// capture VARIABLE PATTERN sets a variable to what the pattern's group matches in the last standard output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// signal STOP|CONT PID freezes a container, or thaws it unless a kill that got far enough has ended it.
func signal(ts *testscript.TestScript, _ bool, args []string) {
	pid, err := strconv.Atoi(args[1])
	ts.Check(err)
	if args[0] == "STOP" {
		ts.Check(syscall.Kill(pid, syscall.SIGSTOP))
	} else if err := syscall.Kill(pid, syscall.SIGCONT); !errors.Is(err, syscall.ESRCH) {
		ts.Check(err)
	}
}

// files DIR prints the files below a folder, which may be missing.
func files(ts *testscript.TestScript, _ bool, args []string) {
	stdout := ts.Stdout()
	ts.Check(filepath.WalkDir(ts.MkAbs(args[0]), func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			fmt.Fprintln(stdout, path)
		} else if errors.Is(err, os.ErrNotExist) {
			return nil
		}
		return err
	}))
}

// counted DIR checks that a word count has output, in which each word has exactly the lines 1 to n.
func counted(ts *testscript.TestScript, _ bool, args []string) {
	names, err := filepath.Glob(ts.MkAbs(args[0] + "/*.tsv"))
	ts.Check(err)
	seen, lines := map[string]bool{}, map[string]int{}
	for _, name := range names {
		for line := range strings.Lines(ts.ReadFile(name)) {
			word, _, _ := strings.Cut(line, "\t")
			seen[line] = true
			lines[word]++
		}
	}
	if len(lines) == 0 {
		ts.Fatalf("%s has no output", args[0])
	}
	for word, n := range lines {
		for i := 1; i <= n; i++ {
			if !seen[fmt.Sprintf("%s\t%d\n", word, i)] {
				ts.Fatalf("%q has %d lines, and none with the count %d", word, n, i)
			}
		}
	}
}

// A testBed is what the servers command works on.
type testBed struct {
	testing.TB
	cluster *devcluster.Cluster
}

// servers start makes the cluster dev of real servers. servers stop|resume zookeeper|nomad begins or ends an outage.
func servers(ts *testscript.TestScript, _ bool, args []string) {
	bed := ts.Value(testBed{}).(*testBed)
	switch strings.Join(args, " ") {
	case "start":
		bed.cluster = clustertest.Cluster(bed, devcluster.NomadOptions{Clients: 1, MemoryMB: 2048})
		ts.Setenv("EGRET_HOME", bed.cluster.Dir)
		ts.Setenv("STORAGE", filepath.Join(bed.cluster.Dir, "storage"))
	case "stop zookeeper":
		bed.cluster.ZooKeeper.Stop()
	case "resume zookeeper":
		ts.Check(bed.cluster.ZooKeeper.Start(bed.Context()))
	case "stop nomad":
		bed.cluster.Nomad.StopServer()
	case "resume nomad":
		ts.Check(bed.cluster.Nomad.StartServer(bed.Context()))
	default:
		ts.Fatalf("unknown use of servers: %q", args)
	}
}
