package container

import (
	"bytes"
	"context"
	"fmt"
	"runtime/pprof"
	"slices"

	"github.com/egret-stream/egret/engine/internal/instance"
	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/control"
)

func (c *container) checkRuns(name string) error {
	a := c.attempt.Load()
	if a == nil || !slices.ContainsFunc(a.snapshot(), func(t *task) bool { return t.Name() == name && t.running() }) {
		return fmt.Errorf("container %d is not running %s just now; it may have been moved, or be restoring", c.ID, name)
	}
	return nil
}

func (c *container) stack(_ context.Context, p control.Probe) (string, error) {
	if err := c.checkRuns(p.Instance); err != nil {
		return "", err
	}
	return instance.Clip(stacks(p.Instance), 1<<20), nil
}

func (c *container) profile(ctx context.Context, p control.Probe) ([]byte, error) {
	if err := c.checkRuns(p.Instance); err != nil {
		return nil, err
	}
	var profile bytes.Buffer
	if pprof.StartCPUProfile(&profile) != nil {
		return nil, fmt.Errorf("container %d is being profiled already; try again when that has ended", c.ID)
	}
	wire.Sleep(ctx, min(p.For, control.MaxProfile))
	pprof.StopCPUProfile()
	return profile.Bytes(), context.Cause(ctx)
}
