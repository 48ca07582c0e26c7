package tmaster

import (
	"context"
	"encoding/gob"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
)

// A session is one connection from a container.
type session struct {
	id    int
	close context.CancelFunc
	reply wire.Signal
}

// converse holds a session until its connection or the term ends.
func (r *reign) converse(conn net.Conn) {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { conn.Close() })
	g, err := wire.Accept(conn, func(g wire.Greeting) bool { return g.Submission == wire.Digest(r.Submission) && g.To == 0 })
	if err != nil {
		return
	}
	in := gob.NewDecoder(conn)
	receive := func(message any) bool {
		var timeout time.Duration
		r.read(func(w *world) { timeout = w.settings().HeartbeatTimeout })
		return conn.SetReadDeadline(time.Now().Add(timeout)) == nil && in.Decode(message) == nil
	}
	var hello wire.Hello
	s := &session{id: int(g.From), close: cancel, reply: wire.NewSignal()}
	if !receive(&hello) {
		return
	}
	if welcome, dismiss := r.open(s, hello); dismiss {
		// Hanging up first could cost it the message.
		for sent := gob.NewEncoder(conn).Encode(wire.Directive{Exit: true}) == nil; sent && receive(new(wire.Report)); {
		}
		return
	} else if !welcome {
		return
	}
	var directing sync.WaitGroup
	defer directing.Wait()
	defer r.leave(s)
	directing.Go(func() {
		defer cancel()
		r.sendDirectives(ctx, s, gob.NewEncoder(conn))
	})
	for {
		var report wire.Report
		if !receive(&report) {
			return
		}
		r.take(s, report)
	}
}

// open makes a session its container's one. A new process must wait for as long as another is connected, and one
// that has lost its place is dismissed.
func (r *reign) open(s *session, hello wire.Hello) (welcome, dismiss bool) {
	r.update(func(w *world) {
		if hello.Admitted && w.wants(s.id) && w.record.Members[s.id].Incarnation != hello.Incarnation {
			dismiss = true
			return
		}
		c := w.contacts[s.id]
		if c == nil || c.Incarnation != hello.Incarnation {
			if c != nil && c.connected && !hello.Admitted {
				return
			}
			c = new(contact)
		}
		if old := r.sessions[s.id]; old != nil {
			old.close()
		}
		c.Hello, c.connected, c.heard = hello, true, time.Now()
		w.contacts[s.id], r.sessions[s.id], welcome = c, s, true
	})
	return welcome, dismiss
}

func (r *reign) leave(s *session) {
	s.close()
	r.update(func(w *world) {
		if r.sessions[s.id] == s {
			delete(r.sessions, s.id)
			w.contacts[s.id].connected = false
			r.cache.Forget(strconv.Itoa(s.id), time.Now())
		}
	})
}

func (r *reign) take(s *session, report wire.Report) {
	now := time.Now()
	if report.Stats != nil {
		r.cache.Append(strconv.Itoa(s.id), now, report.Stats.Samples)
		report.Stats.Samples = nil
		s.reply.Raise()
	}
	r.update(func(w *world) {
		if r.sessions[s.id] == s {
			w.hear(s.id, report, now)
		}
	})
}

// sendDirectives sends one after each move and each heartbeat.
func (r *reign) sendDirectives(ctx context.Context, s *session, out *gob.Encoder) {
	var sent []*plan.Physical
	for {
		var (
			d     wire.Directive
			plans []*plan.Physical
			ok    bool
			moved <-chan struct{}
		)
		r.read(func(w *world) {
			if moved = r.moved; r.sessions[s.id] == s {
				d, plans, ok = w.directive(s.id, time.Now())
				// The process now knows itself a member, as it would say in a new Hello.
				w.contacts[s.id].Admitted = w.contacts[s.id].Admitted || d.Attempt > 0
			}
		})
		if ok {
			d.Plans = slices.DeleteFunc(slices.Clone(plans), func(p *plan.Physical) bool { return slices.Contains(sent, p) })
			if sent = plans; out.Encode(d) != nil {
				return
			}
		}
		select {
		case <-moved:
		case <-s.reply:
		case <-ctx.Done():
			return
		}
	}
}
