package statemgr

import (
	"context"
	"errors"
	"maps"
	"strconv"
	"sync"
)

// A Memory is a tree for tests. It has no goroutine or timer of its own, so it works in a testing/synctest bubble,
// if it is made there.
type Memory struct {
	mu      sync.Mutex
	tree    tree
	changed chan struct{} // closed and replaced at each write
	holders int
	leases  map[string]memoryLease // by holder
}

type memoryLease struct {
	path  string
	lease *lease
}

// NewMemory gives an empty tree.
func NewMemory() *Memory {
	return &Memory{changed: make(chan struct{}), leases: map[string]memoryLease{}}
}

// Client gives a new client of the tree. Its leases never time out, and closing it ends them.
func (m *Memory) Client() Manager {
	return newClient(memoryBackend{treeCalls{m}, m})
}

func (m *Memory) current() (tree, <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tree, m.changed
}

func (m *Memory) view(context.Context) (tree, error) {
	t, _ := m.current()
	return t, nil
}

func (m *Memory) update(ctx context.Context, change func(*tree) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return err
	}
	next := m.tree.clone()
	if err := change(&next); err != nil {
		return err
	}
	maps.DeleteFunc(m.leases, func(holder string, l memoryLease) bool {
		gone := next.Nodes[l.path].Holder != holder
		if gone {
			l.lease.lose()
		}
		return gone
	})
	m.tree = next
	close(m.changed)
	m.changed = make(chan struct{})
	return nil
}

type memoryBackend struct {
	treeCalls
	memory *Memory
}

func (b memoryBackend) watch(ctx context.Context, path string, report func(node)) {
	for ctx.Err() == nil {
		t, changed := b.memory.current()
		report(t.Nodes[path])
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (b memoryBackend) hold(ctx context.Context, path string, data []byte, l *lease) error {
	m := b.memory
	var holder string
	for {
		_, changed := m.current()
		err := m.update(ctx, func(t *tree) error {
			m.holders++
			holder = strconv.Itoa(m.holders)
			_, err := t.create(path, data, holder)
			if err == nil {
				m.leases[holder] = memoryLease{path, l}
			}
			return err
		})
		if err == nil {
			break
		}
		if !errors.Is(err, ErrExists) {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	l.grant()
	<-ctx.Done()
	return m.update(context.WithoutCancel(ctx), func(t *tree) error {
		if t.Nodes[path].Holder != holder {
			return nil
		}
		return t.remove(path)
	})
}

func (memoryBackend) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithCancel(ctx)
}

func (memoryBackend) close() {}
