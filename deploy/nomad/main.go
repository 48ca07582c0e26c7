// Command nomad runs a development cluster, Nomad and ZooKeeper on loopback, until it is interrupted. While it runs,
// egret knows it as the cluster "dev".
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/egret-stream/egret/internal/devcluster"
)

func main() {
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: go run ./deploy/nomad [-dir FOLDER] [-clients N]\n\n"+
			`Runs Nomad and ZooKeeper on loopback, as the cluster "dev", until Ctrl-C.`)
		flag.PrintDefaults()
	}
	dir := flag.String("dir", "", "`folder` for logs and storage, which stay (default: a temporary one, which does not)")
	clients := flag.Int("clients", 3, "`number` of Nomad clients")
	flag.Parse()
	if flag.NArg() > 0 || *clients < 1 {
		fmt.Fprintln(os.Stderr, "It takes no arguments, and -clients must be at least 1.")
		flag.Usage()
		os.Exit(2)
	}

	// The signals stay caught to the end, so that a second Ctrl-C does not leave tasks behind.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	err := run(ctx, os.Stdout, *dir, *clients)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, dir string, clients int) (err error) {
	file, err := clusterFilePath()
	if err != nil {
		return err
	}
	if err := checkVacant(file); err != nil {
		return err
	}
	if err := addToolsToPath(); err != nil {
		return err
	}
	if dir == "" {
		if dir, err = os.MkdirTemp("", "egret"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	}
	own := filepath.Join(dir, "clusters", "dev.yaml") // devcluster writes this one
	if err := checkVacant(own); err != nil {
		return err
	}

	fmt.Fprintln(out, "Starting Nomad and ZooKeeper in", dir)
	cluster, err := devcluster.Start(ctx, dir, devcluster.NomadOptions{Clients: clients})
	if errors.Is(err, context.Canceled) && ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()

	withdraw, err := publish(own, file)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, `
The cluster "dev" is ready.

  Nomad         %s
  ZooKeeper     %s
  cluster file  %s

In another terminal:

  go run ./cmd/egret submit dev ./examples/wordcount -- --rate 40,10s=400 --count-cost 1ms
  go run ./cmd/egret status dev wordcount
  go run ./cmd/egret explain dev wordcount

Ctrl-C stops the cluster and all that runs on it.
`, cluster.Nomad.Address, cluster.ZooKeeper.Address, file)

	<-ctx.Done()
	fmt.Fprintln(out, "\nStopping every job, and then the servers.")
	return withdraw()
}

// addToolsToPath lets the servers be found where `make tools` puts them.
func addToolsToPath() error {
	tools, err := filepath.Abs(filepath.Join(".tools", "bin"))
	if err != nil {
		return err
	}
	return os.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+tools)
}
