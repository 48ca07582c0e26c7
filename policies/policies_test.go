// Package policies_test checks the ready policy files against their scenarios.
package policies_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/sim"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

func read(t *testing.T, folder string) (scenarios []*scenario.Scenario) {
	t.Helper()
	readings, err := scenario.ReadAll(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range readings {
		if r.Err != nil {
			t.Fatal(r.Err)
		}
		scenarios = append(scenarios, r.Scenario)
	}
	return scenarios
}

// sweep requires a scenario to pass with so many seeds.
func sweep(t *testing.T, s *scenario.Scenario, seeds int) {
	t.Run(filepath.Base(s.File), func(t *testing.T) {
		t.Parallel()
		for seed := s.Seed; seed < s.Seed+uint64(seeds); seed++ {
			result, err := sim.Run(t.Context(), s, sim.Options{Seed: &seed})
			if err != nil {
				t.Fatal(err)
			} else if !result.Passed {
				t.Fatalf("egret policy test %s --seed %d\n%s", s.File, seed, strings.Join(result.Failures, "\n"))
			}
		}
	})
}

func TestDefaultPolicyPassesItsScenarios(t *testing.T) {
	for _, s := range read(t, "scenarios/default") {
		sweep(t, s, seeds)
	}
}

func TestDefaultFileIsTheBuiltInPolicy(t *testing.T) {
	if text, err := os.ReadFile("default.yaml"); err != nil || string(text) != policyfile.DefaultText() {
		t.Errorf("default.yaml should hold this (%v):\n%s", err, policyfile.DefaultText())
	}
}

func TestEachOtherPolicyPassesScenariosThatTheDefaultDoesNot(t *testing.T) {
	files, err := filepath.Glob("*.yaml")
	if files = slices.DeleteFunc(files, func(file string) bool { return file == "default.yaml" }); err != nil || len(files) == 0 {
		t.Fatalf("found no policies (%v)", err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(file, ".yaml")
		t.Run(name, func(t *testing.T) {
			differs := false
			for _, s := range read(t, filepath.Join("scenarios", name)) {
				if s.Policy.File != file {
					t.Errorf("%s has the policy %q, and not %s", s.File, s.Policy.File, file)
				}
				sweep(t, s, seeds)
				result, err := sim.Run(t.Context(), s, sim.Options{Policy: &scenario.Policy{}})
				if err != nil {
					t.Fatal(err)
				}
				differs = differs || !result.Passed
			}
			if !differs {
				t.Error("the default policy passes all of its scenarios too")
			}
		})
	}
}
