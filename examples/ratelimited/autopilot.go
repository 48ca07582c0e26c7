package main

import (
	"fmt"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

// backOff gives stages that take an instance from a component for as long as its calls are being refused.
// A policy can set `detectors: {refusals: {above: 5%}}` and `resolvers: {back_off: {max_per_hour: 10}}`.
func backOff(component string) healthmgr.Stages {
	detect := func(v *healthmgr.View, above float64, raise func(healthmgr.Symptom)) {
		if c := v.Component(component); c.Errors > above*(c.Rate+c.Errors) {
			raise(healthmgr.Symptom{Component: component, Value: c.Errors})
		}
	}
	diagnose := func(v *healthmgr.View, conclude func(healthmgr.Diagnosis)) {
		if s, ok := v.Symptom("refusals", component); ok {
			conclude(healthmgr.Diagnosis{
				Component: component,
				Reason:    fmt.Sprintf("the service refuses %s calls a second from %s", healthmgr.Number(s.Value), component),
				Explains:  true, // so the built-in stages do not scale it up
				Wait:      5*time.Second - s.For,
			})
		}
	}
	resolve := func(v *healthmgr.View, _ healthmgr.Diagnosis) (healthmgr.Action, bool) {
		n := len(v.Component(component).Instances)
		return healthmgr.Action{Parallelism: map[string]int{component: n - 1}, Prediction: "fewer calls are refused"}, n > 1
	}
	return healthmgr.Stages{
		Detectors:  []healthmgr.Detector{{Name: "refusals", Above: 0.1, Detect: detect}},
		Diagnosers: []healthmgr.Diagnoser{{Name: "rate_limited", Diagnose: diagnose}},
		Resolvers:  []healthmgr.Resolver{{Action: "back_off", Diagnoses: []string{"rate_limited"}, Resolve: resolve}},
	}
}
