// Package clustertest gives tests real servers that end with the test, and a proxy to cut them off with.
//
// A test whose server is not installed is skipped, or fails if EGRET_REQUIRE_SERVERS is 1.
package clustertest

import (
	"errors"
	"io"
	"os"
	"testing"

	"github.com/egret-stream/egret/internal/devcluster"
)

// Nomad starts a Nomad cluster for the test.
func Nomad(t testing.TB, options devcluster.NomadOptions) *devcluster.Nomad {
	t.Helper()
	return start(t, func(dir string) (*devcluster.Nomad, error) {
		return devcluster.StartNomad(t.Context(), dir, options)
	})
}

// ZooKeeper starts a ZooKeeper server for the test.
func ZooKeeper(t testing.TB) *devcluster.ZooKeeper {
	t.Helper()
	return start(t, func(dir string) (*devcluster.ZooKeeper, error) {
		return devcluster.StartZooKeeper(t.Context(), dir)
	})
}

// SecureZooKeeper starts a ZooKeeper server with TLS and logins for the test.
func SecureZooKeeper(t testing.TB) *devcluster.ZooKeeper {
	t.Helper()
	return start(t, func(dir string) (*devcluster.ZooKeeper, error) {
		return devcluster.StartSecureZooKeeper(t.Context(), dir)
	})
}

// S3 starts an S3 server for the test.
func S3(t testing.TB) *devcluster.S3 {
	t.Helper()
	return start(t, func(dir string) (*devcluster.S3, error) { return devcluster.StartS3(t.Context(), dir) })
}

// Cluster starts Nomad and ZooKeeper for the test. With EGRET_HOME set to its Dir, they are the cluster "dev".
func Cluster(t testing.TB, options devcluster.NomadOptions, with ...devcluster.Option) *devcluster.Cluster {
	t.Helper()
	return start(t, func(dir string) (*devcluster.Cluster, error) {
		return devcluster.Start(t.Context(), dir, options, with...)
	})
}

func start[S io.Closer](t testing.TB, startIn func(dir string) (S, error)) S {
	t.Helper()
	// Not t.TempDir: Nomad puts sockets below this folder, and their paths may be only about 100 bytes long.
	dir, err := os.MkdirTemp("", "egret")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := os.RemoveAll(dir); err != nil {
			t.Error(err)
		}
	})

	server, err := startIn(dir)
	if errors.Is(err, devcluster.ErrNotInstalled) && os.Getenv("EGRET_REQUIRE_SERVERS") != "1" {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}
