//go:build long

package e2e

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/egret-stream/egret/internal/devcluster"
)

// This test does not run beside others, which would be measured along with it. With -v it shows the simulator's
// result above each real one.
func TestDrillsPassOnNomad(t *testing.T) {
	dir, err := os.MkdirTemp(suite.dir, "d")
	must(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	servers, err := devcluster.Start(ctx, dir, devcluster.NomadOptions{Clients: 8}) // as the scenarios have
	if errors.Is(err, devcluster.ErrNotInstalled) && os.Getenv("EGRET_REQUIRE_SERVERS") != "1" {
		t.Skip(err)
	}
	must(t, err)
	t.Cleanup(func() { must(t, servers.Close()) })

	drill := func(t *testing.T, name string) {
		s, file := newSite(t, servers), "../policies/scenarios/default/"+name+".yaml"
		s.judged("policy", "test", file)
		for _, failure := range s.judged("drill", s.cluster, file).Failures {
			t.Error(failure)
		}
		s.checkDrillHasGone()
	}
	t.Run("cold-start", func(t *testing.T) { drill(t, "cold-start") }) // alone, for its 333,000 tuples a second
	for _, name := range []string{"slow-host", "skew", "master-killed", "stalled-instance"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			drill(t, name)
		})
	}
}
