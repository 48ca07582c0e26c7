package stmgr

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/record"
)

// A link carries all frames from this container to one other, in order. Once broken it stays so: frames may have
// been lost, and only a restore makes up for them.
type link struct {
	connected atomic.Bool
	stop      context.CancelFunc
	wake      wire.Signal

	mu      sync.Mutex
	waiting []byte // frames; bounded by the channels' credit
	broken  bool
}

// send copies a frame, and never blocks.
func (l *link) send(f []byte) {
	l.mu.Lock()
	if !l.broken {
		l.waiting = append(l.waiting, f...)
	}
	l.mu.Unlock()
	l.wake.Raise()
}

// write connects to a peer and feeds it the link's frames until ctx ends or the connection fails.
func (m *Manager) write(ctx context.Context, l *link, peer int, addr string) error {
	defer func() {
		l.mu.Lock()
		l.broken, l.waiting = true, nil
		l.mu.Unlock()
	}()
	conn, err := m.connect(ctx, peer, addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	l.connected.Store(true)
	m.config.Changed()

	ping := time.NewTicker(m.config.Timeout / 4)
	defer ping.Stop()
	var frames []byte
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-ping.C:
			l.send(beginFrame(nil, framePing, 0, 0))
		case <-l.wake:
			if cap(frames) > 2*inboxBytes {
				frames = nil
			}
			l.mu.Lock()
			frames, l.waiting = l.waiting, frames[:0]
			l.mu.Unlock()
			if len(frames) == 0 {
				continue
			}
			if _, err := conn.Write(frames); err != nil {
				return err
			}
		}
	}
}

// connect tries for a while, as the peer may not have heard of the attempt yet.
func (m *Manager) connect(ctx context.Context, peer int, addr string) (net.Conn, error) {
	g := m.config.Greeting
	g.To = int32(peer)
	deadline := time.Now().Add(m.config.Timeout)
	for try := 0; ; try++ {
		conn, err := m.config.Dial.Dial(ctx, addr, g)
		if err == nil || time.Now().After(deadline) || !wire.Sleep(ctx, wire.Backoff(try, time.Millisecond, 200*time.Millisecond)) {
			return conn, err
		}
	}
}

// Serve delivers the frames of an accepted connection, until it fails or the manager is closed.
func (m *Manager) Serve(conn net.Conn, peer int) {
	defer context.AfterFunc(m.ctx, func() { conn.Close() })()
	in := bufio.NewReaderSize(patientReader{conn, m.config.Timeout}, 64<<10)
	pieces, envelopes := map[pair][]byte{}, newEnvelopes()
	var header [headerSize]byte
	for {
		f, err := readFrame(in, &header, envelopes)
		if err == nil {
			err = m.receive(f, pieces)
		}
		if err != nil {
			m.broke(peer, err)
			return
		}
	}
}

// A patientReader fails when its connection has been silent for a time.
type patientReader struct {
	conn    net.Conn
	timeout time.Duration
}

func (r patientReader) Read(p []byte) (int, error) {
	_ = r.conn.SetReadDeadline(time.Now().Add(r.timeout)) // if it fails, so does Read
	return r.conn.Read(p)
}

// receive acts on one frame. pieces holds the connection's unfinished handoffs.
func (m *Manager) receive(f frame, pieces map[pair][]byte) error {
	r := reader{data: f.body}
	switch f.kind {
	case framePing:
	case frameNews:
		marker := record.Marker{ID: r.long(), Kind: record.MarkerKind(r.byte()), Epoch: r.int()}
		if r.err == nil {
			m.config.Heard(marker)
		}
	case frameCredit:
		g := grant{int64(r.long()), int64(r.long()), int64(r.long())}
		if c := m.channel(f.to, f.from); c != nil && r.err == nil {
			c.grant(g)
		}
	case frameAcks:
		acks := make([]Ack, r.count(ackSize))
		for i := range acks {
			acks[i] = r.ack()
		}
		m.deliverAcks(f.to, acks)
	case frameBatch, frameMarker, frameWatermark, frameHandoff:
		in := m.inbox(f.to)
		if in == nil {
			return fmt.Errorf("a frame is for task %d, which is not here", f.to)
		}
		return in.receive(f, pieces)
	default:
		return errors.New("a frame is of an unknown kind")
	}
	return r.err
}

func (in *Inbox) receive(f frame, pieces map[pair][]byte) error {
	r, m := reader{data: f.body}, Message{From: f.from}
	switch f.kind {
	case frameHandoff:
		last, key := r.byte() != 0, pair{f.from, f.to}
		if pieces[key] = append(pieces[key], r.data...); !last {
			return r.err
		}
		h, err := decodeHandoff(f.from, pieces[key])
		if delete(pieces, key); err == nil {
			in.deliverHandoff(h)
		}
		return err
	case frameMarker:
		m.Marker = r.long()
	case frameWatermark:
		m.Watermark = Watermark{int64(r.long()), r.byte() != 0}
	default:
		m.Batch = f.batch
	}
	if r.err == nil {
		in.put(m)
	}
	return r.err
}

func (in *Inbox) deliverHandoff(h Handoff) {
	in.deliver(func(mail *Mail) { mail.Handoffs = append(mail.Handoffs, h) })
}
