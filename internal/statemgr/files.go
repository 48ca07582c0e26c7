package statemgr

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"time"
)

const (
	// pollInterval is how often watches and leases look at the files where the kernel does not tell of changes.
	pollInterval = 20 * time.Millisecond
	// idleInterval is how often they look where it does, which is how a frozen holder is noticed.
	idleInterval = 200 * time.Millisecond
	// diskPatience allows for an fsync behind another program's writes.
	diskPatience = 8 * time.Second
)

// files is the backend for the processes of one machine. An ephemeral node counts only while its holder's lease file
// is alive, so ending a lease takes no write to the tree.
type files struct {
	treeCalls
	dir       string
	timeout   time.Duration
	snapshots snapshots
	leases    leaseFiles
	notifier  notifier
}

func newFiles(dir string, timeout time.Duration) *files {
	f := &files{dir: dir, timeout: timeout}
	f.snapshots.dir = filepath.Join(dir, "tree")
	f.leases.dir = filepath.Join(dir, "leases")
	f.store = f
	return f
}

func (f *files) view(context.Context) (tree, error) {
	s, err := f.snapshots.load()
	if err != nil {
		return tree{}, err
	}
	return f.living(s.tree), nil
}

// living copies a tree without the nodes whose leases have ended.
func (f *files) living(t tree) tree {
	t = t.clone()
	maps.DeleteFunc(t.Nodes, func(_ string, n node) bool { return n.Holder != "" && !f.leases.alive(n.Holder) })
	return t
}

func (f *files) update(ctx context.Context, change func(*tree) error) error {
	for ctx.Err() == nil {
		base, err := f.snapshots.load()
		if err != nil {
			return err
		}
		next := f.living(base.tree)
		if err := change(&next); err != nil {
			return err
		}
		if err := f.snapshots.commit(ctx, base, next); !errors.Is(err, errRaced) {
			return err
		}
	}
	return ctx.Err()
}

// peek is a cheap get.
func (f *files) peek(path string) (node, error) {
	s, err := f.snapshots.load()
	if err != nil {
		return node{}, err
	}
	if n := s.tree.Nodes[path]; n.Holder == "" || f.leases.alive(n.Holder) {
		return n, nil
	}
	return node{}, nil
}

// follow calls look at once and whenever the files may have changed, until it returns false or ctx ends.
func (f *files) follow(ctx context.Context, look func() bool) {
	for notified := false; ctx.Err() == nil; {
		changed := f.notifier.next(f.snapshots.dir, f.leases.dir)
		if !look() {
			return
		}
		interval := min(idleInterval, renewalInterval(f.timeout))
		if changed == nil || notified { // the kernel tells of a closed file just before it unlocks it
			interval = min(interval, pollInterval)
		}
		// Waiting for a multiple of the interval lets all of a process's followers share one wake-up.
		select {
		case <-time.After(interval - time.Duration(time.Now().UnixNano())%interval):
			notified = false
		case <-changed:
			notified = true
		case <-ctx.Done():
		}
	}
}

func (f *files) watch(ctx context.Context, path string, report func(node)) {
	f.follow(ctx, func() bool {
		if n, err := f.peek(path); err == nil {
			report(n)
		}
		return true
	})
}

func (f *files) hold(ctx context.Context, path string, data []byte, l *lease) error {
	file, err := f.campaign(ctx, path, data)
	if err != nil {
		return err
	}
	defer file.remove()
	l.renew(file.touched, f.timeout)
	l.grant()

	f.follow(ctx, func() bool {
		s, err := f.snapshots.load()
		if err != nil {
			return true // without renewals the lease times out
		}
		return s.tree.Nodes[path].Holder == file.holder && file.touch() == nil && l.renew(file.touched, f.timeout)
	})
	l.lose()
	<-ctx.Done()
	return nil
}

func (f *files) campaign(ctx context.Context, path string, data []byte) (*leaseFile, error) {
	f.leases.sweep()
	for {
		f.follow(ctx, func() bool {
			n, err := f.peek(path)
			return err != nil || n.Version != 0
		})
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		file, err := f.claim(ctx, path, data)
		if err == nil || errors.Is(err, ErrNotFound) || errors.Is(err, errEphemeral) {
			return file, err
		}
		if !errors.Is(err, ErrExists) {
			pause(ctx, idleInterval)
		}
	}
}

func (f *files) claim(ctx context.Context, path string, data []byte) (*leaseFile, error) {
	file, err := f.leases.create(f.timeout)
	if err != nil {
		return nil, err
	}
	err = f.update(ctx, func(t *tree) error {
		_, err := t.create(path, data, file.holder)
		return err
	})
	if err == nil {
		err = file.touch() // fails if the write took so long that others have ended the lease
	}
	if err != nil {
		file.remove()
		return nil, err
	}
	return file, nil
}

func (f *files) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, diskPatience,
		fmt.Errorf("%w: the files in %s took more than %v; check that disk", ErrUnreachable, f.dir, diskPatience))
}

func (f *files) close() { f.notifier.close() }
