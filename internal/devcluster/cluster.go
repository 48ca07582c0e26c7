// Package devcluster owns the real Nomad, ZooKeeper and S3 servers of tests and of the development cluster. They
// listen on loopback, on free ports, contact no other host, and keep their files in one folder. Closing them leaves no
// process, task, mount or server data; logs and configuration stay.
package devcluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"
)

// ErrNotInstalled says that a server's program is missing from this machine.
var ErrNotInstalled = errors.New("not installed")

// An Option changes what Start starts.
type Option int

// The options of Start. With either, egret needs [Cluster.Env].
const (
	WithS3              Option = iota // the storage is in SeaweedFS, and not in a folder
	WithSecureZooKeeper               // see StartSecureZooKeeper
)

// A Cluster is Nomad, ZooKeeper and a storage. With EGRET_HOME set to Dir, it is the cluster "dev".
type Cluster struct {
	Nomad     *Nomad
	ZooKeeper *ZooKeeper
	S3        *S3 // nil without WithS3

	Dir        string // absolute
	File       string // the cluster file, Dir/clusters/dev.yaml
	StateURL   string
	StorageURL string
}

// Start starts the servers in dir and writes the cluster file. ctx bounds the start only.
func Start(ctx context.Context, dir string, options NomadOptions, with ...Option) (*Cluster, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Dir: dir, File: filepath.Join(dir, "clusters", "dev.yaml")}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		c.Nomad, err = StartNomad(ctx, dir, options)
		return err
	})
	group.Go(func() (err error) {
		if slices.Contains(with, WithSecureZooKeeper) {
			c.ZooKeeper, err = StartSecureZooKeeper(ctx, dir)
		} else {
			c.ZooKeeper, err = StartZooKeeper(ctx, dir)
		}
		return err
	})
	if slices.Contains(with, WithS3) {
		group.Go(func() (err error) {
			c.S3, err = StartS3(ctx, dir)
			return err
		})
	}
	if err = group.Wait(); err == nil {
		err = c.writeFile()
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) writeFile() error {
	storage := filepath.Join(c.Dir, "storage")
	c.StateURL = c.ZooKeeper.URL("egret")
	c.StorageURL = (&url.URL{Scheme: "file", Path: storage}).String()
	if c.S3 != nil {
		c.StorageURL = c.S3.URL("dev")
	}
	if err := errors.Join(os.MkdirAll(storage, 0o755), os.MkdirAll(filepath.Dir(c.File), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(c.File, fmt.Appendf(nil, `scheduler: nomad
nomad: {address: %q, datacenters: [dc1], driver: raw_exec}
state: %s
storage: %q
`, c.Nomad.Address, c.StateURL, c.StorageURL), 0o644)
}

// Env gives the variables, as NAME=value, that egret needs besides EGRET_HOME to get into the servers.
func (c *Cluster) Env() []string {
	env := append(c.Nomad.Env(), c.ZooKeeper.Env()...)
	if c.S3 != nil {
		env = append(env, c.S3.Env()...)
	}
	return env
}

// Close ends every job and stops the servers.
func (c *Cluster) Close() error {
	var err error
	if c.Nomad != nil {
		err = c.Nomad.Close()
	}
	if c.ZooKeeper != nil {
		err = errors.Join(err, c.ZooKeeper.Close())
	}
	if c.S3 != nil {
		err = errors.Join(err, c.S3.Close())
	}
	return err
}

// claim makes a server's data folder. It must be new, since a server's data names the ports that it had.
func claim(dir string) error {
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	err := os.Mkdir(dir, 0o755)
	if errors.Is(err, os.ErrExist) {
		return fmt.Errorf("%s exists, so another cluster runs there or did not stop cleanly; "+
			"choose another folder, or remove that one", dir)
	}
	return err
}
