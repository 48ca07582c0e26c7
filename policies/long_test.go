//go:build long

package policies_test

import (
	"os"
	"slices"
	"testing"

	"github.com/egret-stream/egret/internal/sim/scenario"
)

const seeds = 20

// TestFolderOfScenariosPasses takes its folder from EGRET_SCENARIOS, which `make test-long SCENARIOS=DIR` sets.
// Without one it takes the project's own, since a skipped test fails in CI.
func TestFolderOfScenariosPasses(t *testing.T) {
	folder := os.Getenv("EGRET_SCENARIOS")
	if folder == "" {
		folder = "scenarios"
	}
	for _, s := range read(t, folder) {
		if slices.ContainsFunc(s.Components, func(c scenario.Component) bool { return c.Trace != nil }) {
			sweep(t, s, 1) // a trace is long, and brings its own variety
		} else {
			sweep(t, s, seeds)
		}
	}
}
