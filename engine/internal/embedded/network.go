package embedded

import (
	"context"
	"fmt"
	"net"
	"sync"
)

// A Network connects the processes of one Cluster, in memory.
type Network struct {
	// Tap, if set, may wrap the dialling end of each new connection. It is told where the two processes listen.
	Tap func(from, to string, conn net.Conn) net.Conn

	mu        sync.Mutex
	listeners map[string]*listener
	count     int
}

type listener struct {
	network *Network
	addr    address
	conns   chan net.Conn
	closed  chan struct{}
	close   sync.Once
}

// A mortalConn says nothing once its process has been killed. Goroutines learn of that one by one, and the last could
// otherwise tell the master that the container is ready for another attempt.
type mortalConn struct {
	net.Conn
	life context.Context
}

func (c mortalConn) Write(p []byte) (int, error) {
	if c.life.Err() != nil {
		return 0, net.ErrClosed
	}
	return c.Conn.Write(p)
}

type address string

func (a address) Network() string { return "memory" }
func (a address) String() string  { return string(a) }

// listen gives a listener at an address that no other has had, which starts with name.
func (n *Network) listen(name string) net.Listener {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.listeners == nil {
		n.listeners = map[string]*listener{}
	}
	n.count++
	l := &listener{network: n, addr: address(fmt.Sprintf("%s:%d", name, n.count)), conns: make(chan net.Conn), closed: make(chan struct{})}
	n.listeners[string(l.addr)] = l
	return l
}

func (n *Network) dial(ctx context.Context, from, addr string) (net.Conn, error) {
	n.mu.Lock()
	l := n.listeners[addr]
	n.mu.Unlock()
	if l != nil {
		near, far := net.Pipe()
		select {
		case l.conns <- far:
			if n.Tap != nil {
				return n.Tap(from, addr, near), nil
			}
			return near, nil
		case <-l.closed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, fmt.Errorf("nothing listens at %s", addr)
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.close.Do(func() { close(l.closed) })
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	delete(l.network.listeners, string(l.addr))
	return nil
}

func (l *listener) Addr() net.Addr { return l.addr }
