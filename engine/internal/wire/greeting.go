package wire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/zeebo/xxh3"
)

// A Dialer connects to an address within the topology.
type Dialer func(ctx context.Context, addr string) (net.Conn, error)

// A Greeting opens a connection. It binds all that follows to one submission, sender, receiver and attempt, so a
// frame from any other can never arrive.
type Greeting struct {
	Submission uint64 // see Digest
	From, To   int32  // containers; the master is 0
	Attempt    int32  // 0 on a connection to the master
}

// Digest shortens a submission's id for a Greeting.
func Digest(submission string) uint64 { return xxh3.HashString(submission) }

const (
	magic        = 0x45475254 // "EGRT"
	version      = 1
	greetingTime = 5 * time.Second
)

type preamble struct {
	Magic, Version uint32
	Greeting
}

// Dial connects, greets, and waits to be accepted.
func (dial Dialer) Dial(ctx context.Context, addr string, g Greeting) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	conn, err := dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if err = binary.Write(conn, binary.BigEndian, preamble{magic, version, g}); err == nil {
		_, err = io.ReadFull(conn, make([]byte, 1))
	}
	if !stop() || err != nil {
		conn.Close()
		return nil, fmt.Errorf("%s did not accept the connection: %w", addr, errors.Join(err, ctx.Err()))
	}
	return conn, nil
}

// Accept reads a connection's greeting, and confirms it if welcome agrees.
func Accept(conn net.Conn, welcome func(Greeting) bool) (Greeting, error) {
	var p preamble
	if err := errors.Join(conn.SetDeadline(time.Now().Add(greetingTime)), binary.Read(conn, binary.BigEndian, &p)); err != nil {
		return Greeting{}, err
	}
	switch {
	case p.Magic != magic:
		return Greeting{}, errors.New("the peer is not an Egret container")
	case p.Version != version:
		return Greeting{}, fmt.Errorf("the peer speaks version %d of the protocol, and this program version %d", p.Version, version)
	case !welcome(p.Greeting):
		return Greeting{}, errors.New("the peer belongs to another topology or attempt")
	}
	_, err := conn.Write([]byte{1})
	return p.Greeting, errors.Join(err, conn.SetDeadline(time.Time{}))
}
