package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
)

const maxQueued = 256

// A body gives what to post. It is called for each attempt, since an alert's end is counted from then.
type body func(now time.Time) any

// A receiver is one URL's queue, which one goroutine works off in order.
type receiver struct {
	url       *url.URL // may hold secrets anywhere but in its host
	on        []string
	pace      pace
	logger    *slog.Logger
	transport *http.Transport // used without a Client, which would follow redirects and put the URL in its errors
	wake      chan struct{}

	mu      sync.Mutex // never held during a request
	queue   []body
	dropped int     // since it was last logged
	alerts  *alerts // nil for a webhook
}

func newReceiver(config policyfile.Receiver, logger *slog.Logger, pace pace) (*receiver, error) {
	u, err := url.Parse(cmp.Or(config.Webhook, config.Alertmanager))
	if err != nil {
		return nil, errors.New("its URL is malformed")
	}
	r := &receiver{
		url: u, on: config.On, pace: pace, logger: logger.With("host", u.Host), wake: make(chan struct{}, 1),
		transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSHandshakeTimeout: pace.deadline},
	}
	if config.Webhook == "" {
		u.Path = cmp.Or(u.Path, "/")
		r.url, r.alerts = u.JoinPath("api/v2/alerts"), newAlerts(4*pace.resend)
	}
	return r, nil
}

func (r *receiver) accept(m message) {
	wanted := len(r.on) == 0 || slices.ContainsFunc(m.Names, func(name string) bool { return slices.Contains(r.on, name) })
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.alerts != nil {
		if changed := r.alerts.update(m, wanted); len(changed) > 0 {
			r.enqueue(post(changed))
		}
	} else if wanted {
		r.enqueue(func(time.Time) any { return m })
	}
}

// enqueue is called with mu held.
func (r *receiver) enqueue(b body) {
	if len(r.queue) == maxQueued {
		r.queue = slices.Delete(r.queue, 0, 1)
		r.dropped++
	}
	r.queue = append(r.queue, b)
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *receiver) dequeue() (b body) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.queue) > 0 {
		b = r.queue[0]
		r.queue = slices.Delete(r.queue, 0, 1)
	}
	return b
}

// run delivers until finish is closed, and from then until the queue is empty, a delivery fails or ctx ends.
func (r *receiver) run(ctx context.Context, finish <-chan struct{}) {
	defer r.transport.CloseIdleConnections()
	resend := time.NewTicker(r.pace.resend)
	defer resend.Stop()
	for finished := false; !finished; {
		select {
		case <-r.wake:
		case <-resend.C:
			r.refresh()
		case <-finish:
			finished = true
		}
		for b := r.dequeue(); b != nil; b = r.dequeue() {
			if !r.deliver(ctx, finish, b) {
				r.mu.Lock()
				lost := 1 + len(r.queue)
				r.mu.Unlock()
				r.logger.Warn("notifications were not delivered before stopping", "count", lost)
				return
			}
			select {
			case <-resend.C:
				r.refresh()
			default:
			}
		}
	}
}

// refresh keeps the active alerts from running out.
func (r *receiver) refresh() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.alerts != nil && len(r.alerts.active) > 0 {
		r.enqueue(post(r.alerts.all()))
	}
}

// deliver posts b until that succeeds or is hopeless. It returns false if the Sender stops first.
func (r *receiver) deliver(ctx context.Context, finish <-chan struct{}, b body) bool {
	began := time.Now()
	for wait, last := r.pace.firstRetry, false; ; wait = min(2*wait, r.pace.lastRetry) {
		retry, err := r.attempt(ctx, b)
		r.logDropped()
		switch {
		case err == nil:
			return true
		case last || ctx.Err() != nil:
			return false
		case !retry || time.Since(began) >= r.pace.giveUp:
			r.logger.Error("a notification is dropped", "error", err)
			return true
		case wait == r.pace.firstRetry:
			r.logger.Warn("a notification failed and will be tried again", "error", err)
		}
		select {
		case <-time.After(wait):
		case <-finish:
			last = true
		}
	}
}

func (r *receiver) logDropped() {
	r.mu.Lock()
	dropped := r.dropped
	r.dropped = 0
	r.mu.Unlock()
	if dropped > 0 {
		r.logger.Warn("the receiver does not keep up, so its oldest notifications are dropped", "count", dropped)
	}
}

// attempt leaves the reply's text out of its errors, since a server may repeat the URL in it.
func (r *receiver) attempt(ctx context.Context, b body) (retry bool, err error) {
	data, err := json.Marshal(b(time.Now()))
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, r.pace.deadline)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url.String(), bytes.NewReader(data))
	if err != nil {
		return false, errors.New("its URL is malformed")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "egret")
	if user := r.url.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	response, err := r.transport.RoundTrip(request)
	if err != nil {
		return true, err
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 64<<10) // only so that the connection can be used again

	switch code := response.StatusCode; {
	case code/100 == 2:
		return false, nil
	case code/100 == 3:
		return false, fmt.Errorf("the receiver redirects (%d), which is not followed; use the URL that it leads to", code)
	case code >= 500, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		return true, fmt.Errorf("the receiver answers %d %s", code, http.StatusText(code))
	default:
		return false, fmt.Errorf("the receiver answers %d %s; check its URL", code, http.StatusText(code))
	}
}
