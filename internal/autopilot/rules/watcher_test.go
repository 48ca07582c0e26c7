package rules

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/metricscache"
	"github.com/egret-stream/egret/metricsmgr"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// play gives a rule an answer each second: the letters of its series, - for none, or ! for an error. It returns F for
// each after which the rule fires, p if it only holds, and - otherwise.
func play(a *alert, now time.Time, answers string) (states string) {
	for answer := range strings.FieldsSeq(answers) {
		var samples []metricsmgr.Sample
		for _, letter := range strings.Trim(answer, "-") {
			samples = append(samples, metricsmgr.Sample{Labels: map[string]string{"id": string(letter)}})
		}
		if answer == "!" {
			a.fail(errors.New("down"), now)
		} else {
			a.observe(samples, now)
		}
		switch {
		case a.Firing:
			states += "F"
		case !a.Since.IsZero():
			states += "p"
		default:
			states += "-"
		}
		now = now.Add(time.Second)
	}
	return states
}

func TestRuleFiresAsAPrometheusAlertDoes(t *testing.T) {
	for _, c := range []struct {
		name          string
		onError       policyfile.OnError
		answers, want string
	}{
		{"after for, until the first empty answer", policyfile.Keep, "- a a a a -", "-ppFF-"},
		{"a gap starts it again", policyfile.Keep, "a a - a a a", "pp-ppF"},
		{"series do not add up", policyfile.Keep, "a ab b c c c", "pppppF"},
		{"a young series does not keep it firing", policyfile.Keep, "a a ab b b", "ppFpF"},
		{"keep changes nothing", policyfile.Keep, "! a ! ! a ! -", "-pppFF-"},
		{"fire waits for for", policyfile.Fire, "! - ! ! ! -", "p-ppF-"},
		{"fire goes on into an answer", policyfile.Fire, "a ! ! b", "ppFF"},
		{"ignore starts it again", policyfile.Ignore, "a a a ! a", "ppF-p"},
	} {
		now := time.Now()
		a := newAlert(policyfile.Rule{For: 2 * time.Second, OnError: c.onError}, State{}, now)
		if got := play(a, now, c.answers); got != c.want {
			t.Errorf("%s: %s gives %s, want %s", c.name, c.answers, got, c.want)
		}
	}
}

func TestRuleCarriesOnFromItsStoredState(t *testing.T) {
	remote := policyfile.Rule{Expr: "up", For: 2 * time.Second, Source: policyfile.Source{URL: "http://127.0.0.1"}}
	own, edited, longer := remote, remote, remote
	own.Source.URL, edited.Expr, longer.For = "", "down", time.Hour
	for _, c := range []struct {
		name          string
		old, next     policyfile.Rule
		before, after string
		want          string
	}{
		{"firing", remote, remote, "a a a", "! a -", "FF-"},
		{"holding", remote, remote, "a", "a a", "pF"},
		{"no longer holding", remote, remote, "a a a", "-", "-"},
		{"with a longer for", remote, longer, "a a a", "a - a", "F-p"},
		{"not with another expression", remote, edited, "a a a", "! a", "-p"},
		{"while the cache fills", own, own, "a a a", "- - a -", "FFF-"},
		{"not for ever", own, own, "a a a", strings.Repeat("- ", 16), strings.Repeat("F", 15) + "-"},
	} {
		now := time.Now()
		a := newAlert(c.old, State{}, now)
		now = now.Add(time.Duration(len(play(a, now, c.before))) * time.Second)
		var stored State
		if data, err := json.Marshal(a.State); err != nil || json.Unmarshal(data, &stored) != nil {
			t.Fatalf("%+v does not survive JSON: %v", a.State, err)
		}
		if got := play(newAlert(c.next, stored, now), now, c.after); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestStateOfAnyValueCanBeStored(t *testing.T) {
	for _, value := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		a := newAlert(policyfile.Rule{}, State{}, time.Now())
		a.observe([]metricsmgr.Sample{{Value: value}}, time.Now())
		if _, err := json.Marshal(a.State); err != nil || !a.Firing {
			t.Errorf("%v gives %+v and %v", value, a.State, err)
		}
	}
}

func TestRuleFollowsTheTopologysOwnMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache := metricscache.New(time.Hour)
		w := Start([]policyfile.Rule{{Name: "deep", Expr: "depth > 10", For: 10 * time.Second}}, cache, nil)
		defer w.Stop()
		for _, step := range []struct {
			depth  float64
			firing bool
		}{{5, false}, {20, false}, {30, true}, {5, false}} {
			cache.Append("container", time.Now(), []metricsmgr.Sample{{Name: "depth", Value: step.depth}})
			time.Sleep(8 * time.Second)
			synctest.Wait()
			if s := w.States()["deep"]; s.Firing != step.firing || s.Error != "" || s.Firing && s.Value != step.depth {
				t.Errorf("at a depth of %v the state is %+v", step.depth, s)
			}
		}
	})
}

// hanging never answers the query "hang".
type hanging struct{}

func (hanging) Query(ctx context.Context, query string, _ time.Time) ([]metricsmgr.Sample, error) {
	if query == "hang" {
		<-ctx.Done()
	}
	return []metricsmgr.Sample{{}}, ctx.Err()
}

func TestHangingQueryHoldsUpNothingElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		w := Start([]policyfile.Rule{{Name: "a", Expr: "hang", OnError: policyfile.Ignore}, {Name: "b", Expr: "up"}}, hanging{},
			map[string]State{"a": {Firing: true}, "removed": {Firing: true}})
		synctest.Wait()
		if s := w.States(); len(s) != 2 || !s["a"].Firing || !s["b"].Firing {
			t.Errorf("during the query the states are %+v", s)
		}
		w.Stop()
		if s := w.States()["a"]; time.Since(began) != 0 || !s.Firing || s.Error != "" {
			t.Errorf("stopping took %v and left %+v", time.Since(began), s)
		}
	})
}
