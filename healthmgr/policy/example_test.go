package policy_test

import (
	"fmt"
	"log"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/detectors"
	"github.com/egret-stream/egret/healthmgr/healthtest"
	"github.com/egret-stream/egret/healthmgr/policy"
)

// A stage finds the policy file's terms in its View, with the defaults filled in.
func ExampleTerms() {
	show := healthmgr.Detector{Name: "show", Always: true, Detect: func(v *healthmgr.View, above float64, _ func(healthmgr.Symptom)) {
		fmt.Println(v.Terms.Mode == policy.Auto, v.Terms.Objectives.MaxLag, v.Terms.Limits.Components["enrich"].Max)
		fmt.Println(above, v.Terms.Thresholds[detectors.Backpressure])
	}}
	pilot, err := healthtest.New(healthmgr.Stages{Detectors: []healthmgr.Detector{show}}, `
objectives: {max_lag: 2m}
limits: {components: {enrich: {max: 16}}}
detectors: {show: {above: 70%}}`)
	if err != nil {
		log.Fatal(err)
	}
	pilot.Step(&healthmgr.Observation{})
	// Output:
	// true 2m0s 16
	// 0.7 0.05
}
