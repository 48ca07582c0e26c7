package engine

import (
	"context"
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
	"github.com/egret-stream/egret/scheduler"
)

var errInjected = errors.New("an injected outage")

// weather is the seams through which the protocol test slows and breaks all that a topology depends on.
type weather struct {
	signals
	seed    uint64
	latency time.Duration // the most that a write takes

	storageAway, stateAway, schedulerAway atomic.Int32
	loseReply                             atomic.Bool // the next write of the record happens, and seems not to

	mu       sync.Mutex
	conns    []*slowConn
	isolated map[string]bool   // processes, by address
	address  map[string]string // of each container's latest process
	// replace starts a second process for a container, while the first is cut off and cannot be stopped.
	replace func(container string)
}

// delay depends on the seed and on name alone, and not on who else has drawn a number.
func (w *weather) delay(name string) *rand.Rand {
	h := fnv.New64()
	h.Write([]byte(name))
	return rand.New(rand.NewPCG(w.seed, h.Sum64()))
}

func (w *weather) wait(r *rand.Rand) { time.Sleep(time.Duration(r.Int64N(int64(w.latency) + 1))) }

type slowConn struct {
	net.Conn
	w             *weather
	from, to      string
	reads, writes *rand.Rand
	closed        atomic.Bool
}

func (w *weather) tap(from, to string, conn net.Conn) net.Conn {
	c := &slowConn{Conn: conn, w: w, from: from, to: to, reads: w.delay(to + from), writes: w.delay(from + to)}
	w.mu.Lock()
	defer w.mu.Unlock()
	name, _, _ := strings.Cut(from, ":")
	w.conns = append(w.conns, c)
	if !w.isolated[from] {
		w.address[name] = from
	}
	return c
}

func (c *slowConn) travel(r *rand.Rand) error {
	for c.w.wait(r); !c.closed.Load(); time.Sleep(20 * time.Millisecond) {
		c.w.mu.Lock()
		cut := c.w.isolated[c.from] || c.w.isolated[c.to]
		c.w.mu.Unlock()
		if !cut {
			return nil
		}
	}
	return net.ErrClosed
}

func (c *slowConn) Write(p []byte) (int, error) {
	if err := c.travel(c.writes); err != nil {
		return 0, err
	}
	return c.Conn.Write(p)
}

func (c *slowConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err == nil {
		err = c.travel(c.reads)
	}
	if err != nil {
		return 0, err
	}
	return n, nil
}

func (c *slowConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

// cut breaks one live connection.
func (w *weather) cut(r *rand.Rand) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var live []*slowConn
	for _, c := range w.conns {
		if !c.closed.Load() {
			live = append(live, c)
		}
	}
	if w.conns = live; len(live) > 0 {
		pick(r, live...).Close()
	}
}

// isolate cuts a container's process off from all others, and lets it run on.
func (w *weather) isolate(container string) (heal func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	addr := w.address[container]
	w.isolated[addr] = true
	return func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.isolated, addr)
	}
}

func (w *weather) intercept(p *embedded.Process) {
	w.signals.intercept(p)
	p.State, p.Storage, p.Scheduler = flakyState{p.State, w}, flakyStorage{p.Storage, w}, flakyScheduler{p.Scheduler, w}
}

type flakyStorage struct {
	storage.Storage
	w *weather
}

func (s flakyStorage) Put(ctx context.Context, name string, data ...[]byte) error {
	_, stable, _ := strings.Cut(name, "/submissions/")
	_, stable, _ = strings.Cut(stable, "/")
	r := s.w.delay(stable)
	for range 1 + r.IntN(20) { // an upload may well outlast the next switch
		s.w.wait(r)
	}
	if s.w.storageAway.Load() > 0 {
		return errInjected
	}
	return s.Storage.Put(ctx, name, data...)
}

func (s flakyStorage) GetRange(ctx context.Context, name string, offset, size int64) ([]byte, error) {
	if time.Sleep(s.w.latency); s.w.storageAway.Load() > 0 {
		return nil, errInjected
	}
	return s.Storage.GetRange(ctx, name, offset, size)
}

type flakyState struct {
	statemgr.Manager
	w *weather
}

func (s flakyState) Put(ctx context.Context, path string, data []byte, version statemgr.Version) (statemgr.Version, error) {
	if time.Sleep(s.w.latency); s.w.stateAway.Load() > 0 {
		return 0, statemgr.ErrUnreachable
	}
	version, err := s.Manager.Put(ctx, path, data, version)
	if time.Sleep(s.w.latency); s.w.loseReply.CompareAndSwap(true, false) {
		return 0, statemgr.ErrUnreachable
	}
	return version, err
}

type flakyScheduler struct {
	scheduler.Scheduler
	w *weather
}

func (s flakyScheduler) Update(ctx context.Context, job string, version uint64, containers []scheduler.Container) error {
	if time.Sleep(s.w.latency); s.w.schedulerAway.Load() > 0 {
		return scheduler.ErrUnreachable
	}
	return s.Scheduler.Update(ctx, job, version, containers)
}

func (s flakyScheduler) Restart(ctx context.Context, job, container string) error {
	s.w.mu.Lock()
	unreachable := s.w.isolated[s.w.address[container]]
	s.w.mu.Unlock()
	switch {
	case s.w.schedulerAway.Load() > 0:
		return scheduler.ErrUnreachable
	case unreachable:
		s.w.replace(container)
		return nil
	}
	return s.Scheduler.Restart(ctx, job, container)
}
