package embedded

import (
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/scheduler"
)

const (
	node         = "self"
	restartDelay = 50 * time.Millisecond
)

// goroutines is a scheduler for one job whose containers are goroutines.
type goroutines struct {
	run     func(ctx context.Context, container string)
	running sync.WaitGroup

	mu      sync.Mutex
	version uint64
	killed  bool
	job     scheduler.Job
	slots   map[string]*slot
}

type slot struct {
	scheduler.Container
	remove, restart context.CancelFunc
}

func (g *goroutines) Submit(ctx context.Context, job scheduler.Job) error {
	g.mu.Lock()
	g.job = job
	g.mu.Unlock()
	return g.Update(ctx, job.Name, 0, job.Containers)
}

func (g *goroutines) Inspect(context.Context, string) (scheduler.Status, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	status := scheduler.Status{Version: g.version}
	for _, name := range slices.Sorted(maps.Keys(g.slots)) {
		status.Containers = append(status.Containers, scheduler.ContainerStatus{Container: g.slots[name].Container, Running: true, Node: node})
	}
	return status, nil
}

func (g *goroutines) Update(_ context.Context, _ string, version uint64, containers []scheduler.Container) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if version != g.version || g.killed {
		return scheduler.ErrConflict
	}
	g.become(containers)
	return nil
}

func (g *goroutines) become(containers []scheduler.Container) {
	old := g.slots
	g.version, g.slots = g.version+1, map[string]*slot{}
	for _, c := range containers {
		if g.slots[c.Name] = old[c.Name]; old[c.Name] == nil {
			ctx, remove := context.WithCancel(context.Background())
			s := &slot{Container: c, remove: remove, restart: func() {}}
			g.slots[c.Name] = s
			g.running.Go(func() { g.supervise(ctx, s) })
		}
		delete(old, c.Name)
	}
	for _, s := range old {
		s.remove()
	}
}

func (g *goroutines) supervise(ctx context.Context, s *slot) {
	for alive := true; alive; alive = wire.Sleep(ctx, restartDelay) {
		life, end := context.WithCancel(ctx)
		g.mu.Lock()
		s.restart = end
		g.mu.Unlock()
		g.run(life, s.Name)
		end()
	}
}

func (g *goroutines) Restart(_ context.Context, _, container string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.slots[container] == nil {
		return scheduler.ErrNotFound
	}
	g.slots[container].restart()
	return nil
}

func (g *goroutines) Kill(context.Context, string) error {
	g.mu.Lock()
	g.killed = true
	g.become(nil)
	g.mu.Unlock()
	g.running.Wait()
	return nil
}

func (g *goroutines) Nodes(context.Context) ([]scheduler.Node, error) {
	return []scheduler.Node{{Name: node}}, nil
}

// Logs has none to give, as containers write to the process's own.
func (g *goroutines) Logs(context.Context, string, string, bool) (io.ReadCloser, error) {
	return nil, scheduler.ErrLogsGone
}

// Secrets gives them only to those who ask, as containers share the process's environment.
func (g *goroutines) Secrets(context.Context, string) (map[string]string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return maps.Clone(g.job.Secrets), nil
}

func (g *goroutines) Key(_ context.Context, _, name string) (string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	key, ok := g.job.Keys[name]
	if !ok {
		return "", scheduler.ErrNotFound
	}
	return key, nil
}
