package autopilot_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/autopilot"
)

// wantJournal compares each record's diagnosis, action and outcome.
func (r *rig) wantJournal(want ...string) {
	r.t.Helper()
	var got []string
	for _, record := range r.memory.Journal {
		got = append(got, fmt.Sprint(record.Diagnosis, " ", record.Action, " ", record.Outcome))
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the journal has %q, want %q\n%+v", got, want, r.memory.Journal)
	}
}

func (r *rig) wantText(got, want string) {
	r.t.Helper()
	if !strings.Contains(got, want) {
		r.t.Errorf("got %q, want it to say %q", got, want)
	}
}

func TestAScaleUpGivesItsEvidencePredictionAndMeasurement(t *testing.T) {
	r := newRig(t, "", 4, 9400)
	r.run(time.Minute)
	r.wantJournal("under_provisioned scale helped")
	record := r.memory.Journal[0]
	r.wantText(record.Reason, "work is offered 9,400/s and its 4 instances can do 4,000/s")
	r.wantText(record.Prediction, "work can do 12,000/s with 12")
	r.wantText(record.Measured, "work can do 12,000/s, after 4,000/s")
	r.wantText(strings.Join(record.Symptoms, ";"), "backpressure at events")
}

func TestAStepInMidSecondIsSizedForWhole(t *testing.T) {
	for _, partly := range []float64{900, 2000, 3100, 3900} {
		r := newRig(t, "", 1, 400)
		r.run(30 * time.Second)
		r.offered = partly
		r.run(time.Second)
		r.offered = 4100
		if r.run(time.Minute); r.size != 6 || len(r.actions) != 1 {
			t.Errorf("after a second of %v, there are %d instances in %d steps, want 6 in 1", partly, r.size, len(r.actions))
		}
	}
}

func TestInputThatComesInBurstsCountsAtItsMean(t *testing.T) {
	for _, period := range []int{2, 5, 15} {
		r := newRig(t, "", 2, 0)
		for second := range 900 {
			if r.offered = 0; second%period == 0 {
				r.offered = 3000 * float64(period)
			}
			r.run(time.Second)
		}
		if r.size < 4 || r.size > 8 || len(r.actions) > 3 {
			t.Errorf("a burst every %d s gives %d instances in %d steps, want 4 to 8 in at most 3", period, r.size, len(r.actions))
		}
	}
}

func TestUnusableMetricsNeverCauseAChange(t *testing.T) {
	for name, spoil := range map[string]func(*healthmgr.Observation){
		"one instance missing": func(o *healthmgr.Observation) { o.Components[1].Instances[3] = healthmgr.Instance{Missing: true} },
		"NaN":                  func(o *healthmgr.Observation) { o.Components[1].Instances[0].Busy = math.NaN() },
		"infinite":             func(o *healthmgr.Observation) { o.Components[0].Backlog.Arriving = math.Inf(1) },
		"negative":             func(o *healthmgr.Observation) { o.Components[1].Inputs[0].Rate = -1 },
		"no backlog":           func(o *healthmgr.Observation) { *o.Components[0].Backlog = healthmgr.Backlog{Missing: true} },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", 10, 100)
			r.edit = spoil
			r.run(20 * time.Minute)
			r.wantJournal("no_data hold noted")
			r.wantText(strings.Join(r.memory.Missed(), ";"), "no data")
		})
	}
}

func TestAdviseRecordsOnceAndChangesNothing(t *testing.T) {
	for _, file := range []string{"mode: advise", "resolvers: {scale: {mode: advise}}"} {
		r := newRig(t, file, 10, 100)
		r.run(time.Hour)
		r.wantJournal("over_provisioned scale advised")
		if r.size != 10 || r.memory.Journal[0].Parallelism["work"] != 1 {
			t.Errorf("under %q the size is %d, and the advice %v", file, r.size, r.memory.Journal[0].Parallelism)
		}
	}
}

func TestWhatThePolicyRefusesIsHeldWithTheReason(t *testing.T) {
	off := newRig(t, "resolvers: {scale: {mode: off}}", 1, 3000)
	forbidden := newRig(t, "", 1, 3000)
	forbidden.terms.Forbidden = map[string]string{"scale_up": "database-is-struggling"}
	for r, want := range map[*rig]string{off: "the policy has turned it off", forbidden: "the rule database-is-struggling forbids it"} {
		r.run(time.Minute)
		r.wantJournal("under_provisioned hold noted")
		r.wantText(r.memory.Journal[0].Reason, want)
	}
}

func TestABudgetHoldsForAnHourAndAcrossMasters(t *testing.T) {
	r := newRig(t, "resolvers: {scale: {max_per_hour: 1}}", 1, 3000)
	r.run(time.Minute)
	r.replaceMaster()
	r.offered = 9000
	r.run(58 * time.Minute)
	r.wantJournal("under_provisioned scale helped", "under_provisioned hold noted")
	if r.run(2 * time.Minute); len(r.actions) != 2 {
		t.Errorf("after the hour there have been %d actions, want 2", len(r.actions))
	}
}

func TestAPauseAndAPinKeepTheAutopilotOffUntilTheyEnd(t *testing.T) {
	paused, pinned := newRig(t, "", 1, 3000), newRig(t, "", 1, 3000)
	paused.memory.Suspension = &autopilot.Suspension{Until: paused.now.Add(time.Minute), By: "ops", Reason: "a migration"}
	pinned.memory.Pin([]string{"work"}, false, pinned.now.Add(time.Minute))
	for r, want := range map[*rig]string{paused: "ops has paused the autopilot for another 2s: a migration", pinned: "it is pinned for another 2s"} {
		r.run(30 * time.Second)
		r.replaceMaster()
		r.run(29 * time.Second)
		r.wantText(strings.Join(r.waiting, ";"), want)
		before := r.size
		if r.run(10 * time.Second); before != 1 || r.size < 4 {
			t.Errorf("the size is %d before the end and %d after it", before, r.size)
		}
	}
}

func TestMaxRateBoundsACatchUp(t *testing.T) {
	r := newRig(t, "limits: {components: {work: {max_rate: 8000}}}", 2, 3000)
	r.backlog = 1e7
	r.run(2 * time.Minute)
	r.wantJournal("under_provisioned scale helped", "at_limit hold noted")
	if r.wantText(r.memory.Journal[1].Reason, "max_rate is 8,000/s"); r.size != 8 {
		t.Errorf("the size is %d, want 8", r.size)
	}
}

func TestASurgeOfErrorsIsNotSpareCapacity(t *testing.T) {
	r := newRig(t, "", 10, 1000)
	r.edit = func(o *healthmgr.Observation) { o.Components[1].Instances[0].Errors = 500 }
	r.run(20 * time.Minute)
	r.wantJournal()
}

func TestMaxStepShedsPartOfASurplus(t *testing.T) {
	r := newRig(t, "scale_down: {for: 1m, max_step: 50%}", 16, 100)
	if r.run(100 * time.Second); r.size != 8 {
		t.Errorf("the size is %d, want 8", r.size)
	}
}

func TestAReversedScaleDownDoublesTheHold(t *testing.T) {
	r := newRig(t, "", 10, 100)
	r.run(6 * time.Minute)
	r.offered = 7800
	r.run(time.Minute)
	r.offered = 100
	r.run(9 * time.Minute)
	r.wantJournal("over_provisioned scale helped", "under_provisioned scale helped")
	if r.run(2 * time.Minute); r.size != 1 {
		t.Errorf("after the doubled hold the size is %d, want 1", r.size)
	}
}

func TestCrashLoopsAndStalledCommitsAreNamed(t *testing.T) {
	r := newRig(t, "", 1, 3000)
	r.edit = func(o *healthmgr.Observation) {
		o.Crashes, o.Failure = 3, `work-0: bad input (at record 7 of split "a" of events)`
	}
	r.run(time.Minute)
	r.wantJournal("crash_loop hold noted")
	r.wantText(r.memory.Journal[0].Reason, "record 7")

	r = newRig(t, "", 1, 900)
	r.edit = func(o *healthmgr.Observation) {
		o.Overdue, o.OverdueCause = 2*time.Minute, "the storage fails (no space left)"
	}
	r.run(time.Minute)
	r.wantJournal("commit_stalled hold noted")
	r.wantText(r.memory.Journal[0].Reason, "no space left")
}

func TestWorkThatComputesDoesNotGrowOnAFullMachine(t *testing.T) {
	for used, want := range map[float64]string{1.9: "cluster_full hold noted", 0.05: "under_provisioned scale helped"} {
		r := newRig(t, "", 2, 6000)
		r.edit = func(o *healthmgr.Observation) { o.Containers[0].Cores, o.Containers[0].Used.CPU = 2, used }
		r.run(time.Minute)
		r.wantJournal(want)
	}
}

func TestACrowdedContainerIsRepackedAndNotScaled(t *testing.T) {
	for name, used := range map[string]healthmgr.Resources{"cpu": {CPU: 1, Memory: 1e8}, "memory": {CPU: 0.1, Memory: 4.9e8}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "", 4, 3900)
			if name == "cpu" {
				r.offered = 4100
			}
			r.edit = func(o *healthmgr.Observation) {
				k := &o.Containers[0]
				if k.Reserved, k.Used, k.CPUWait = (healthmgr.Resources{CPU: 1, Memory: 5e8}), used, used.CPU; len(r.actions) > 0 {
					k.Used, k.CPUWait = healthmgr.Resources{CPU: 0.5, Memory: 2e8}, 0
				}
			}
			r.run(time.Minute)
			r.wantJournal("crowded_container repack helped")
			a := r.actions[0]
			if need := a.Demand["work"]; !slices.Equal(a.Relieve, []int{1}) || 4*need.CPU <= 1 && 4*need.Memory <= 5e8 {
				t.Errorf("the action would leave all four instances where they are: %+v", a)
			}
		})
	}
}

func TestARefusedChangeIsAskedForAgainAfterAMinute(t *testing.T) {
	r := newRig(t, "", 7, 30000)
	r.edit = func(o *healthmgr.Observation) {
		r.size, o.Change = 7, healthmgr.Change{Error: "all 3 nodes are out of memory", NoRoom: true}
		o.Components[1].Instances = o.Components[1].Instances[:7]
		for i := range 7 {
			o.Components[1].Instances[i] = healthmgr.Instance{Rate: 1000, Busy: 1}
		}
		o.Components[0].Instances[0].Rate, o.Components[1].Inputs[0].Rate = 7000, 7000
	}
	r.run(time.Minute)
	r.wantJournal("under_provisioned scale failed", "cluster_full hold noted")
	r.wantText(r.memory.Journal[0].Measured, "out of memory")
	if r.run(10 * time.Second); len(r.actions) != 2 {
		t.Errorf("it has asked %d times, want 2", len(r.actions))
	}
}

func TestARefusalThatRecursIsAskedForLessAndLessOften(t *testing.T) {
	for _, c := range []struct {
		refusal healthmgr.Change
		most    int
	}{{healthmgr.Change{Error: "it is full", NoRoom: true}, 60}, {healthmgr.Change{Error: "it cannot open"}, 10}} {
		r := newRig(t, "", 2, 30000)
		r.refusal = c.refusal
		if r.run(30 * time.Minute); len(r.actions) < 5 || len(r.actions) > c.most {
			t.Errorf("after %+v it asked %d times in half an hour, want 5 to %d", c.refusal, len(r.actions), c.most)
		}
	}
}

func TestAtTheLimitOnContainersItTakesWhatFitsByResources(t *testing.T) {
	r := newRig(t, "limits: {containers: {max: 1}}", 1, 9000)
	r.edit = func(o *healthmgr.Observation) {
		o.Cluster.ContainerSize, o.Components[1].Declared = healthmgr.Resources{CPU: 1, Memory: 5e8}, healthmgr.Resources{CPU: 0.3, Memory: 1e7}
	}
	r.run(5 * time.Minute)
	if r.wantJournal("under_provisioned scale helped", "at_limit hold noted"); r.size != 3 {
		t.Errorf("the size is %d, and three fit", r.size)
	}
}

func TestAScaleDownIsPackedByTheMemoryThatWasMeasured(t *testing.T) {
	r := newRig(t, "", 4, 1200)
	r.edit = func(o *healthmgr.Observation) {
		o.Containers[0].Reserved, o.Containers[0].Used = healthmgr.Resources{CPU: 1, Memory: 1e9}, healthmgr.Resources{CPU: 0.1, Memory: 5e8}
	}
	if r.run(6 * time.Minute); r.size != 2 || r.actions[0].Demand["work"].Memory != 2e8 {
		t.Errorf("four instances of 100 MB became %+v", r.actions)
	}
}

func TestSmallScaleUpsThatBringNothingAreUndoneTogether(t *testing.T) {
	r := newRig(t, "objectives: {utilization: 95%, catch_up: 1h}", 50, 51_000)
	r.ceiling = 50_000
	largest := 0
	for range 3600 {
		r.run(time.Second)
		largest = max(largest, r.size)
	}
	undone := slices.IndexFunc(r.memory.Journal, func(r healthmgr.Record) bool { return r.Action == healthmgr.Undo })
	if undone < 0 || r.memory.Journal[undone].Parallelism["work"] > 51 || largest > 75 {
		t.Errorf("50 instances at a ceiling grew to %d: %+v", largest, r.memory.Journal)
	}
}

func TestAnUndoThatCannotBeDoneAtOnceIsDoneLater(t *testing.T) {
	r := newRig(t, "", 4, 9000)
	r.ceiling = 4000
	for r.size == 4 {
		r.run(time.Second)
	}
	r.memory.Suspension = &autopilot.Suspension{Until: r.now.Add(2 * time.Minute)}
	r.run(time.Minute)
	r.replaceMaster()
	if r.run(2 * time.Minute); r.size != 4 {
		t.Errorf("the size is %d: %+v", r.size, r.memory.Journal)
	}
}

func TestFaultsAreSeenWhileTheAutopilotIsPausedOrOff(t *testing.T) {
	paused, off := newRig(t, "", 1, 100), newRig(t, "mode: off", 1, 100)
	paused.memory.Suspension = new(autopilot.Suspension)
	for _, r := range []*rig{paused, off} {
		r.edit = func(o *healthmgr.Observation) { o.Overdue = 2 * time.Minute }
		r.run(5 * time.Minute)
		r.wantText(strings.Join(r.memory.Missed(), ";"), "commit stalled")
	}
	paused.wantJournal("commit_stalled hold noted")
	off.wantJournal()
}

func TestItSaysWhatKeepsAnIdleComponentLarge(t *testing.T) {
	floor, failing, pinned := newRig(t, "limits: {components: {work: {min: 10}}}", 10, 100), newRig(t, "", 10, 1000), newRig(t, "", 3, 100)
	failing.edit = func(o *healthmgr.Observation) { o.Components[1].Instances[0].Errors = 500 }
	pinned.memory.Pin(nil, true, pinned.now.Add(time.Hour))
	pinned.edit = func(o *healthmgr.Observation) { o.Containers = []healthmgr.Container{{ID: 1}, {ID: 2}, {ID: 3}} }
	for r, want := range map[*rig]string{floor: "min keeps it at 10", failing: "a surge of errors", pinned: "containers is pinned at 3"} {
		if r.run(10 * time.Minute); len(r.actions) > 0 {
			t.Errorf("it has acted: %+v", r.actions)
		}
		r.wantText(strings.Join(r.waiting, ";"), want)
	}
}

func TestATopologysOwnResolverIsHeldToTheLimits(t *testing.T) {
	r := newRig(t, "limits: {components: {work: {min: 3}}}", 4, 2000)
	r.stages = healthmgr.Stages{
		Diagnosers: []healthmgr.Diagnoser{{Name: "too_keen", Diagnose: func(_ *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
			conclude(healthmgr.Diagnosis{Component: "work", Reason: "it is keen"})
		}}},
		Resolvers: []healthmgr.Resolver{{Action: "calm", Diagnoses: []string{"too_keen"},
			Resolve: func(v *healthmgr.View, _ healthmgr.Diagnosis) (healthmgr.Action, bool) {
				return healthmgr.Action{Parallelism: map[string]int{"work": len(v.Component("work").Instances) - 1}}, true
			}}},
	}.Then(r.stages)
	r.run(2 * time.Minute)
	r.wantJournal("too_keen calm helped", "too_keen hold noted")
}

func TestTheJournalIsBounded(t *testing.T) {
	var m autopilot.Memory
	m.Note(healthmgr.Record{Outcome: healthmgr.Pending})
	for range 1000 {
		m.Note(healthmgr.Record{Outcome: healthmgr.Noted})
	}
	if n := len(m.Journal); n != 250 || m.Journal[0].ID != 1 || m.Journal[n-1].ID != 1001 {
		t.Errorf("it has %d records, from %d to %d; want 250, with the pending first one and the last", n, m.Journal[0].ID, m.Journal[n-1].ID)
	}
}
