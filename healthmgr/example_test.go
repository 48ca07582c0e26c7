package healthmgr_test

import (
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/healthtest"
)

// These stages halve a bolt while the service behind it refuses calls. A topology would pass them to ExtendAutopilot.
func Example() {
	refusals := healthmgr.Detector{Name: "refusals", Above: 10, Detect: func(v *healthmgr.View, above float64, raise func(healthmgr.Symptom)) {
		if c := v.Component("call"); c.Errors > above {
			raise(healthmgr.Symptom{Component: c.Name, Value: c.Errors})
		}
	}}
	rateLimited := healthmgr.Diagnoser{Name: "rate_limited", Diagnose: func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		if s, ok := v.Symptom("refusals", "call"); ok {
			reason := healthmgr.Number(s.Value) + " calls a second are refused"
			conclude(healthmgr.Diagnosis{Component: s.Component, Reason: reason, Explains: true, Wait: 5*time.Second - s.For})
		}
	}}
	halve := healthmgr.Resolver{
		Action: "halve", Diagnoses: []string{"rate_limited"},
		Resolve: func(v *healthmgr.View, d healthmgr.Diagnosis) (healthmgr.Action, bool) {
			n := len(v.Component(d.Component).Instances)
			return healthmgr.Action{Parallelism: map[string]int{d.Component: n / 2}, Prediction: "no call is refused"}, n > 1
		},
	}
	pilot, err := healthtest.New(healthmgr.Stages{
		Detectors: []healthmgr.Detector{refusals}, Diagnosers: []healthmgr.Diagnoser{rateLimited}, Resolvers: []healthmgr.Resolver{halve},
	}, "")
	if err != nil {
		log.Fatal(err)
	}

	// For a minute, the service refuses some calls of every caller beyond the fourth.
	size := 8
	for range 60 {
		n := float64(size)
		caller := healthmgr.Instance{Rate: 400 / n, Busy: 3 / n, Errors: 30 * max(n-4, 0) / n}
		action := pilot.Step(&healthmgr.Observation{
			State: healthmgr.Running, Change: healthmgr.Change{Done: true}, Containers: []healthmgr.Container{{ID: 1}},
			Components: []healthmgr.Component{
				{Name: "requests", Instances: []healthmgr.Instance{{Rate: 400}}},
				{Name: "call", Inputs: []healthmgr.Input{{Rate: 400}}, Instances: slices.Repeat([]healthmgr.Instance{caller}, size)},
			},
		})
		if action != nil {
			size = action.Parallelism["call"]
		}
	}
	for _, r := range pilot.Journal() {
		fmt.Printf("%s: %s; %s to %v: %s\n", r.Diagnosis, r.Reason, r.Action, r.Parallelism, r.Outcome)
	}
	// Output: rate_limited: 120 calls a second are refused; halve to map[call:4]: helped
}
