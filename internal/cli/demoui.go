package cli

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/tracker"
)

// A demoUI is the web UI for as long as a demo lasts.
type demoUI struct {
	address string // of the topology's page
	close   func() error
}

// serveDemoUI takes any free port on loopback, so that neither another demo nor `egret ui` is in its way.
func serveDemoUI(ctx context.Context, id fleet.ID) (*demoUI, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("serving the web UI: %w", err)
	}
	t := tracker.New(tracker.Config{Clusters: []string{id.Cluster}, UI: tracker.UI()})
	ctx, cancel := context.WithCancel(ctx)
	served := make(chan error, 1)
	go func() { served <- t.Serve(ctx, l) }()
	return &demoUI{
		address: fmt.Sprintf("http://%s/#/%s", l.Addr(), id),
		close: func() error {
			cancel()
			return errors.Join(<-served, t.Close())
		},
	}, nil
}
