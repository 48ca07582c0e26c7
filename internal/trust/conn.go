package trust

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"
)

var errStranger = errors.New("the other end does not have this topology's key")

// A Conn is a connection whose two ends have proved their keys.
type Conn struct {
	*tls.Conn
	Role Role // of the other end
	raw  *corkable
}

// A Dialer connects to a topology's containers.
type Dialer struct{ config *tls.Config }

// Dialer gives a dialer that presents k.
func (k Key) Dialer() Dialer {
	config := k.config(func(other ed25519.PublicKey) bool { return other.Equal(k.containers) })
	config.InsecureSkipVerify = true // there is no chain to verify: VerifyConnection demands the one right key
	return Dialer{config}
}

// Dial connects to the container at an address. One that refuses the key does so at the first read.
func (d Dialer) Dial(ctx context.Context, addr string) (net.Conn, error) {
	tcp, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	raw := &corkable{Conn: tcp}
	conn := &Conn{tls.Client(raw, d.config), Peer, raw}
	if err := conn.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("%s: %w", addr, err)
	}
	return conn, nil
}

func (k Key) config(known func(ed25519.PublicKey) bool) *tls.Config {
	// TLS wants a certificate around the key. Nothing else in it is ever looked at.
	template := &x509.Certificate{NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, k.public(), k.private())
	if err != nil {
		panic(fmt.Sprintf("trust: making a certificate: %v", err))
	}
	return &tls.Config{
		MinVersion:                  tls.VersionTLS13,
		Certificates:                []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: k.private()}},
		ClientAuth:                  tls.RequireAnyClientCert,
		SessionTicketsDisabled:      true,
		DynamicRecordSizingDisabled: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if !known(keyOf(state)) {
				return errStranger
			}
			return nil
		},
	}
}

func keyOf(state tls.ConnectionState) ed25519.PublicKey {
	key, _ := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey) // one of another kind matches none
	return key
}

// Close does not wait to say goodbye, which a peer that has stopped reading would hold up.
func (c *Conn) Close() error { return c.raw.Close() }

// Write sends several TLS records with each system call.
func (c *Conn) Write(p []byte) (n int, err error) {
	for chunk := range slices.Chunk(p, 128<<10) {
		c.raw.cork()
		_, err := c.Conn.Write(chunk)
		if err := errors.Join(err, c.raw.uncork()); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

// A corkable connection gathers what is written between cork and uncork.
type corkable struct {
	net.Conn
	mu     sync.Mutex // a reader may write too, to send an alert
	corked bool
	held   []byte
}

func (c *corkable) cork() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.corked = true
}

func (c *corkable) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.corked {
		return c.Conn.Write(p)
	}
	c.held = append(c.held, p...)
	return len(p), nil
}

func (c *corkable) uncork() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.Conn.Write(c.held)
	c.corked, c.held = false, c.held[:0]
	return err
}
