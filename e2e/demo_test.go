package e2e

import (
	"bufio"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// demoBinary builds egret.
func demoBinary(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "egret")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", path, "../cmd/egret").CombinedOutput(); err != nil {
		t.Fatalf("building egret: %v\n%s", err, out)
	}
	return path
}

// demoRun runs a demo in a home of its own, and checks that it leaves no process and none of its files. If the
// output has a line with cue in it, react is called with the demo's process and a way to stop reading.
func demoRun(t *testing.T, egret, duration, cue string, react func(*os.Process, func() error) error) (string, int) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	home := t.TempDir()
	cmd := exec.CommandContext(ctx, egret, "demo", "--duration", duration)
	cmd.Env, cmd.Dir = append(os.Environ(), "EGRET_HOME="+home), t.TempDir()
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(os.Interrupt) }, time.Minute
	var stdout, stderr strings.Builder
	cmd.Stderr = &stderr
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(pipe); lines.Scan(); {
		stdout.WriteString(lines.Text() + "\n")
		if react != nil && strings.Contains(lines.Text(), cue) {
			if len(demoProcesses(t, home)) < 2 {
				t.Error("the demo is not running in a master and a container")
			}
			if err := react(cmd.Process, pipe.Close); err != nil {
				t.Error(err)
			}
			react = nil
		}
	}
	_ = cmd.Wait() // the exit status tells
	output := stdout.String() + stderr.String()
	t.Log("\n" + output)
	if left := demoProcesses(t, home); len(left) > 0 {
		t.Errorf("processes are left: %q", left)
	}
	err = filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(strings.TrimPrefix(path, home), "demo-") {
			t.Errorf("%s is left", path)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
	return output, cmd.ProcessState.ExitCode()
}

// demoProcesses gives the command lines that mention a home, as those of its containers and supervisors do.
func demoProcesses(t *testing.T, home string) (found []string) {
	t.Helper()
	out, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	if err != nil {
		t.Errorf("listing processes: %v", err)
	}
	for line := range strings.Lines(string(out)) {
		if strings.Contains(line, home) {
			found = append(found, line)
		}
	}
	return found
}

func demoWant(t *testing.T, output string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			t.Errorf("the output has nothing like %q", pattern)
		}
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	egret := demoBinary(t)

	t.Run("tells its story and counts every word once", func(t *testing.T) {
		t.Parallel()
		output, status := demoRun(t, egret, "45s", "", nil)
		demoWant(t, output, `scale_down: \{for: 4s\}`,
			`(?s)load rises.*under_provisioned[^\n]* → scale.*\d  helped `,
			`(?s)takes 4 times.*slow_host[^\n]* → reschedule`,
			`(?s)load rises.*node n\d now takes 4 times.*load falls`,
			`in a browser at http://127\.0\.0\.1:\d+/#/local/default/default/demo-\w+\n`,
			`rate \d+/s +lag \d`, `All 74,920 words were counted exactly once`, `nothing is left running`)
		if status != 0 || strings.Contains(output, "\x1b") {
			t.Errorf("got status %d, want 0 and no terminal escapes", status)
		}
	})

	t.Run("leaves nothing on Ctrl-C, even a repeated one", func(t *testing.T) {
		t.Parallel()
		output, status := demoRun(t, egret, "1m", "load rises", func(p *os.Process, _ func() error) error {
			for range 3 {
				if err := p.Signal(os.Interrupt); err != nil && !errors.Is(err, os.ErrProcessDone) {
					return err
				}
				time.Sleep(20 * time.Millisecond) // or they would arrive as one
			}
			return nil
		})
		if demoWant(t, output, `interrupted; demo-\w+ is purged`); status != 1 {
			t.Errorf("got status %d, want 1", status)
		}
	})

	t.Run("leaves nothing when its reader goes away", func(t *testing.T) {
		t.Parallel()
		output, status := demoRun(t, egret, "1m", "sentences a second arrive", func(_ *os.Process, hangUp func() error) error {
			return hangUp()
		})
		if demoWant(t, output, `broken pipe`); status != 1 {
			t.Errorf("got status %d, want 1", status)
		}
	})
}
