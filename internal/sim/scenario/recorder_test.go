package scenario

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

// judged records a run in which work grows from 1 to 3 instances at 1m, and lags by 40 s for the 30 s before that.
func judged(t *testing.T, more string) *Result {
	t.Helper()
	s := mustParse(t, minimal+more)
	p, err := s.ParsePolicy(s.Policy)
	if err != nil {
		t.Fatal(err)
	}
	r, w := NewRecorder(s, p, s.Start, false), NewWorkload(s, 1)
	for second := range s.Seconds() {
		sample := Sample{State: w.At(second), Parallelism: []int{1, 3}}
		if second < 60 {
			sample.Parallelism[1], sample.Lag = 1, float64(40*(second/30))
		}
		r.Add(sample)
	}
	note := func(id, at int, diagnosis, action string, outcome healthmgr.Outcome) {
		r.Note(healthmgr.Record{ID: id, Time: s.Start.Add(time.Duration(at) * time.Second), Diagnosis: diagnosis, Action: action, Outcome: outcome})
	}
	note(1, 58, healthmgr.UnderProvisioned, healthmgr.Scale, healthmgr.Pending)
	note(1, 58, healthmgr.UnderProvisioned, healthmgr.Scale, healthmgr.Helped)
	note(2, 120, healthmgr.SlowHost, healthmgr.Reschedule, healthmgr.Pending)
	note(2, 120, healthmgr.SlowHost, healthmgr.Reschedule, healthmgr.Failed)
	note(3, 130, healthmgr.ClusterFull, healthmgr.Hold, healthmgr.Noted)
	return r.Result()
}

func TestExpectationsThatHoldPass(t *testing.T) {
	r := judged(t, `expect:
  - {from: 1m, parallelism: {work: [3, 3]}, lag: 0s, actions: [0, 0], never: [scale], diagnosis: cluster_full}
  - {until: 1m, actions: [1, 1], action: scale, cost: 0.67}
  - {in_objective: 95%, cost: 1.27}`)
	if !r.Passed || len(r.Actions) != 3 || r.Changes != 1 || r.MaxLag != 40 || r.InObjective != 0.95 || r.Cost != 1.267 || r.Parallelism["work"] != 3 {
		t.Errorf("got %+v", r)
	}
}

func TestFailuresSayWhatWasExpectedAndWhatHappened(t *testing.T) {
	r := judged(t, `expect:
  - {from: 59s, until: 2m, parallelism: {work: [2, 4]}, diagnosis: skew}
  - {lag: 30s, in_objective: 0.99, cost: 1.2, actions: [2, 3], action: undo, never: [reschedule]}`)
	want := []string{
		"from 59s until 2m, work should have 2 to 4 instances, and had 1 to 3; it was outside that range at 59s",
		"from 59s until 2m, there should be the diagnosis skew, and the journal has none at all",
		"the lag should stay within 30s, and reached 40.0 s; it was above that for 30s between 30s and 1m",
		"the lag should be within max_lag for 99% of the time, and was for 95% (570 of 600 seconds)",
		"the cost should be at most 1.2, and was 1.267 (2280 instance-seconds where 1800 would do)",
		"the number of changes should be 2 to 3, and was 1 (at 58s)",
		"there should be the action undo, and the journal has only hold, reschedule, scale",
		"there should be no reschedule, and the journal has 1 (at 2m)",
	}
	if r.Passed || !slices.Equal(r.Failures, want) {
		t.Errorf("got\n%s", strings.Join(r.Failures, "\n"))
	}
}

func TestObjectiveFollowsThePolicysSchedule(t *testing.T) {
	r := judged(t, `policy: {schedule: [{cron: "0 0 * * mon", for: 45s, objectives: {max_lag: 1m}}]}`)
	if r.InObjective != 0.975 {
		t.Errorf("got %g", r.InObjective)
	}
}
