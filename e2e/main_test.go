// Package e2e tests Egret as its users meet it: the egret command, real processes, and real Nomad and ZooKeeper.
// A test on Nomad is skipped if the servers are not installed.
package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egret-stream/egret/internal/devcluster"
)

// atOnce is how many tests run side by side unless -parallel is given. Each takes about a third of a core. With
// more, two cores are used up: leases lapse, and the autopilot measures the other tests. Work that takes whole cores,
// such as compiling or starting servers, comes before t.Parallel, and so is done alone.
const atOnce = "4"

// suite is what the tests share. Each part is made when it is first needed, and TestMain removes it all.
var suite struct {
	dir        string
	build      func() error
	servers    func() (*devcluster.Cluster, error)
	topologies atomic.Int64 // counts them, to give each a name of its own
}

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) (err error) {
	if err := flag.Set("test.parallel", atOnce); err != nil {
		return err
	}
	flag.Parse()
	// The name is short because Nomad puts sockets below it.
	if suite.dir, err = os.MkdirTemp("", "e2e"); err != nil {
		return err
	}
	var servers *devcluster.Cluster
	suite.servers = sync.OnceValues(func() (_ *devcluster.Cluster, err error) {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		servers, err = devcluster.Start(ctx, suite.dir, devcluster.NomadOptions{})
		return servers, err
	})
	suite.build = sync.OnceValue(func() error {
		build := exec.Command("go", "build", "-o", suite.dir, "../cmd/egret", "../examples/wordcount", "../examples/billing", "./internal/ledger", "./internal/hotkey")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", build, err, output)
		}
		return nil
	})
	m.Run()
	if servers != nil {
		err = servers.Close()
	}
	return errors.Join(err, os.RemoveAll(suite.dir))
}

// program gives the path of egret, or of a topology that runSuite builds.
func program(t *testing.T, name string) string {
	t.Helper()
	must(t, suite.build())
	return filepath.Join(suite.dir, name)
}

// sharedServers gives the Nomad and ZooKeeper of all tests that leave their servers running.
func sharedServers(t *testing.T) *devcluster.Cluster {
	t.Helper()
	servers, err := suite.servers()
	if errors.Is(err, devcluster.ErrNotInstalled) && os.Getenv("EGRET_REQUIRE_SERVERS") != "1" {
		t.Skip(err)
	}
	must(t, err)
	return servers
}

// onBothClusters runs a test on local and on Nomad, side by side with others.
func onBothClusters(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		test(t, newSite(t, nil))
	})
	t.Run("nomad", func(t *testing.T) {
		t.Parallel()
		test(t, newSite(t, sharedServers(t)))
	})
}

// patience bounds every wait. It is far more than any needs on an idle machine.
const patience = 2 * time.Minute

// eventually waits until check returns nil, and otherwise ends the test with check's last error.
func eventually(t *testing.T, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	// The panic at go test's own time-out would skip the clean-up.
	if end, ok := t.Deadline(); ok && end.Add(-30*time.Second).Before(deadline) {
		deadline = end.Add(-30 * time.Second)
	}
	for pause := 20 * time.Millisecond; ; pause = min(pause*3/2, 500*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

// unless gives an error unless ok.
func unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
