// Package stmgr is the stream manager: it moves batches, markers, acks and shards between a topology's tasks, by
// pointer within a process and over TCP between containers, and it owns the credit that bounds every queue.
package stmgr

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

// Config sets up a Manager.
type Config struct {
	Greeting wire.Greeting // From is this container
	Dial     wire.Dialer
	Timeout  time.Duration // a connection that is silent for so long is broken

	// Heard is told of a marker by each peer that announces it, before any of that peer's tasks pass it on.
	Heard func(record.Marker)
	// Changed is called when Connected or Broken may have changed.
	Changed func()
}

// A Manager serves one container for one attempt.
type Manager struct {
	config  Config
	ctx     context.Context
	cancel  context.CancelFunc
	writers sync.WaitGroup

	mu       sync.RWMutex
	inboxes  map[plan.TaskID]*Inbox
	channels map[plan.TaskID]map[plan.TaskID]*Channel // by sender and receiver
	links    map[int]*link
	broken   map[int]string
}

type pair struct{ from, to plan.TaskID }

// New makes a manager with no tasks and no peers.
func New(config Config) *Manager {
	ctx, cancel := context.WithCancel(context.Background())
	return &Manager{
		config: config, ctx: ctx, cancel: cancel,
		inboxes: map[plan.TaskID]*Inbox{}, channels: map[plan.TaskID]map[plan.TaskID]*Channel{},
		links: map[int]*link{}, broken: map[int]string{},
	}
}

// Close drops all connections.
func (m *Manager) Close() {
	m.cancel()
	m.writers.Wait()
}

// Connect makes peers, by container, the set that this one is connected to. It does not wait.
func (m *Manager) Connect(peers map[int]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for peer, l := range m.links {
		if _, ok := peers[peer]; !ok {
			l.stop()
			delete(m.links, peer)
			delete(m.broken, peer)
		}
	}
	for peer, addr := range peers {
		if m.links[peer] != nil || m.isLocal(peer) {
			continue
		}
		ctx, stop := context.WithCancel(m.ctx)
		l := &link{stop: stop, wake: wire.NewSignal()}
		m.links[peer] = l
		m.writers.Go(func() {
			if err := m.write(ctx, l, peer, addr); ctx.Err() == nil {
				m.broke(peer, err)
			}
		})
	}
}

// Connected reports whether frames can be sent to all of the given containers.
func (m *Manager) Connected(containers []int) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return !slices.ContainsFunc(containers, func(peer int) bool {
		return !m.isLocal(peer) && (m.links[peer] == nil || !m.links[peer].connected.Load())
	})
}

// Broken gives the peers to or from which a connection has failed, and how.
func (m *Manager) Broken() map[int]string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return maps.Clone(m.broken)
}

func (m *Manager) broke(peer int, err error) {
	m.mu.Lock()
	if _, known := m.broken[peer]; !known {
		m.broken[peer] = fmt.Sprint(err)
	}
	m.mu.Unlock()
	m.config.Changed()
}

// Announce tells every peer of a marker, so that it reaches all spouts even if the master has told only some.
func (m *Manager) Announce(marker record.Marker) {
	f := appendLong(beginFrame(nil, frameNews, 0, 0), marker.ID)
	f = endFrame(appendInt(append(f, byte(marker.Kind)), marker.Epoch))
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, l := range m.links {
		l.send(f)
	}
}

// Register makes a task's inbox, which must exist before anything is sent to the task.
func (m *Manager) Register(task plan.TaskID) *Inbox {
	in := &Inbox{
		Wake: wire.NewSignal(), Credited: wire.NewSignal(), task: task, manager: m,
		windows: map[plan.TaskID]*window{}, watermarks: map[plan.TaskID]int{},
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.inboxes[task], m.channels[task] = in, map[plan.TaskID]*Channel{}
	return in
}

// Release forgets a task that has stopped.
func (m *Manager) Release(task plan.TaskID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.inboxes, task)
	delete(m.channels, task)
}

// Open makes the channel from a task to another, whose container must be among the peers.
func (m *Manager) Open(from *Inbox, to plan.Task) *Channel {
	c := &Channel{from: from.task, to: to.ID, credited: from.Credited}
	c.grant(firstGrant())
	m.mu.Lock()
	defer m.mu.Unlock()
	c.inbox, c.link = m.inboxes[to.ID], m.links[to.Container]
	m.channels[c.from][c.to] = c
	return c
}

// Drop forgets a channel whose receiver has left the plan.
func (m *Manager) Drop(c *Channel) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.channels[c.from], c.to)
}

// SendAcks passes terms of its tuple trees to a spout. It keeps no hold on acks.
func (m *Manager) SendAcks(spout plan.Task, acks []Ack) {
	if m.isLocal(spout.Container) {
		m.deliverAcks(spout.ID, acks)
		return
	}
	for some := range slices.Chunk(acks, maxBatchBytes/ackSize) {
		f := appendInt(beginFrame(nil, frameAcks, 0, spout.ID), len(some))
		for _, a := range some {
			f = appendAck(f, a)
		}
		m.send(spout.Container, f)
	}
}

// deliverAcks drops acks that come after their spout has retired.
func (m *Manager) deliverAcks(spout plan.TaskID, acks []Ack) {
	if in := m.inbox(spout); in != nil {
		in.deliver(func(mail *Mail) { mail.Acks = append(mail.Acks, acks...) })
	}
}

// SendHandoff passes shards to their new owner, in as many frames as they need.
func (m *Manager) SendHandoff(to plan.Task, h Handoff) {
	if in := m.inbox(to.ID); in != nil {
		in.deliverHandoff(h)
		return
	}
	for data := h.encode(); len(data) > 0; {
		n := min(len(data), maxBatchBytes)
		m.send(to.Container, append(appendBool(beginFrame(nil, frameHandoff, h.From, to.ID), n == len(data)), data[:n]...))
		data = data[n:]
	}
}

func (m *Manager) grant(sender plan.Task, receiver plan.TaskID, g grant) {
	if !m.isLocal(sender.Container) {
		f := beginFrame(make([]byte, 0, headerSize+24), frameCredit, receiver, sender.ID)
		m.send(sender.Container, appendLong(appendLong(appendLong(f, uint64(g.tuples)), uint64(g.bytes)), uint64(g.window)))
	} else if c := m.channel(sender.ID, receiver); c != nil {
		c.grant(g)
	}
}

// send finishes a frame and sends it, unless its container has left the topology.
func (m *Manager) send(container int, f []byte) {
	m.mu.RLock()
	l := m.links[container]
	m.mu.RUnlock()
	if l != nil {
		l.send(endFrame(f))
	}
}

func (m *Manager) isLocal(container int) bool { return container == int(m.config.Greeting.From) }

func (m *Manager) inbox(task plan.TaskID) *Inbox {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.inboxes[task]
}

func (m *Manager) channel(from, to plan.TaskID) *Channel {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.channels[from][to]
}
