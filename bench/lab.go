package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/egret-stream/egret/internal/control"
)

// A lab runs one topology at a time on a `local` cluster of its own, through the egret command. Any error ends the
// trial at hand, so its methods return none: they unwind to try.
type lab struct {
	ctx          context.Context
	dir          string // the programs, and EGRET_HOME
	flink        string
	warm, window time.Duration
	submitted    bool
}

type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// try takes a measurement, and leaves nothing running.
func (l *lab) try(measure func(*lab) figures) (_ figures, err error) {
	defer func() {
		caught := recover()
		if l.submitted {
			l.submitted = false
			_, err = l.output(context.WithoutCancel(l.ctx), l.path("egret"), "kill", "local", "wordcount", "--purge")
		}
		if f, ok := caught.(failure); ok {
			err = errors.Join(f.error, err)
		} else if caught != nil {
			panic(caught)
		}
	}()
	return measure(l), nil
}

func (l *lab) path(name ...string) string { return filepath.Join(l.dir, filepath.Join(name...)) }

func (l *lab) output(ctx context.Context, program string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "EGRET_HOME="+l.dir, "FLINK_LIB="+l.flink, "CGO_ENABLED=0")
	cmd.Stderr, cmd.Cancel = &stderr, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w: %s", filepath.Base(program), strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return stdout, err
}

func build(l *lab) figures {
	must(l.output(l.ctx, "go", "build", "-o", l.dir, "./cmd/egret", "./examples/wordcount", "./bench/jobs"))
	return nil
}

func (l *lab) runFlink(measurement string) figures {
	stdout := bytes.TrimSpace(must(l.output(l.ctx, "bash", "bench/flink/run", measurement)))
	var fields map[string]any
	check(json.Unmarshal(stdout[bytes.LastIndexByte(stdout, '\n')+1:], &fields))
	f := figures{}
	for name, value := range fields {
		if number, ok := value.(float64); ok {
			f[name] = number
		}
	}
	return f
}

// egret runs a command on the topology.
func (l *lab) egret(command string, args ...string) []byte {
	return must(l.output(l.ctx, l.path("egret"), append([]string{command, "local", "wordcount"}, args...)...))
}

// sized gives the flags for a number of containers, and of instances of every component.
func sized(containers, instances int) []string {
	flags := []string{"--container-number", strconv.Itoa(containers)}
	for _, component := range []string{"sentences", "split", "count", "sink"} {
		flags = append(flags, "--component-parallelism", fmt.Sprint(component, ":", instances))
	}
	return flags
}

// submit starts one of the programs that build has made.
func (l *lab) submit(program string, flags []string, args ...string) {
	l.submitFile(l.path(program), flags, args...)
}

// submitFile starts a topology. The autopilot looks and decides as ever, but only advises, so the sizes hold.
func (l *lab) submitFile(path string, flags []string, args ...string) {
	all := append([]string{"submit", "local", path, "--policy", "policies/advise-only.yaml"}, flags...)
	must(l.output(l.ctx, l.path("egret"), append(append(all, "--"), args...)...))
	l.submitted = true
}

func (l *lab) status() (s control.Status) {
	check(json.Unmarshal(l.egret("status", "--json"), &s))
	return s
}

func (l *lab) expectRestores(n int) {
	if s := l.status(); s.Restores != n {
		check(fmt.Errorf("it has restored %d times, not %d (%v)", s.Restores, n, s.Failure))
	}
}

// watch waits out the window. Checkpoints that had stalled would flatter any figure, so they must go on.
func (l *lab) watch() {
	before := l.status().Checkpoint
	l.sleep(l.window)
	if n := int(l.status().Checkpoint - before); n < int(l.window/checkpointInterval/2) {
		check(fmt.Errorf("it has committed %d checkpoints in %v", n, l.window))
	}
}

// query evaluates PromQL that gives one number.
func (l *lab) query(format string, args ...any) float64 {
	var series []control.Series
	check(json.Unmarshal(l.egret("query", fmt.Sprintf(format, args...), "--json"), &series))
	if len(series) != 1 {
		check(fmt.Errorf("%s gives %d series", fmt.Sprintf(format, args...), len(series)))
	}
	return must(strconv.ParseFloat(series[0].Points[0].Value, 64))
}

func (l *lab) sleep(d time.Duration) {
	select {
	case <-time.After(d):
	case <-l.ctx.Done():
		check(l.ctx.Err())
	}
}

func (l *lab) await(what string, done func() bool) {
	for deadline := time.Now().Add(2 * time.Minute); !done(); l.sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			check(errors.New("gave up waiting for " + what))
		}
	}
}
