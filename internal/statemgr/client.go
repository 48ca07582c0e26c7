package statemgr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// A backend is where a tree lives. It gets valid paths and data that it may keep, and its callers change nothing
// that it returns. Its methods end soon after their context, though perhaps not at once.
type backend interface {
	get(ctx context.Context, path string) (node, error)
	create(ctx context.Context, path string, data []byte) (Version, error)
	put(ctx context.Context, path string, data []byte, version Version) (Version, error)
	remove(ctx context.Context, path string) error
	list(ctx context.Context, path string) ([]string, error)

	// watch reports a node, the zero one if it is missing, until ctx ends. It may repeat itself.
	watch(ctx context.Context, path string, report func(node))

	// hold creates an ephemeral node, calls l.grant, and gives the node up when ctx ends. It calls l.lose before
	// that, and whenever the node may be gone. It returns an error if, and only if, it has not granted l.
	hold(ctx context.Context, path string, data []byte, l *lease) error

	// bound ends a context, with a cause that wraps ErrUnreachable, when one call has had enough time.
	bound(ctx context.Context) (context.Context, context.CancelFunc)

	// close is called once the contexts of all calls are ending, and frees any that wait for a server.
	close()
}

var (
	errClosed    = errors.New("the state manager is closed")
	errEphemeral = errors.New("an ephemeral node cannot have children")
)

// client is the part of a Manager that all backends share: checks, deadlines and the ownership of goroutines.
type client struct {
	backend backend
	life    context.Context
	end     context.CancelFunc
	closing sync.Once

	mu      sync.Mutex // orders the start of a worker with the end of life
	workers sync.WaitGroup
}

func newClient(b backend) *client {
	life, end := context.WithCancel(context.Background())
	return &client{backend: b, life: life, end: end}
}

// spawn runs f in a goroutine that Close ends and waits for.
func (c *client) spawn(ctx context.Context, f func(context.Context)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Err() != nil {
		return errClosed
	}
	c.workers.Go(func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(c.life, cancel)()
		f(ctx)
	})
	return nil
}

// call runs f in a goroutine of its own, because neither the ZooKeeper library nor a disk can be interrupted.
func call[T any](ctx context.Context, c *client, f func(context.Context) (T, error)) (T, error) {
	var none, value T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	bounded, cancel := c.backend.bound(ctx)
	defer cancel()
	done := make(chan error, 1)
	err := c.spawn(bounded, func(ctx context.Context) {
		var err error
		value, err = f(ctx)
		done <- err
	})
	if err != nil {
		return none, err
	}
	select {
	case err := <-done:
		if err == nil {
			return value, nil
		}
		if bounded.Err() == nil && c.life.Err() == nil {
			return none, err
		}
	case <-bounded.Done():
	case <-c.life.Done():
	}
	switch {
	case ctx.Err() != nil:
		return none, ctx.Err()
	case c.life.Err() != nil:
		return none, errClosed
	}
	return none, context.Cause(bounded)
}

func (c *client) Get(ctx context.Context, path string) ([]byte, Version, error) {
	if err := checkPath(path); err != nil {
		return nil, 0, err
	}
	n, err := call(ctx, c, func(ctx context.Context) (node, error) { return c.backend.get(ctx, path) })
	return n.contents(), n.Version, describe("read", path, err)
}

func (c *client) Create(ctx context.Context, path string, data []byte) (Version, error) {
	if err := checkWrite(path, data); err != nil {
		return 0, err
	}
	data = slices.Clone(data)
	v, err := call(ctx, c, func(ctx context.Context) (Version, error) { return c.backend.create(ctx, path, data) })
	return v, describe("create", path, err)
}

func (c *client) Put(ctx context.Context, path string, data []byte, version Version) (Version, error) {
	if err := checkWrite(path, data); err != nil {
		return 0, err
	}
	data = slices.Clone(data)
	v, err := call(ctx, c, func(ctx context.Context) (Version, error) { return c.backend.put(ctx, path, data, version) })
	return v, describe("write", path, err)
}

func (c *client) Delete(ctx context.Context, path string) error {
	if err := checkPath(path); err != nil {
		return err
	}
	_, err := call(ctx, c, func(ctx context.Context) (any, error) { return nil, c.backend.remove(ctx, path) })
	return describe("delete", path, err)
}

// List takes "" for the root.
func (c *client) List(ctx context.Context, path string) ([]string, error) {
	if err := checkPath(path); err != nil && path != "" {
		return nil, err
	}
	names, err := call(ctx, c, func(ctx context.Context) ([]string, error) { return c.backend.list(ctx, path) })
	slices.Sort(names)
	return names, describe("list", path, err)
}

func (c *client) Watch(ctx context.Context, path string) <-chan []byte {
	values := make(chan []byte, 1)
	last := Version(-1)
	report := func(n node) {
		if n.Version == last {
			return
		}
		last = n.Version
		select {
		case <-values:
		default:
		}
		values <- n.contents()
	}
	err := c.spawn(ctx, func(ctx context.Context) {
		defer close(values)
		if checkPath(path) != nil {
			report(node{}) // no such node can exist
			<-ctx.Done()
			return
		}
		c.backend.watch(ctx, path, report)
	})
	if err != nil {
		close(values)
	}
	return values
}

func (c *client) Campaign(ctx context.Context, path string, data []byte) (Lease, error) {
	if err := checkWrite(path, data); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	data = slices.Clone(data)
	held, release := context.WithCancel(context.Background()) // a lease outlives its campaign's context
	l := newLease(release)
	var failure error
	err := c.spawn(held, func(ctx context.Context) {
		defer close(l.ended)
		defer l.lose()
		failure = c.backend.hold(ctx, path, data, l)
	})
	if err == nil {
		select {
		case <-l.granted:
			return l, nil
		case <-ctx.Done():
			err = ctx.Err()
		case <-c.life.Done():
			err = errClosed
		case <-l.ended:
			if err = failure; c.life.Err() != nil {
				err = errClosed
			}
		}
	}
	release()
	return nil, describe("campaign for", path, err)
}

func (c *client) Close() error {
	c.closing.Do(func() {
		c.mu.Lock()
		c.end()
		c.mu.Unlock()
		c.backend.close()
		c.workers.Wait()
	})
	return nil
}

// describe adds the operation to an error. An outage is told as it is, since it has nothing to do with the node.
func describe(verb, path string, err error) error {
	if err == nil || errors.Is(err, ErrUnreachable) {
		return err
	}
	return fmt.Errorf("%s node %q: %w", verb, path, err)
}

const maxPath = 1024

// checkPath holds every backend to ZooKeeper's rules, so that what works on one works on all.
func checkPath(path string) error {
	forbidden := func(r rune) bool { return unicode.IsControl(r) || 0xd800 <= r && r <= 0xf8ff || r >= 0xfff0 }
	switch {
	case len(path) > maxPath:
		return fmt.Errorf("the node path %.40q... is longer than %d bytes", path, maxPath)
	case !fs.ValidPath(path) || path == ".":
		return fmt.Errorf(`the node path %q must be relative, without empty, "." or ".." elements`, path)
	case strings.ContainsFunc(path, forbidden):
		return fmt.Errorf("the node path %q has a character that ZooKeeper forbids", path)
	}
	return nil
}

func checkWrite(path string, data []byte) error {
	if len(data) > MaxData {
		return fmt.Errorf("write node %q: %w: it has %d bytes, and %d fit", path, ErrTooLarge, len(data), MaxData)
	}
	return checkPath(path)
}
