// Package notify tells a policy's webhooks and Alertmanagers what the autopilot finds and does. A slow or dead
// receiver holds up neither the autopilot's loop nor another receiver.
package notify

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
)

// An Event is something that happened, or a condition that began or ended.
type Event struct {
	Key     string   // the same for the beginning and the end of one condition
	Names   []string // matched against a receiver's On; the first names the alert
	Summary string
	Time    time.Time // zero for now
	Active  bool      // the condition lasts until an event with the same Key says otherwise
	Detail  any       // sent as JSON
}

// A message is an Event that no longer shares memory with its sender, and the body of a webhook's request.
type message struct {
	Topology string          `json:"topology"`
	Key      string          `json:"key"`
	Names    []string        `json:"names"`
	Summary  string          `json:"summary"`
	Time     time.Time       `json:"time"`
	Active   bool            `json:"active"`
	Detail   json.RawMessage `json:"detail"`
}

type pace struct {
	deadline              time.Duration // of one request
	firstRetry, lastRetry time.Duration // the wait doubles from one to the other
	giveUp                time.Duration // on one message, so that it does not hold up the rest for ever
	resend                time.Duration
	flush                 time.Duration
}

func defaultPace() pace {
	return pace{
		deadline: 10 * time.Second, firstRetry: 500 * time.Millisecond, lastRetry: 30 * time.Second,
		giveUp: 15 * time.Minute, resend: 30 * time.Second, flush: 1500 * time.Millisecond,
	}
}

// A Sender delivers events in the background. It is safe for concurrent use.
type Sender struct {
	topology  string
	logger    *slog.Logger
	receivers []*receiver
	flush     time.Duration

	finish, abort context.CancelFunc
	workers       sync.WaitGroup
}

// Start returns a Sender for the receivers of a topology's policy.
func Start(topology string, receivers []policyfile.Receiver, logger *slog.Logger) *Sender {
	return start(topology, receivers, logger, defaultPace())
}

func start(topology string, receivers []policyfile.Receiver, logger *slog.Logger, pace pace) *Sender {
	s := &Sender{topology: topology, logger: logger, flush: pace.flush}
	ctx, abort := context.WithCancel(context.Background())
	running, finish := context.WithCancel(ctx)
	s.finish, s.abort = finish, abort
	for i, config := range receivers {
		r, err := newReceiver(config, logger.With("receiver", i+1), pace)
		if err != nil {
			logger.Error("a receiver gets no notifications", "receiver", i+1, "error", err)
			continue
		}
		s.receivers = append(s.receivers, r)
		s.workers.Go(func() { r.run(ctx, running.Done()) })
	}
	return s
}

// Send queues an event for the receivers that want it, and returns at once. It keeps no reference to the event.
func (s *Sender) Send(e Event) {
	m := s.message(e)
	for _, r := range s.receivers {
		r.accept(m)
	}
}

// Resume is Send for an Active event that an earlier Sender has announced. Alertmanagers keep its alert firing, and
// webhooks are not told again.
func (s *Sender) Resume(e Event) {
	m := s.message(e)
	for _, r := range s.receivers {
		if r.alerts != nil {
			r.accept(m)
		}
	}
}

// Stop delivers what it can in a second and a half, and drops the rest. It resolves no alert, since a later Sender may
// resume it; those that none does end within two minutes.
func (s *Sender) Stop() {
	s.finish()
	timer := time.AfterFunc(s.flush, s.abort)
	s.workers.Wait()
	timer.Stop()
	s.abort()
}

func (s *Sender) message(e Event) message {
	detail, err := json.Marshal(e.Detail)
	if err != nil {
		s.logger.Warn("a notification goes without its detail", "key", e.Key, "error", err)
	}
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	return message{s.topology, e.Key, slices.Clone(e.Names), e.Summary, e.Time.UTC(), e.Active, detail}
}
