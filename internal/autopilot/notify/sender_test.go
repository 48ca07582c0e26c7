package notify

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/autopilot/rules/promtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// lines keeps each write.
type lines struct {
	mu  sync.Mutex
	all []string
}

func (l *lines) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.all = append(l.all, string(p))
	return len(p), nil
}

func (l *lines) get() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.all)
}

func (l *lines) has(text string) bool { return strings.Contains(strings.Join(l.get(), ""), text) }

func (l *lines) await(t *testing.T, text string) {
	t.Helper()
	promtest.Await(t, text, func() bool { return l.has(text) })
}

func (l *lines) keys(t *testing.T) (keys []string) {
	t.Helper()
	for _, line := range l.get() {
		var m message
		if err := json.Unmarshal([]byte(line), &m); err != nil {
			t.Fatal(err)
		}
		keys = append(keys, m.Key)
	}
	return keys
}

// hook starts a webhook with secrets in its URL, which keeps the bodies and lets answer reply to the nth.
func hook(t *testing.T, answer func(n int, w http.ResponseWriter, r *http.Request)) (url string, bodies *lines) {
	bodies = new(lines)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		wantEqual(t, []string{r.Method, r.RequestURI, password, r.Header.Get("Content-Type")},
			[]string{"POST", "/secret?token=secret", "secret", "application/json"})
		if body, err := io.ReadAll(r.Body); err == nil {
			_, _ = bodies.Write(body)
		}
		if answer != nil {
			answer(len(bodies.get()), w, r)
		}
	}))
	t.Cleanup(server.Close)
	return "http://me:secret@" + server.Listener.Addr().String() + "/secret?token=secret", bodies
}

func hang(_ int, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// patient retries at once and never runs out of time.
func patient() pace {
	return pace{
		deadline: time.Minute, firstRetry: time.Millisecond, lastRetry: 10 * time.Millisecond,
		giveUp: time.Hour, resend: time.Hour, flush: time.Minute,
	}
}

func sender(t *testing.T, pace pace, receivers ...policyfile.Receiver) (*Sender, *lines) {
	log := new(lines)
	s := start("wordcount", receivers, slog.New(slog.NewTextHandler(log, nil)), pace)
	t.Cleanup(func() {
		s.Stop()
		if log.has("secret") {
			t.Errorf("the log gives a secret away: %s", log.get())
		}
	})
	return s, log
}

func TestWebhookGetsTheEventsThatItNamesInOrder(t *testing.T) {
	everything, all := hook(t, nil)
	selective, some := hook(t, nil)
	s, log := sender(t, patient(),
		policyfile.Receiver{Webhook: everything}, policyfile.Receiver{Webhook: selective, On: []string{"hold", "failed"}})
	detail := map[string]int{"id": 7}
	s.Send(Event{"a", []string{"at_limit", "hold"}, `"work" is full`, time.Unix(0, 0), true, detail})
	detail["id"] = 8
	s.Send(Event{Key: "b", Names: []string{"skew"}, Detail: math.NaN()})
	s.Resume(Event{Key: "c", Names: []string{"hold"}, Active: true})
	s.Send(Event{Key: "d", Names: []string{"failed"}})
	s.Stop()

	wantEqual(t, all.keys(t), []string{"a", "b", "d"})
	wantEqual(t, some.keys(t), []string{"a", "d"})
	wantEqual(t, all.has(`{"topology":"wordcount","key":"a","names":["at_limit","hold"],"summary":"\"work\" is full",`+
		`"time":"1970-01-01T00:00:00Z","active":true,"detail":{"id":7}}`), true)
	wantEqual(t, log.has("without its detail"), true)
}

func TestOnlyFailuresThatMayPassAreRetried(t *testing.T) {
	elsewhere, followed := hook(t, nil)
	url, bodies := hook(t, func(n int, w http.ResponseWriter, r *http.Request) {
		status := []int{0, 503, 429, 200, 404, 307, 200}[n-1]
		if status == 0 {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", elsewhere)
		http.Error(w, r.RequestURI, status)
	})
	s, log := sender(t, patient(), policyfile.Receiver{Webhook: url})
	for _, key := range []string{"a", "b", "c", "d"} {
		s.Send(Event{Key: key})
	}
	bodies.await(t, `"key":"d"`)
	wantEqual(t, bodies.keys(t), []string{"a", "a", "a", "a", "b", "c", "d"})
	wantEqual(t, []bool{log.has("404"), log.has("redirects"), len(followed.get()) == 0}, []bool{true, true, true})
}

func TestEventThatAlwaysTimesOutIsGivenUp(t *testing.T) {
	url, bodies := hook(t, hang)
	pace := patient()
	pace.deadline, pace.giveUp = 50*time.Millisecond, 150*time.Millisecond
	s, log := sender(t, pace, policyfile.Receiver{Webhook: url})
	s.Send(Event{Key: "a"})
	log.await(t, "a notification is dropped")
	promtest.Await(t, "a later event", func() bool {
		s.Send(Event{Key: "b"})
		return bodies.has(`"key":"b"`)
	})
}

func TestSlowReceiverLosesItsOldestEventsAndHoldsUpNobody(t *testing.T) {
	release := make(chan struct{})
	slowURL, slow := hook(t, func(int, http.ResponseWriter, *http.Request) { <-release })
	quickURL, quick := hook(t, nil)
	s, log := sender(t, patient(), policyfile.Receiver{Webhook: slowURL}, policyfile.Receiver{Webhook: quickURL})
	s.Send(Event{Key: "first"})
	slow.await(t, "first")
	var keys []string
	for i := range maxQueued + 10 {
		keys = append(keys, fmt.Sprint("event-", i))
		s.Send(Event{Key: keys[i]})
	}
	quick.await(t, keys[len(keys)-1])

	close(release)
	s.Stop()
	wantEqual(t, slow.keys(t), append([]string{"first"}, keys[10:]...))
	wantEqual(t, log.has("count=10"), true)
}

func TestStopDoesNotWaitForHangingOrDeadReceivers(t *testing.T) {
	hanging, bodies := hook(t, hang)
	dead, _ := hook(t, func(int, http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	pace := patient()
	pace.deadline, pace.firstRetry, pace.flush = time.Hour, time.Hour, 50*time.Millisecond
	s, log := sender(t, pace, policyfile.Receiver{Webhook: hanging}, policyfile.Receiver{Webhook: dead})
	s.Send(Event{Key: "a"})
	s.Send(Event{Key: "b"})
	bodies.await(t, `"key":"a"`)
	log.await(t, "tried again")
	s.Stop()
	s.Send(Event{Key: "late"})
	wantEqual(t, strings.Count(strings.Join(log.get(), ""), "count=2"), 2)
}
