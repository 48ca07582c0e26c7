package statemgr

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	// handshakePatience leaves a call the time to try a second server. The library would wait for 7 time-outs.
	handshakePatience = 1500 * time.Millisecond
	// redialInterval is the pause after every server has failed once.
	redialInterval = 200 * time.Millisecond
)

// An ensemble is how to reach ZooKeeper.
type ensemble struct {
	hosts   []string
	timeout time.Duration // the session time-out to ask for
	dial    func(ctx context.Context, network, address string) (net.Conn, error)

	credentials Credentials
	tls         *tls.Config // nil for a plain port
}

// errHungUp is how a server refuses a handshake, whatever it disliked.
var errHungUp = errors.New("it hung up")

// A session is one ZooKeeper session, over any number of connections. It ends when it is closed, when it expires,
// or when it has had no connection for its time-out: a server that lost its data never answers an old client.
//
// It is the library's dialer, list of hosts and logger, which is how it gets round the library's defaults.
type session struct {
	ensemble
	root    string
	conn    *zk.Conn
	life    context.Context
	end     context.CancelFunc
	ended   chan struct{}          // the library's goroutines have returned
	granted atomic.Int64           // the time-out that the server chose, in ms
	failure *atomic.Pointer[error] // why the last attempt to connect failed

	// Only the library's connection loop uses these.
	attempts int // since the last success
	next     int // in hosts

	admitting sync.Mutex
	admitted  bool

	mu        sync.Mutex
	socket    net.Conn
	severed   bool
	connected bool
	ready     chan struct{} // closed while connected
	giveUp    *time.Timer
}

func (e ensemble) open(root string, failure *atomic.Pointer[error]) (*session, error) {
	s := &session{ensemble: e, root: root, failure: failure, ended: make(chan struct{}), ready: make(chan struct{})}
	s.life, s.end = context.WithCancel(context.Background())
	s.giveUp = time.AfterFunc(max(e.timeout, e.roundTime()), s.end)
	conn, events, err := zk.Connect(e.hosts, e.timeout, zk.WithHostProvider(s), zk.WithDialer(s.connect),
		zk.WithLogger(s), zk.WithLogInfo(false), zk.WithEventCallback(s.observe))
	if err != nil {
		s.giveUp.Stop()
		s.end()
		return nil, err
	}
	s.conn = conn
	go func() {
		defer close(s.ended)
		<-s.life.Done()
		conn.Close() // tells the server, if that answers within a second
		s.sever()
		for range events {
		}
		s.giveUp.Stop()
	}()
	return s, nil
}

func (s *session) close() {
	s.end()
	<-s.ended
}

// sever makes the library stop waiting for a silent server.
func (s *session) sever() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.severed = true
	if s.socket != nil {
		s.socket.Close()
	}
}

// await waits for a connection, and logs in. A request made without one would lie in the library's queue, and be
// sent long after its caller had given up.
func (s *session) await(ctx context.Context) error {
	select {
	case <-s.whenReady():
	case <-s.life.Done():
	case <-ctx.Done():
	}
	if s.life.Err() != nil {
		return zk.ErrClosing
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.admit()
}

// whenReady gives a channel that is closed while the session is connected. Each connection has its own.
func (s *session) whenReady() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ready
}

// grantedTimeout may be shorter than the time-out that was asked for. It is known once the session is connected.
func (s *session) grantedTimeout() time.Duration {
	return time.Duration(s.granted.Load()) * time.Millisecond
}

func (s *session) observe(event zk.Event) {
	if event.Type != zk.EventSession {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case event.State == zk.StateExpired:
		s.end()
	case event.State == zk.StateHasSession && !s.connected:
		s.connected = true
		s.failure.Store(nil)
		s.giveUp.Stop()
		close(s.ready)
	case event.State == zk.StateDisconnected && s.connected:
		s.connected = false
		s.ready = make(chan struct{})
		s.giveUp.Reset(max(s.grantedTimeout(), s.roundTime()))
	}
}

// roundTime is the longest that it takes to try every server once.
func (e ensemble) roundTime() time.Duration {
	return 2 * handshakePatience * time.Duration(len(e.hosts))
}

// connect dials a host by its name, so a server that has moved is found at its new address.
func (s *session) connect(network, address string, _ time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(s.life, handshakePatience)
	defer cancel()
	socket, err := s.dial(ctx, network, address)
	conn := socket
	if err == nil && s.tls != nil {
		conn, err = s.secure(ctx, socket, address)
	}
	if err != nil {
		if s.life.Err() == nil {
			s.failure.Store(&err)
		}
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.severed {
		socket.Close()
		return nil, net.ErrClosed
	}
	if s.socket != nil {
		s.socket.Close() // the library leaves it open after an expiry
	}
	s.socket = socket
	return &handshakeConn{Conn: conn, session: s}, nil
}

// secure closes the socket if it fails.
func (s *session) secure(ctx context.Context, socket net.Conn, address string) (net.Conn, error) {
	config := s.tls.Clone()
	config.ServerName, _, _ = net.SplitHostPort(address) // Open has checked it
	conn := tls.Client(socket, config)
	if err := conn.HandshakeContext(ctx); err != nil {
		socket.Close()
		if ctx.Err() != nil {
			return nil, errors.New("no TLS handshake in time")
		}
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return nil, err
		}
		return nil, fmt.Errorf("%w: %w", errHungUp, err)
	}
	return conn, nil
}

// Init implements zk.HostProvider. The library has shuffled the hosts.
func (s *session) Init(hosts []string) error {
	s.hosts = hosts
	return nil
}

// Len implements zk.HostProvider.
func (s *session) Len() int { return len(s.hosts) }

// Connected implements zk.HostProvider.
func (s *session) Connected() { s.attempts = 0 }

// Next implements zk.HostProvider. It makes the pause between rounds itself, as the library's lasts a second. Only
// when told that a round is over does the library answer its queue and notice that it is being closed.
func (s *session) Next() (host string, roundOver bool) {
	if s.attempts > 0 && s.attempts%len(s.hosts) == 0 {
		pause(s.life, redialInterval)
	}
	s.attempts++
	s.next = (s.next + 1) % len(s.hosts)
	if s.life.Err() != nil {
		time.Sleep(10 * time.Millisecond) // lets Close queue its request; otherwise that waits out its second
		return s.hosts[s.next], true
	}
	return s.hosts[s.next], false
}

// Printf implements zk.Logger, silently: calls report what matters.
func (*session) Printf(string, ...any) {}

// handshakeConn bounds the wait for a server's first reply, and reads from it the session time-out that the server
// granted, which the library keeps to itself.
type handshakeConn struct {
	net.Conn
	session *session
	reply   []byte // its length, the protocol version and the time-out, each an int32
}

func (c *handshakeConn) Read(p []byte) (int, error) {
	const size = 12
	if len(c.reply) == size {
		return c.Conn.Read(p)
	}
	if err := c.SetReadDeadline(time.Now().Add(handshakePatience)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(p)
	if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) && c.session.life.Err() == nil {
		c.session.failure.Store(new(fmt.Errorf("%w: %w", errHungUp, err)))
	}
	c.reply = append(c.reply, p[:min(n, size-len(c.reply))]...)
	if len(c.reply) == size {
		c.session.granted.Store(int64(binary.BigEndian.Uint32(c.reply[8:])))
	}
	return n, err
}

// disconnected reports whether a request failed for want of a connection, rather than being refused.
func disconnected(err error) bool {
	var netErr *net.OpError
	for _, kind := range []error{
		zk.ErrConnectionClosed, zk.ErrNoServer, zk.ErrClosing, zk.ErrSessionExpired, zk.ErrSessionMoved,
		io.EOF, net.ErrClosed,
	} {
		if errors.Is(err, kind) {
			return true
		}
	}
	return errors.As(err, &netErr)
}
