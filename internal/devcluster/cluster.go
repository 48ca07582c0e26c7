// Package devcluster owns the real Nomad and ZooKeeper servers of tests and of the development cluster. They listen
// on loopback, on free ports, contact no other host, and keep their files in one folder. Closing them leaves no
// process, task, mount or server data; logs and configuration stay.
package devcluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

// ErrNotInstalled says that a server's program is missing from this machine.
var ErrNotInstalled = errors.New("not installed")

// A Cluster is Nomad, ZooKeeper and a storage folder. With EGRET_HOME set to Dir, it is the cluster "dev".
type Cluster struct {
	Nomad     *Nomad
	ZooKeeper *ZooKeeper

	Dir        string // absolute
	File       string // the cluster file, Dir/clusters/dev.yaml
	StateURL   string
	StorageURL string
}

// Start starts both servers in dir and writes the cluster file. ctx bounds the start only.
func Start(ctx context.Context, dir string, options NomadOptions) (*Cluster, error) {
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
		c.ZooKeeper, err = StartZooKeeper(ctx, dir)
		return err
	})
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
	c.StateURL = "zk://" + c.ZooKeeper.Address + "/egret"
	c.StorageURL = (&url.URL{Scheme: "file", Path: storage}).String()
	if err := errors.Join(os.MkdirAll(storage, 0o755), os.MkdirAll(filepath.Dir(c.File), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(c.File, fmt.Appendf(nil, `scheduler: nomad
nomad: {address: %q, datacenters: [dc1], driver: raw_exec}
state: %s
storage: %q
`, c.Nomad.Address, c.StateURL, c.StorageURL), 0o644)
}

// Close ends every job and stops both servers.
func (c *Cluster) Close() error {
	var err error
	if c.Nomad != nil {
		err = c.Nomad.Close()
	}
	if c.ZooKeeper != nil {
		err = errors.Join(err, c.ZooKeeper.Close())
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
