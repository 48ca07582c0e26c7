package trust

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"
)

const handshakeTime = 5 * time.Second

// A Gate guards a container's port. It lets in only those who have one of the topology's keys, and sorts them by
// role. Its listeners give a *Conn.
type Gate struct {
	Peers   net.Listener
	Clients net.Listener // operators and observers

	port    net.Listener
	cancel  context.CancelFunc
	working sync.WaitGroup
}

// Guard takes a port over, until the gate is closed. k must be the containers' key.
func (k Key) Guard(port net.Listener) *Gate {
	known := map[string]Role{}
	for _, role := range roles() {
		known[string(k.For(role).public())] = role
	}
	config := k.config(func(other ed25519.PublicKey) bool { return known[string(other)] != "" })
	ctx, cancel := context.WithCancel(context.Background())
	peers, clients := newLane(ctx, port.Addr()), newLane(ctx, port.Addr())
	admit := func(tcp net.Conn) {
		ctx, cancel := context.WithTimeout(ctx, handshakeTime)
		defer cancel()
		raw := &corkable{Conn: tcp}
		conn := &Conn{Conn: tls.Server(raw, config), raw: raw}
		if conn.HandshakeContext(ctx) != nil {
			conn.Close()
		} else if conn.Role = known[string(keyOf(conn.ConnectionState()))]; conn.Role == Peer {
			peers.offer(conn)
		} else {
			clients.offer(conn)
		}
	}
	g := &Gate{Peers: peers, Clients: clients, port: port, cancel: cancel}
	g.working.Go(func() {
		for {
			if tcp, err := port.Accept(); err == nil {
				g.working.Go(func() { admit(tcp) })
			} else if errors.Is(err, net.ErrClosed) {
				return
			} else { // out of descriptors, most likely
				time.Sleep(100 * time.Millisecond)
			}
		}
	})
	return g
}

// Close closes the port and both listeners. Connections that they have given out stay open.
func (g *Gate) Close() error {
	defer g.working.Wait()
	g.cancel()
	return g.port.Close()
}

// A lane is a listener for connections that have been let in.
type lane struct {
	addr   net.Addr
	conns  chan net.Conn
	closed <-chan struct{}
	close  context.CancelFunc
}

func newLane(ctx context.Context, addr net.Addr) *lane {
	ctx, cancel := context.WithCancel(ctx)
	return &lane{addr, make(chan net.Conn), ctx.Done(), cancel}
}

func (l *lane) offer(conn net.Conn) {
	select {
	case l.conns <- conn:
	case <-l.closed:
		conn.Close()
	}
}

func (l *lane) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *lane) Close() error   { l.close(); return nil }
func (l *lane) Addr() net.Addr { return l.addr }
