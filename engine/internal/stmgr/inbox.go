package stmgr

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/plan"
)

// A Message is a batch, a marker or else a watermark, from one channel.
type Message struct {
	From      plan.TaskID
	Batch     *Batch
	Marker    uint64
	Watermark Watermark
}

// Mail is what has arrived for a task. Acks and handoffs need no credit and do not queue behind tuples.
type Mail struct {
	Messages []Message
	Acks     []Ack
	Handoffs []Handoff
}

// An Inbox is one task's end of the stream manager. Putting into it never blocks: credit bounds what arrives, so
// a slow task never holds up a connection that others share. Except for Queued and the signals, only the task's
// goroutine uses it.
type Inbox struct {
	Wake     wire.Signal // raised when mail arrives
	Credited wire.Signal // raised when one of the task's channels gains credit

	task    plan.TaskID
	manager *Manager
	windows map[plan.TaskID]*window
	senders map[plan.TaskID]int // the container of each

	mu            sync.Mutex
	mail          Mail
	watermarks    map[plan.TaskID]int // where in the mail each channel's last message is, if that is a watermark
	tuples, bytes atomic.Int64        // arrived, and not yet consumed
}

// Take appends all that has arrived to mail.
func (in *Inbox) Take(mail *Mail) {
	in.mu.Lock()
	defer in.mu.Unlock()
	mail.Messages = append(mail.Messages, in.mail.Messages...)
	mail.Acks = append(mail.Acks, in.mail.Acks...)
	mail.Handoffs = append(mail.Handoffs, in.mail.Handoffs...)
	clear(in.mail.Messages)
	clear(in.watermarks)
	in.mail = Mail{Messages: in.mail.Messages[:0], Acks: in.mail.Acks[:0]}
}

// Expect sets the tasks that send to this one.
func (in *Inbox) Expect(senders []plan.Task) {
	in.senders = make(map[plan.TaskID]int, len(senders))
	for _, s := range senders {
		in.senders[s.ID] = s.Container
	}
	for id := range in.windows {
		if _, ok := in.senders[id]; !ok {
			delete(in.windows, id)
		}
	}
}

// Consume returns the credit of a batch that the task is about to process. pace is the tuples a second that the
// task gets through when it has input, or 0 if that is not known.
func (in *Inbox) Consume(m Message, now time.Time, pace float64) {
	in.tuples.Add(-int64(m.Batch.Len()))
	in.bytes.Add(-int64(m.Batch.Size))
	w := in.windows[m.From]
	if w == nil {
		w = &window{granted: firstGrant(), at: now}
		in.windows[m.From] = w
	}
	// A quiet channel keeps room for a small burst, if the task is fast enough.
	const burst = 16
	n := int64(len(in.senders))
	least := max(int64(min(pace*queueTime.Seconds()/float64(n), burst)), 1)
	if g, ok := w.consume(now, m.Batch.Len(), m.Batch.Size, least, max(inboxBytes/n, minWindowSize)); ok {
		in.manager.grant(plan.Task{ID: m.From, Container: in.senders[m.From]}, in.task, g)
	}
}

// Queued gives what has arrived and is not yet consumed.
func (in *Inbox) Queued() (tuples, bytes int64) { return in.tuples.Load(), in.bytes.Load() }

func (in *Inbox) put(m Message) {
	if m.Batch != nil {
		in.tuples.Add(int64(m.Batch.Len()))
		in.bytes.Add(int64(m.Batch.Size))
	}
	in.deliver(func(mail *Mail) {
		// No credit bounds watermarks, so one replaces another that it directly follows.
		at, follows := in.watermarks[m.From]
		switch {
		case m.Batch != nil || m.Marker != 0:
			delete(in.watermarks, m.From)
		case follows:
			mail.Messages[at] = m
			return
		default:
			in.watermarks[m.From] = len(mail.Messages)
		}
		mail.Messages = append(mail.Messages, m)
	})
}

func (in *Inbox) deliver(add func(*Mail)) {
	in.mu.Lock()
	add(&in.mail)
	in.mu.Unlock()
	in.Wake.Raise()
}
