package trust

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
)

// guarded starts a gate at which each listener tells who it is and the caller's role, and then echoes.
func guarded(t *testing.T, k Key) string {
	port, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	gate := k.Guard(port)
	t.Cleanup(func() { gate.Close() })
	for name, l := range map[string]net.Listener{"peers": gate.Peers, "clients": gate.Clients} {
		go func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				go func() {
					defer conn.Close()
					fmt.Fprintf(conn, "%-20s", name+" "+string(conn.(*Conn).Role))
					_, _ = io.Copy(conn, conn)
				}()
			}
		}()
	}
	return port.Addr().String()
}

func greeting(conn net.Conn, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer conn.Close()
	text := make([]byte, 20)
	_, err = io.ReadFull(conn, text)
	return strings.TrimSpace(string(text)), err
}

func TestEachRoleReachesItsOwnListener(t *testing.T) {
	key := New()
	addr := guarded(t, key)
	for role, want := range map[Role]string{Peer: "peers peer", Operator: "clients operator", Observer: "clients observer"} {
		parsed, err := Parse(key.For(role).Reveal())
		if err != nil {
			t.Fatal(err)
		}
		if got, err := greeting(parsed.Dialer().Dial(t.Context(), addr)); err != nil || got != want {
			t.Errorf("%v gets %q, %v", parsed, got, err)
		}
	}
}

func TestNobodyGetsInWithoutTheTopologysKey(t *testing.T) {
	key := New()
	addr := guarded(t, key)

	other := New()
	other.containers = key.containers // so that it is the server that refuses
	if got, err := greeting(other.Dialer().Dial(t.Context(), addr)); err == nil {
		t.Errorf("another topology's key gets %q", got)
	}
	if got, err := greeting(tls.Dial("tcp", addr, &tls.Config{InsecureSkipVerify: true})); err == nil {
		t.Errorf("TLS without a certificate gets %q", got)
	}
	plain, err := net.Dial("tcp", addr)
	if err == nil {
		_, err = plain.Write([]byte("EGRT and then what would have been a greeting"))
	}
	if got, err := greeting(plain, err); err == nil {
		t.Errorf("plain TCP gets %q", got)
	}

	promoted := key.For(Observer)
	promoted.role = Peer
	if got, _ := greeting(promoted.Dialer().Dial(t.Context(), addr)); got != "clients observer" {
		t.Errorf("an observer that calls itself a peer gets %q", got)
	}
}

func TestAClientSpeaksOnlyToItsOwnTopology(t *testing.T) {
	if _, err := New().For(Operator).Dialer().Dial(t.Context(), guarded(t, New())); !errors.Is(err, errStranger) {
		t.Errorf("got %v", err)
	}
}

func TestALargeWriteArrivesWhole(t *testing.T) {
	key := New()
	conn, err := key.Dialer().Dial(t.Context(), guarded(t, key))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	sent, got := make([]byte, 1<<20+7), make([]byte, 20+1<<20+7)
	rand.Read(sent)
	go conn.Write(sent) //nolint:errcheck // the read would fail
	if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got[20:], sent) {
		t.Errorf("the echo differs: %v", err)
	}
}

func TestAKeyIsNeverPrinted(t *testing.T) {
	if got := fmt.Sprintf("%v %+v %#v", New(), New(), New()); got != "the peer key the peer key the peer key" {
		t.Errorf("got %s", got)
	}
	for _, text := range []string{"", "peer.", "root." + strings.TrimPrefix(New().Reveal(), "peer."), New().Reveal() + "AA"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q is taken for a key", text)
		}
	}
}
