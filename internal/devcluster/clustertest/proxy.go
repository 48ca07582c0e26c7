package clustertest

import (
	"context"
	"net"
	"sync"
	"testing"
)

// A Proxy forwards TCP connections to one target, and fails as a network does.
type Proxy struct {
	Address string // host:port, on loopback

	target  string
	workers sync.WaitGroup

	mu       sync.Mutex
	refusing bool
	flowing  chan struct{}   // closed while bytes may pass
	present  context.Context // ends the connections that are open now
	cut      context.CancelFunc
}

// NewProxy starts a proxy to target, a host:port, that ends with the test.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Address: listener.Addr().String(), target: target, flowing: make(chan struct{})}
	p.present, p.cut = context.WithCancel(context.Background())
	close(p.flowing)
	p.workers.Go(func() { p.accept(listener) })
	t.Cleanup(func() {
		listener.Close()
		p.Refuse()
		p.workers.Wait()
	})
	return p
}

// Cut closes the open connections. New ones are treated as before.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut()
	p.present, p.cut = context.WithCancel(context.Background())
}

// Refuse closes the open connections, and each new one as it arrives, until Restore.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	p.refusing = true
	p.mu.Unlock()
	p.Cut()
}

// BlackHole lets nothing pass on any connection, not even its end, until Restore. As after a real partition, what
// was sent meanwhile then arrives, unless Cut came first.
func (p *Proxy) BlackHole() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing = false
	select {
	case <-p.flowing:
		p.flowing = make(chan struct{})
	default:
	}
}

// Restore ends Refuse and BlackHole.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refusing = false
	select {
	case <-p.flowing:
	default:
		close(p.flowing)
	}
}

func (p *Proxy) accept(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		ctx, refusing := p.present, p.refusing
		p.mu.Unlock()
		if refusing {
			client.Close()
			continue
		}
		p.workers.Go(func() { p.serve(ctx, client) })
	}
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	if !p.mayPass(ctx) {
		return
	}
	server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()

	ctx, cancel := context.WithCancel(ctx)
	p.workers.Go(func() { defer cancel(); p.forward(ctx, server, client) })
	p.workers.Go(func() { defer cancel(); p.forward(ctx, client, server) })
	<-ctx.Done()
}

func (p *Proxy) forward(ctx context.Context, to, from net.Conn) {
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		if !p.mayPass(ctx) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// mayPass waits out a black hole, and reports whether the connection is still there.
func (p *Proxy) mayPass(ctx context.Context) bool {
	p.mu.Lock()
	flowing := p.flowing
	p.mu.Unlock()
	select {
	case <-flowing:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
