package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/sim/scenario"
)

// scenario writes a scenario file, and gives its path.
func (s *site) scenario(text string) string {
	must(s.t, os.WriteFile(s.path("scenario.yaml"), []byte(text), 0o644))
	return s.path("scenario.yaml")
}

// judged runs `egret drill` or `egret policy test` on one scenario, which need not pass.
func (s *site) judged(args ...string) (result scenario.Result) {
	s.t.Helper()
	output, err := s.egret(append(args, "--json")...)
	if json.Unmarshal([]byte(output), &result) != nil || result.Passed != (err == nil) {
		s.t.Fatalf("got the output %q and the error %v", output, err)
	}
	s.t.Logf("egret %s\n%s", strings.Join(args, " "), output)
	return result
}

// checkDrillHasGone checks that a drill has left no topology, process or file.
func (s *site) checkDrillHasGone() {
	s.t.Helper()
	if processes, files := s.processes(), s.storedFiles(); len(processes)+len(files) > 0 {
		s.t.Errorf("these are left: %v and %v", processes, files)
	}
	if listed, err := s.egret("list", s.cluster); err != nil || s.servers == nil && strings.Contains(listed, "drill-") {
		s.t.Errorf("egret list says %q, with the error %v", listed, err)
	}
}

// The stall comes while there is no master, so only the drill's own measurement can make the last expectation fail.
func TestDrillSizesARealTopologyAndMeasuresLagWithoutAMaster(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	result := s.judged("drill", s.cluster, s.scenario(`
duration: 42s
policy: {objectives: {max_lag: 15s, catch_up: 2m}, scale_up: {for: 3s}}
topology:
  events: {rate: 1800, splits: 2}
  parse: {from: [events], capacity: 10000, fanout: 2}
  work: {from: [parse], capacity: 1000, keyed: true}
events:
  - {at: 32s, kill: master}
  - {at: 33s, stall: work}
expect:
  - {until: 32s, diagnosis: under_provisioned, action: scale, actions: [1, 1]}
  - {from: 30s, parallelism: {parse: [1, 1], work: [5, 6]}}
  - {from: 41s, lag: 6s}
`))
	if len(result.Failures) != 1 || !strings.HasPrefix(result.Failures[0], "from 41s") {
		t.Errorf("only the last expectation should have failed, and these did: %q", result.Failures)
	}
	s.checkDrillHasGone()
}

func TestDrillLeavesNothingOnCtrlC(t *testing.T) {
	t.Parallel()
	s := newSite(t, nil)
	cmd := exec.Command(s.path("egret"), "drill", s.cluster, s.scenario("duration: 2m\ntopology: {events: {rate: 10}}"))
	cmd.Env = append(os.Environ(), "EGRET_HOME="+s.home)
	pipe, err := cmd.StderrPipe()
	must(t, err)
	must(t, cmd.Start())
	stderr := bufio.NewReader(pipe)
	first, _ := stderr.ReadString('\n') // the check below shows what came instead
	running := len(s.processes())
	err = cmd.Process.Signal(os.Interrupt)
	rest, readErr := io.ReadAll(stderr)
	_ = cmd.Wait() // the exit status tells
	must(t, errors.Join(err, readErr))

	if !strings.HasPrefix(first, "Drilling") || running < 4 {
		t.Errorf("the drill said %q, and ran in %d processes", first, running)
	}
	if status := cmd.ProcessState.ExitCode(); status != 1 || !strings.Contains(string(rest), "interrupted") {
		t.Errorf("got status %d and %q", status, rest)
	}
	s.checkDrillHasGone()
}
