package autopilot_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/autopilot"
	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/metricsmgr"
)

// host makes a rig a autopilot.Host, on whose own metrics every rule holds, except that "hangs" never answers.
type host struct {
	*rig
	saveErr error
	saved   int // the action in flight in what was last saved
}

func (h *host) Observe(int) *healthmgr.Observation { return h.observe() }

func (h *host) Act(id int, a healthmgr.Action) {
	if id != h.saved {
		h.t.Errorf("action %d is taken before it is remembered", id)
	}
	h.carryOut(a)
}

func (h *host) Save(m autopilot.Memory) error {
	if m.InFlight != nil && h.saveErr == nil {
		h.saved = m.InFlight.Record
	}
	return h.saveErr
}

func (h *host) Query(ctx context.Context, query string, _ time.Time) ([]metricsmgr.Sample, error) {
	if query == "hangs" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return []metricsmgr.Sample{{Value: 1}}, nil
}

func startLoop(t *testing.T, policyFile string) (*autopilot.Loop, *host) {
	h := &host{rig: newRig(t, "", 1, 3000)}
	p, err := policyfile.Parse("policy.yaml", []byte(policyFile), policyfile.Known{})
	if err != nil {
		t.Fatal(err)
	}
	l := &autopilot.Loop{Topology: "test", Stages: h.stages, Host: h, Logger: slog.New(slog.DiscardHandler)}
	l.SetPolicy(p)
	t.Cleanup(l.Stop)
	return l, h
}

func steps(l *autopilot.Loop, h *host, n int) error {
	for range n {
		h.now = h.now.Add(time.Second)
		if _, err := l.Step(h.now); err != nil {
			return err
		}
	}
	return nil
}

func TestTheLoopActsAndNotifiesThoughASourceAndAReceiverHang(t *testing.T) {
	told, release := make(chan []string, 10), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var event struct{ Names []string }
		if r.URL.Path == "/hangs" {
			<-release
		} else if json.NewDecoder(r.Body).Decode(&event) == nil {
			told <- event.Names
		}
	}))
	defer server.Close()
	defer close(release)
	l, h := startLoop(t, fmt.Sprintf(`
rules: [{name: slow, expr: hangs, then: {forbid: [scale_up]}}]
notify: [{webhook: "%s/hangs"}, {webhook: "%[1]s/works", on: [helped]}]`, server.URL))
	if err := steps(l, h, 30); err != nil || h.size != 4 {
		t.Fatalf("the size is %d, want 4; the error is %v", h.size, err)
	}
	if names := <-told; !slices.Equal(names, []string{"under_provisioned", "scale", "helped"}) {
		t.Errorf("the receiver was told of %v", names)
	}
}

func TestAFiringRuleChangesTheTerms(t *testing.T) {
	l, h := startLoop(t, "rules: [{name: careful, expr: up, then: {limits: {components: {work: {max: 2}}}}}]")
	for h.offered = 0; !slices.Contains(l.Waiting(), "the rule careful is firing"); time.Sleep(time.Millisecond) {
		if err := steps(l, h, 1); err != nil {
			t.Fatal(err)
		}
	}
	h.offered = 3000
	if err := steps(l, h, 60); err != nil || h.size != 2 {
		t.Errorf("the size is %d, want the rule's 2; the error is %v", h.size, err)
	}
}

func TestAnActionThatCannotBeRememberedIsNotTaken(t *testing.T) {
	l, h := startLoop(t, "")
	h.saveErr = errors.New("the state manager is away")
	if err := steps(l, h, 30); !errors.Is(err, h.saveErr) || len(h.actions) > 0 {
		t.Errorf("the error is %v, and the actions are %v", err, h.actions)
	}
}
