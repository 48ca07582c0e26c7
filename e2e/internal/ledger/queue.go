package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/engine"
)

// A subscriber is a Heron-style spout over the test's queue.
type subscriber struct{ net.Conn }

func subscribe(address string) func(*engine.Context) (engine.AckedSpout[entry, int64], error) {
	return func(c *engine.Context) (engine.AckedSpout[entry, int64], error) {
		conn, err := new(net.Dialer).DialContext(c, "tcp", address)
		return subscriber{conn}, err
	}
}

func (s subscriber) send(verb steer.Verb, id int64) error {
	return binary.Write(s, binary.BigEndian, steer.Request{Verb: verb, ID: id})
}

func (s subscriber) Next(*engine.Context) (e entry, id int64, err error) {
	if err = s.send(steer.Take, 0); err == nil {
		err = binary.Read(s, binary.BigEndian, &id)
	}
	switch {
	case err != nil:
		return e, 0, fmt.Errorf("the queue does not answer: %v", err) // not wrapped, as io.EOF would end the input
	case id == steer.Empty:
		return e, 0, engine.IdleUntil(time.Now().Add(steer.OfferEvery))
	case id == steer.Drained:
		return e, 0, io.EOF
	}
	return newEntry(id, 0), id, nil
}

// If an ack or a failure cannot be sent, the connection has ended, and so the queue delivers the record again.

func (s subscriber) Ack(_ *engine.Context, id int64)  { _ = s.send(steer.Ack, id) }
func (s subscriber) Fail(_ *engine.Context, id int64) { _ = s.send(steer.Fail, id) }
