package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/egret-stream/egret/internal/devcluster"
)

// shared is the S3 server of all tests. The first that needs it starts it.
var shared struct {
	once   sync.Once
	dir    string
	server *devcluster.S3
	err    error
}

func TestMain(m *testing.M) {
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	status := m.Run()
	var err error
	if shared.server != nil {
		err = shared.server.Close()
	}
	if err = errors.Join(err, os.RemoveAll(shared.dir)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func seaweed(t *testing.T) *devcluster.S3 {
	t.Helper()
	shared.once.Do(func() {
		if shared.dir, shared.err = os.MkdirTemp("", "egret"); shared.err == nil {
			shared.server, shared.err = devcluster.StartS3(context.Background(), shared.dir)
		}
	})
	if errors.Is(shared.err, devcluster.ErrNotInstalled) && os.Getenv("EGRET_REQUIRE_SERVERS") != "1" {
		t.Skip(shared.err)
	}
	must(t, shared.err)
	return shared.server
}

func keysOf(server *devcluster.S3) Credentials {
	return Credentials{AccessKey: server.AccessKey, SecretKey: server.SecretKey}
}

// newBucket gives an empty storage on the real server, whose listings have pages of two.
func newBucket(t *testing.T) *s3 {
	t.Helper()
	server := seaweed(t)
	return openS3(t, server.URL("tests/"+rand.Text()), keysOf(server))
}

func openS3(t *testing.T, address string, c Credentials) *s3 {
	t.Helper()
	opened, err := Open(address, c)
	must(t, err)
	s := opened.(*s3)
	s.page, s.partSize, s.backoff = 2, minPart, 1
	return s
}

// minPart is the smallest part that S3 takes.
const minPart = 5 << 20
