package healthtest_test

import (
	"fmt"
	"log"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/healthmgr/healthtest"
)

// The built-in stages, under the default policy, on a topology that keeps crashing.
func Example() {
	pilot, err := healthtest.New(healthmgr.Stages{}, "")
	if err != nil {
		log.Fatal(err)
	}
	pilot.Step(&healthmgr.Observation{State: healthmgr.Running, Crashes: 3, Failure: "bad input"})
	for _, record := range pilot.Journal() {
		fmt.Println(record.Diagnosis)
	}
	// Output: crash_loop
}
