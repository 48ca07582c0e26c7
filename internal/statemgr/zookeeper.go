package statemgr

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	// serverPatience is how long one call waits for ZooKeeper.
	serverPatience = 3 * time.Second
	// deleteBatch keeps a transaction of the longest paths under ZooKeeper's 1 MB.
	deleteBatch = 400
	anyVersion  = -1
)

// zooKeeper is the backend of a real cluster.
//
// A Version is the id of the transaction that last wrote a node, since ZooKeeper's own node versions start again at
// 0 when a node is made anew. Writes can be conditional only on those, though. So every creation also writes the
// root, and a Put requires that the root, too, is as it was when the Put looked at its node.
type zooKeeper struct {
	ensemble
	root    string // absolute
	failure atomic.Pointer[error]

	mu      sync.Mutex
	shared  *session // for all but leases; nil until the first call
	closed  bool
	retired sync.WaitGroup
}

func newZooKeeper(e ensemble, root string) *zooKeeper {
	return &zooKeeper{ensemble: e, root: root}
}

func (z *zooKeeper) session() (*session, error) {
	z.mu.Lock()
	defer z.mu.Unlock()
	if z.closed {
		return nil, errClosed
	}
	if z.shared != nil && z.shared.life.Err() == nil {
		return z.shared, nil
	}
	if z.shared != nil {
		z.retired.Go(z.shared.close)
	}
	var err error
	z.shared, err = z.open(z.root, &z.failure)
	return z.shared, err
}

func (z *zooKeeper) close() {
	z.mu.Lock()
	z.closed = true
	z.mu.Unlock()
	if z.shared != nil {
		z.shared.close()
	}
	z.retired.Wait()
}

// retry calls f until no lost connection disturbs it.
func (z *zooKeeper) retry(ctx context.Context, f func(*zk.Conn) error) error {
	for {
		s, err := z.session()
		if err != nil {
			return err
		}
		if err = s.await(ctx); err == nil {
			err = f(s.conn)
		}
		if !disconnected(err) {
			return z.translate(err)
		}
		if !pause(ctx, 10*time.Millisecond) {
			return ctx.Err()
		}
	}
}

// write sends a transaction that retry must not send again, since the first may have taken effect.
func (z *zooKeeper) write(ctx context.Context, conn *zk.Conn, ops ...any) ([]zk.MultiResponse, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	results, err := conn.Multi(ops...)
	if disconnected(err) {
		return nil, fmt.Errorf("%w: the connection to ZooKeeper at %s broke during a write, which may or may not "+
			"have happened", ErrUnreachable, strings.Join(z.hosts, ","))
	}
	return results, err
}

func (z *zooKeeper) translate(err error) error {
	if denial := z.denial(err); denial != nil {
		return denial
	}
	switch {
	case errors.Is(err, zk.ErrNoNode):
		return ErrNotFound
	case errors.Is(err, zk.ErrNodeExists):
		return ErrExists
	case errors.Is(err, zk.ErrNoChildrenForEphemerals):
		return errEphemeral
	}
	return err
}

// catchUp makes later reads see all earlier writes, even on a server that lags behind the ensemble's leader.
func (z *zooKeeper) catchUp(conn *zk.Conn) error {
	_, err := conn.Sync(z.root)
	return err
}

func (z *zooKeeper) get(ctx context.Context, name string) (n node, err error) {
	err = z.retry(ctx, func(conn *zk.Conn) error {
		if err := z.catchUp(conn); err != nil {
			return err
		}
		data, stat, err := conn.Get(path.Join(z.root, name))
		if err == nil {
			n = node{Data: data, Version: Version(stat.Mzxid)}
		}
		return err
	})
	return n, err
}

func (z *zooKeeper) list(ctx context.Context, name string) (names []string, err error) {
	err = z.retry(ctx, func(conn *zk.Conn) (err error) {
		if err = z.catchUp(conn); err == nil {
			names, _, err = conn.Children(path.Join(z.root, name))
		}
		return err
	})
	if errors.Is(err, ErrNotFound) {
		return nil, nil
	}
	return names, err
}

func (z *zooKeeper) create(ctx context.Context, name string, data []byte) (v Version, err error) {
	err = z.retry(ctx, func(conn *zk.Conn) (err error) {
		// A connection that is already dead fails here, where trying again is safe.
		if err := z.catchUp(conn); err != nil {
			return err
		}
		full := path.Join(z.root, name)
		for {
			if v, err = z.createNode(ctx, conn, full, data, zk.FlagPersistent); !errors.Is(err, zk.ErrNoNode) {
				return err
			}
			if err := z.ensure(ctx, conn, path.Dir(full)); err != nil {
				return err
			}
		}
	})
	return v, err
}

// createNode makes one node below the root.
func (z *zooKeeper) createNode(
	ctx context.Context, conn *zk.Conn, full string, data []byte, flags int32,
) (Version, error) {
	results, err := z.write(ctx, conn,
		&zk.SetDataRequest{Path: z.root, Version: anyVersion},
		&zk.CreateRequest{Path: full, Data: data, Acl: z.credentials.acl(), Flags: flags})
	if err != nil {
		return 0, err
	}
	return Version(results[0].Stat.Mzxid), nil // the whole transaction has one id
}

// ensure makes a node and its parents, if they are missing.
func (z *zooKeeper) ensure(ctx context.Context, conn *zk.Conn, full string) (err error) {
	for {
		if len(full) > len(z.root) {
			_, err = z.createNode(ctx, conn, full, nil, zk.FlagPersistent)
		} else {
			_, err = conn.Create(full, nil, zk.FlagPersistent, z.credentials.acl())
		}
		if errors.Is(err, zk.ErrNodeExists) {
			return nil
		}
		if !errors.Is(err, zk.ErrNoNode) {
			return err
		}
		if err := z.ensure(ctx, conn, path.Dir(full)); err != nil {
			return err
		}
	}
}

func (z *zooKeeper) put(ctx context.Context, name string, data []byte, version Version) (v Version, err error) {
	full := path.Join(z.root, name)
	err = z.retry(ctx, func(conn *zk.Conn) error {
		for {
			if err := z.catchUp(conn); err != nil {
				return err
			}
			root, err := stat(conn, z.root)
			if err != nil {
				return err
			}
			present, err := stat(conn, full)
			if err != nil {
				return err
			}
			if Version(present.Mzxid) != version {
				return ErrConflict
			}
			results, err := z.write(ctx, conn,
				&zk.CheckVersionRequest{Path: z.root, Version: root.Version},
				&zk.SetDataRequest{Path: full, Data: data, Version: present.Version})
			if err == nil {
				v = Version(results[1].Stat.Mzxid)
			}
			if !errors.Is(err, zk.ErrBadVersion) {
				return err
			}
		}
	})
	return v, err
}

func stat(conn *zk.Conn, full string) (*zk.Stat, error) {
	exists, stat, err := conn.Exists(full)
	if err == nil && !exists {
		err = zk.ErrNoNode
	}
	return stat, err
}

// remove deletes all but a huge subtree in one transaction, so that no candidate wins a master's node in between.
func (z *zooKeeper) remove(ctx context.Context, name string) error {
	return z.retry(ctx, func(conn *zk.Conn) error {
		for ctx.Err() == nil {
			if err := z.catchUp(conn); err != nil {
				return err
			}
			ops, err := deletions(conn, path.Join(z.root, name), nil)
			if err != nil || len(ops) == 0 {
				return err
			}
			_, err = z.write(ctx, conn, ops...)
			if err == nil && len(ops) < deleteBatch {
				return nil
			}
			if err != nil && !errors.Is(err, zk.ErrNoNode) && !errors.Is(err, zk.ErrNotEmpty) {
				return err
			}
		}
		return ctx.Err()
	})
}

// deletions appends the requests that delete a subtree, children first, until there is a batch of them.
func deletions(conn *zk.Conn, full string, ops []any) ([]any, error) {
	children, _, err := conn.Children(full)
	if errors.Is(err, zk.ErrNoNode) {
		return ops, nil
	}
	if err != nil {
		return nil, err
	}
	for _, child := range children {
		if ops, err = deletions(conn, full+"/"+child, ops); err != nil || len(ops) == deleteBatch {
			return ops, err
		}
	}
	return append(ops, &zk.DeleteRequest{Path: full, Version: anyVersion}), nil
}

// watch relies on the library to renew a watch on a new connection, and to fire it when the session ends.
func (z *zooKeeper) watch(ctx context.Context, name string, report func(node)) {
	for ctx.Err() == nil {
		var changed <-chan zk.Event
		err := z.retry(ctx, func(conn *zk.Conn) (err error) {
			if err := z.catchUp(conn); err != nil {
				return err
			}
			var n node
			if n, changed, err = getAndWatch(conn, path.Join(z.root, name)); err == nil {
				report(n)
			}
			return err
		})
		if err != nil {
			pause(ctx, time.Second)
			continue
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func getAndWatch(conn *zk.Conn, full string) (node, <-chan zk.Event, error) {
	for {
		data, stat, changed, err := conn.GetW(full)
		if err == nil {
			return node{Data: data, Version: Version(stat.Mzxid)}, changed, nil
		}
		if !errors.Is(err, zk.ErrNoNode) {
			return node{}, nil, err
		}
		if exists, _, changed, err := conn.ExistsW(full); err != nil || !exists {
			return node{}, changed, err
		}
	}
}

func (z *zooKeeper) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, serverPatience, outage{z})
}

// outage is the error of a call that ran out of time.
type outage struct{ *zooKeeper }

func (outage) Unwrap() error { return ErrUnreachable }

func (o outage) Error() string {
	cause := fmt.Errorf("no reply in %v", serverPatience)
	if err := o.failure.Load(); err != nil {
		cause = *err
	}
	advice := "check that it runs and that the cluster file names it"
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](cause)
	switch hungUp := errors.Is(cause, errHungUp); {
	case untrusted:
		advice = "set " + EnvCA + " to the PEM file of its authority, and name it as its certificate does"
	case hungUp && o.tls == nil:
		advice += ", with ?tls=true if the port is a secure one"
	case hungUp:
		advice = "check that the port is a secure one, and that the server trusts " + EnvCert + " and " + EnvKey
	}
	return fmt.Sprintf("%v: ZooKeeper at %s: %v; %s", ErrUnreachable, strings.Join(o.hosts, ","), cause, advice)
}
