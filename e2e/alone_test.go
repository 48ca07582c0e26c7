//go:build long

package e2e

import (
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
)

// These tests do not run beside others, whose use of the machine would change what the autopilot sees.

func TestWorkThatUsesUpTheCoresIsSaidToAndSettles(t *testing.T) {
	top := newSite(t, nil).submit("wordcount", "--", "--rate", "0")
	eventually(t, "cluster_full", func() error {
		journal := top.journal()
		return unless(slices.ContainsFunc(journal, func(r healthmgr.Record) bool { return r.Diagnosis == healthmgr.ClusterFull }),
			"the journal is %+v", journal)
	})
	time.Sleep(90 * time.Second) // it looks again every minute
	changes := slices.DeleteFunc(top.journal(), func(r healthmgr.Record) bool { return r.Action == healthmgr.Hold })
	if t.Log(top.run("explain")); len(changes) > 3 {
		t.Errorf("it has made %d changes", len(changes))
	}
	if waited := top.query(`sum(egret_container_cpu_wait_seconds_total)`); waited <= 0 {
		t.Errorf("its threads have waited %v s for a core", waited)
	}
}

func TestTheWholeDemoAnswersEachOfItsThreeEvents(t *testing.T) {
	output, status := demoRun(t, demoBinary(t), "90s", "", nil)
	demoWant(t, output,
		`(?s)load rises.*under_provisioned[^\n]* → scale.*helped .*takes 4 times`,
		`(?s)takes 4 times.*slow_host[^\n]* → reschedule.*helped .*load falls`,
		`(?s)load falls.*over_provisioned[^\n]* → scale.*helped `, `counted exactly once`)
	first := regexp.MustCompile(`(?m)^ *(\d+):(\d\d) .*under_provisioned`).FindStringSubmatch(output)
	if first == nil || status != 0 {
		t.Fatalf("the status is %d, and the first scale-up %q", status, first)
	}
	if seconds, _ := strconv.Atoi(first[2]); first[1] != "0" || seconds > 30 {
		t.Errorf("the first scale-up came at %s:%s", first[1], first[2])
	}
}
