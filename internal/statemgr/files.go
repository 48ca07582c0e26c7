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
	// pollInterval is how often watches and leases look at the files.
	pollInterval = 20 * time.Millisecond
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

// nextPoll waits for a multiple of the interval, so that all of a process's pollers share one wake-up.
func nextPoll(ctx context.Context) bool {
	return pause(ctx, pollInterval-time.Duration(time.Now().UnixNano())%pollInterval)
}

func (f *files) watch(ctx context.Context, path string, report func(node)) {
	for ok := true; ok; ok = nextPoll(ctx) {
		if n, err := f.peek(path); err == nil {
			report(n)
		}
	}
}

func (f *files) hold(ctx context.Context, path string, data []byte, l *lease) error {
	file, err := f.campaign(ctx, path, data)
	if err != nil {
		return err
	}
	defer file.remove()
	l.renew(file.touched, f.timeout)
	l.grant()

	for nextPoll(ctx) {
		s, err := f.snapshots.load()
		if err != nil {
			continue // without renewals the lease times out
		}
		if s.tree.Nodes[path].Holder != file.holder {
			break
		}
		if time.Since(file.touched) >= renewalInterval(f.timeout) {
			if file.touch() != nil || !l.renew(file.touched, f.timeout) {
				break
			}
		}
	}
	l.lose()
	<-ctx.Done()
	return nil
}

func (f *files) campaign(ctx context.Context, path string, data []byte) (*leaseFile, error) {
	f.leases.sweep()
	for ok := true; ok; ok = nextPoll(ctx) {
		if n, err := f.peek(path); err != nil || n.Version != 0 {
			continue
		}
		file, err := f.claim(ctx, path, data)
		if err == nil || errors.Is(err, ErrNotFound) || errors.Is(err, errEphemeral) {
			return file, err
		}
	}
	return nil, ctx.Err()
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
