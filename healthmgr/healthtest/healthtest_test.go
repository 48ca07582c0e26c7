package healthtest

import (
	"strings"
	"testing"

	"github.com/egret-stream/egret/healthmgr"
)

func TestAPolicyMayNameOnlyStagesThatThereAre(t *testing.T) {
	own := healthmgr.Stages{Resolvers: []healthmgr.Resolver{{Action: "back_off"}}}
	if _, err := New(own, "resolvers: {back_off: {mode: advise}}"); err != nil {
		t.Error(err)
	}
	if _, err := New(own, "resolvers: {back_of: {mode: advise}}"); err == nil || !strings.Contains(err.Error(), `did you mean "back_off"`) {
		t.Errorf("a misspelt resolver gives %v", err)
	}
}

func TestTheBuiltInStagesRunToo(t *testing.T) {
	pilot, err := New(healthmgr.Stages{}, "")
	if err != nil {
		t.Fatal(err)
	}
	pilot.Step(&healthmgr.Observation{State: healthmgr.Running, Crashes: 3, Failure: "bad input"})
	journal, waiting := pilot.Journal(), strings.Join(pilot.Waiting(), "; ")
	if len(journal) != 1 || journal[0].Diagnosis != healthmgr.CrashLoop || !strings.Contains(waiting, "bad input") {
		t.Errorf("the journal is %+v, and it waits because %q", journal, waiting)
	}
}
