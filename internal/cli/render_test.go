package cli

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

func TestRuntimeConfigTakesOnlyAKnownNameForAComponent(t *testing.T) {
	got := runtimeConfig([]string{"url:http://db:5432", "count:url:http://db:5432", "count:7", "empty:"}, []string{"count"})
	want := plan.Config{"url": "http://db:5432", "count:url": "http://db:5432", "count": "7", "empty": ""}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestCheckFindsEachKindOfProblem(t *testing.T) {
	config := cluster.Config{Scheduler: cluster.SchedulerNomad, State: "zk://zk1/egret"}
	for _, test := range []struct {
		status control.Status
		want   []string
	}{
		{control.Status{State: control.Running, Restores: 2, Autopilot: &control.Autopilot{}}, nil},
		{control.Status{State: control.Paused}, nil},
		{control.Status{State: control.Finished}, nil},
		{control.Status{State: control.Failed}, []string{"it has failed"}},
		{control.Status{State: control.Recovering}, []string{"it is recovering"}},
		{control.Status{Autopilot: &control.Autopilot{Missed: []string{"lag is 41s"}}}, []string{"lag is 41s"}},
		{
			control.Status{Away: map[string]string{"state manager": "x", "scheduler": "x", "storage": "x", "master": "x"}},
			[]string{"the master is away", "Nomad is away", "ZooKeeper is away", "storage is away"},
		},
	} {
		if got := problems(config, test.status); !slices.Equal(got, test.want) {
			t.Errorf("%+v: got %q, want %q", test.status, got, test.want)
		}
	}
}

func TestExplanationShowsDecisionsThenTheFailureThenThePresent(t *testing.T) {
	at := time.Date(2027, 1, 4, 9, 0, 12, 0, time.Local)
	c, stdout, _ := testConsole()
	printExplanation(c, []healthmgr.Record{{
		Time: at, Diagnosis: healthmgr.UnderProvisioned, Component: "count", Action: healthmgr.Scale,
		Outcome: healthmgr.Helped, Parallelism: map[string]int{"split": 2, "count": 12},
		Reason: "count is offered 9,400/s", Prediction: "it can do 11,850/s", Measured: "it can do 11,700/s",
	}, {
		Time: at, Diagnosis: healthmgr.Manual, Action: healthmgr.Restart, Outcome: healthmgr.Noted, By: "ada",
		Reason: "container 2 was \x1b[5mrestarted",
	}}, control.Status{
		State: control.Running,
		Failure: &record.Failure{
			Time: at, Message: "panic: no", Instance: "split-0", Position: "a.txt:7", Stack: "main.f()\n\tmain.go:9\n",
		},
		Autopilot: &control.Autopilot{
			Mode: "auto", Waiting: []string{"count is pinned for 1h"}, Missed: []string{"lag is 41s"},
		},
	})
	want := `2027-01-04 09:00:12  under_provisioned (count) → scale count to 12, split to 2: helped
  reason:    count is offered 9,400/s
  predicted: it can do 11,850/s
  measured:  it can do 11,700/s

2027-01-04 09:00:12  manual by ada → restart
  reason:    container 2 was restarted

2027-01-04 09:00:12  last failure
  error:     panic: no
  instance:  split-0
  position:  a.txt:7
  stack:     main.f()
             	main.go:9

Now (mode auto):
  missed: lag is 41s
  count is pinned for 1h
`
	if stdout.String() != want {
		t.Errorf("got:\n%s\nwant:\n%s", stdout, want)
	}
}

func TestDryRunMarksWhatChanges(t *testing.T) {
	container := func(id int, indexes ...int) plan.Container {
		c := plan.Container{ID: id, Resources: plan.Resources{CPU: 1, Memory: 512 << 20}}
		for _, index := range indexes {
			c.Instances = append(c.Instances, plan.Instance{Component: "a", Index: index})
		}
		return c
	}
	before := plan.Packing{Containers: []plan.Container{container(1, 0), container(2, 1, 2), container(3, 3)}}
	after := plan.Packing{Containers: []plan.Container{container(1, 0), container(2, 1, 3), container(4, 2, 4)}}
	want := `t would run 5 instances in 3 containers (a 4 → 5).

CONTAINER  CHANGE   CPU  MEMORY   NODE  INSTANCES
1          none     1    512 MiB  any   a-0
2          changed  1    512 MiB  any   a-1 +a-3 -a-2
3          removed  1    512 MiB  any   a-3
4          new      1    512 MiB  any   a-2 a-4
`
	for _, format := range []string{formatTable, formatColoredTable} {
		c, stdout, _ := testConsole()
		if err := printDryRun(c, format, "t", &before, after); err != nil {
			t.Fatal(err)
		}
		if got := clean(stdout.String()); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
		if red := strings.Contains(stdout.String(), "\x1b[31m3 "); red != (format == formatColoredTable) {
			t.Errorf("%s: the removed container is red: %v", format, red)
		}
	}
}
