package clustertest

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func proxyToEcho(t *testing.T) *Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var workers sync.WaitGroup
	workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			workers.Go(func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		workers.Wait()
	})
	return NewProxy(t, listener.Addr().String())
}

func dial(t *testing.T, p *Proxy) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", p.Address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

// echo sends text, and waits for one byte to come back.
func echo(conn net.Conn, text string, wait time.Duration) error {
	if err := conn.SetDeadline(time.Now().Add(wait)); err != nil {
		return err
	}
	if _, err := io.WriteString(conn, text); err != nil {
		return err
	}
	_, err := conn.Read(make([]byte, 1))
	return err
}

func wantOpen(t *testing.T, conn net.Conn) {
	t.Helper()
	if err := echo(conn, "x", time.Minute); err != nil {
		t.Fatal(err)
	}
}

func wantClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	if err := echo(conn, "x", time.Minute); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v, want a closed connection", err)
	}
}

func TestCutEndsOnlyOpenConnections(t *testing.T) {
	p := proxyToEcho(t)
	conn := dial(t, p)
	wantOpen(t, conn)
	p.Cut()
	wantClosed(t, conn)
	wantOpen(t, dial(t, p))
}

func TestRefuseLastsUntilRestore(t *testing.T) {
	p := proxyToEcho(t)
	p.Refuse()
	wantClosed(t, dial(t, p))
	p.Restore()
	wantOpen(t, dial(t, p))
}

func TestBlackHoleHoldsBytesUntilRestore(t *testing.T) {
	p := proxyToEcho(t)
	old := dial(t, p)
	wantOpen(t, old)
	p.BlackHole()
	conns := []net.Conn{old, dial(t, p)}
	for _, conn := range conns {
		if err := echo(conn, "x", 100*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("got %v, want silence", err)
		}
	}
	p.Restore()
	for _, conn := range conns {
		if err := echo(conn, "", time.Minute); err != nil {
			t.Fatalf("the held byte did not arrive: %v", err)
		}
	}
}
