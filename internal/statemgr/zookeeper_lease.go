package statemgr

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/go-zookeeper/zk"
)

// hold gives each lease a session of its own. Closing that gives up the node, and can never remove a successor's.
func (z *zooKeeper) hold(ctx context.Context, name string, data []byte, l *lease) error {
	for ctx.Err() == nil {
		s, err := z.open(z.root, &z.failure)
		if err != nil {
			return err
		}
		if err := z.holdIn(ctx, s, path.Join(z.root, name), data, l); !errors.Is(err, zk.ErrClosing) {
			return z.translate(err)
		}
	}
	return ctx.Err()
}

// holdIn closes s. It fails with zk.ErrClosing if s ends before it has won the node.
func (z *zooKeeper) holdIn(ctx context.Context, s *session, full string, data []byte, l *lease) error {
	defer s.close()
	defer context.AfterFunc(ctx, func() {
		l.lose()
		s.end() // which also ends a request that is waiting for a silent server
	})()

	for {
		err := s.await(ctx)
		if err == nil {
			err = z.campaign(ctx, s, full, data, l)
		}
		if err == nil {
			break
		}
		if s.life.Err() != nil {
			return zk.ErrClosing
		}
		if !disconnected(err) && !errors.Is(err, ErrUnreachable) {
			return err
		}
		pause(ctx, 10*time.Millisecond)
	}
	l.grant()
	z.keep(ctx, s, full, l)
	l.lose()
	<-ctx.Done()
	return nil
}

// campaign returns nil once the session owns the node, perhaps through a request whose answer was lost.
func (z *zooKeeper) campaign(ctx context.Context, s *session, full string, data []byte, l *lease) error {
	for ctx.Err() == nil {
		asked := time.Now()
		if err := z.catchUp(s.conn); err != nil {
			return err
		}
		exists, stat, changed, err := s.conn.ExistsW(full)
		switch {
		case err != nil:
			return err
		case !exists:
			_, err := z.createNode(ctx, s.conn, full, data, zk.FlagEphemeral)
			if errors.Is(err, zk.ErrNoNode) && path.Dir(full) == z.root {
				err = z.ensure(ctx, s.conn, z.root)
			}
			if err != nil && !errors.Is(err, zk.ErrNodeExists) {
				return err
			}
		case stat.EphemeralOwner != s.conn.SessionID():
			<-changed // also fires when the session ends
		case time.Since(asked) < trustedFor(s.grantedTimeout())/2: // an older answer would give a lease too short
			l.renew(asked, s.grantedTimeout())
			return nil
		}
	}
	return ctx.Err()
}

// keep renews a lease until it is lost. It has to ask again and again, because a watch is silent on a cut link. Each
// question goes through the ensemble's leader, since a server that is cut off from it answers reads for a while.
func (z *zooKeeper) keep(ctx context.Context, s *session, full string, l *lease) {
	var changed <-chan zk.Event
	for s.await(ctx) == nil {
		asked := time.Now()
		var stat *zk.Stat
		err := z.catchUp(s.conn)
		if err == nil && changed == nil {
			_, stat, changed, err = s.conn.ExistsW(full)
		} else if err == nil {
			_, stat, err = s.conn.Exists(full)
		}
		if err == nil && (stat.EphemeralOwner != s.conn.SessionID() || !l.renew(asked, s.grantedTimeout())) {
			return
		}
		select {
		case <-changed:
			changed = nil
		case <-time.After(renewalInterval(s.grantedTimeout())):
		case <-ctx.Done():
		}
	}
}
