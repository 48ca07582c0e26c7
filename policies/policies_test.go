// Package policies_test checks the ready policy files against their scenarios.
package policies_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/sim"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

func read(t *testing.T, folder string) (scenarios []*scenario.Scenario) {
	t.Helper()
	files, err := scenario.Find(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		s, err := scenario.Read(file)
		if err != nil {
			t.Fatal(err)
		}
		scenarios = append(scenarios, s)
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
