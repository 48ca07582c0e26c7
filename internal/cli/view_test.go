package cli

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/demo"
	"github.com/egret-stream/egret/internal/plan"
)

func plainText(lines []line) []string {
	var text []string
	for _, l := range lines {
		text = append(text, l.encode(false))
	}
	return text
}

// pressedTopology has a spout that its one bolt holds back.
func pressedTopology() fleet.Topology {
	return fleet.Topology{Detail: control.Detail{
		Status: control.Status{
			Order:      []string{"read-all", "count"},
			Containers: []control.Container{{Node: "n1", Instances: []string{"read-all-0", "count-0", "count-1"}}},
			Autopilot:  &control.Autopilot{Waiting: []string{"all is well\x1b[2J"}},
		},
		Components: []control.ComponentDetail{
			{
				Name: "read-all", Kind: plan.Spout, Instances: make([]control.Instance, 1),
				Work: control.Work{Measured: true, Rate: 240, Backpressure: 0.9, Pressure: control.Victim},
			},
			{
				Name: "count", Kind: plan.Bolt, Instances: make([]control.Instance, 2),
				Work: control.Work{Measured: true, Utilization: 1, Pressure: control.Culprit},
			},
		},
	}}
}

func busyView() *view {
	v, topology := newView(time.Minute), pressedTopology()
	v.observe(0, topology, nil)
	topology.Status.Containers[0].Node = "n2"
	journal := slices.Repeat([]healthmgr.Record{{
		Time: time.Now(), Diagnosis: "under_provisioned", Action: "scale", Outcome: healthmgr.Helped,
		Reason: strings.Repeat("evidence ", 20), Measured: "better",
	}}, 4)
	journal[3].Diagnosis, journal[3].Reason = "slow_host", "n1 is slow\n"+journal[3].Reason
	v.observe(90*time.Second, topology, journal)
	return v
}

func TestTheViewFitsEveryTerminal(t *testing.T) {
	v := busyView()
	for _, width := range []int{0, 1, 10, 40, 79, 200} {
		for height := range 60 {
			lines := v.render([]line{styled(bold, "header")}, []line{styled(faint, "footer")}, width, height)
			if len(lines) != height {
				t.Fatalf("at %dx%d it has %d lines", width, height, len(lines))
			}
			for _, l := range lines {
				if l.width() > width || strings.ContainsAny(l.encode(false), "\x1b\n") {
					t.Fatalf("at %dx%d it has the line %q", width, height, l.encode(false))
				}
			}
		}
	}
}

func TestTheViewShowsMeasuresNodesAndTheLatestEvidence(t *testing.T) {
	text := strings.Join(plainText(busyView().render(nil, nil, 79, 24)), "\n")
	for _, want := range []string{
		"240/s", "unknown", "100%", "n1   none", "n2   read-all count×2", "slow_host → scale", "✓ helped", "n1 is slow", "then: better",
		"┅┅┅┅┅┅┅─   0% held back", "━━━━━━━━ 100% bottleneck",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}

func TestASmallScreenKeepsTheBottleneckOfManyComponents(t *testing.T) {
	v, topology := newView(time.Minute), pressedTopology()
	topology.Components[1].Utilization = 0.3 // the mean, with one hot instance
	busier := control.ComponentDetail{Name: "step", Work: control.Work{Measured: true, Utilization: 0.7}}
	topology.Components = append(slices.Repeat([]control.ComponentDetail{busier}, 28), topology.Components...)
	v.observe(0, topology, nil)
	text := strings.Join(plainText(v.render(nil, nil, 79, 24)), "\n")
	if !strings.Contains(text, "30% bottleneck") || !strings.Contains(text, "and 15 that are less busy") {
		t.Errorf("got\n%s", text)
	}
}

func TestStaleFiguresAreDatedAndNotCharted(t *testing.T) {
	v, topology := newView(time.Minute), pressedTopology()
	topology.Time, topology.Measured, topology.Stale = time.Now(), new(time.Now().Add(-40*time.Second)), true
	topology.Health, topology.Problems, topology.Status.LagSeconds = "degraded", []string{"the master is away\x1b[2J"}, new(1.0)
	v.observe(0, topology, nil)
	text := strings.Join(plainText(topHeader(topology, "local", 79)), "\n") + "\n" + v.summary()
	for _, want := range []string{"! degraded", "figures are from 40s ago", "the master is away\n", "rate unknown lag unknown"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in\n%s", want, text)
		}
	}
}

func TestAJournalThatCannotBeReadDoesNotPassForEmpty(t *testing.T) {
	v := newView(time.Minute)
	for _, v.unread = range []bool{false, true} {
		if got := v.decisions(79, 5)[0].encode(false); strings.Contains(got, "the journal cannot be read") != v.unread {
			t.Errorf("with unread %v, got %q", v.unread, got)
		}
	}
}

func TestUsersTextIsShownAndNeverObeyedByTheTerminal(t *testing.T) {
	hostile := func(name string) string { return name + "\x1b]0;title\a\x1b[2J\u009b1m\r\u202e<b>" }
	v, topology := newView(time.Minute), pressedTopology()
	topology.Name, topology.Problems, topology.Status.Waiting = hostile("name"), []string{hostile("problem")}, hostile("wait")
	topology.Components[0].Name, topology.Status.Containers[0].Node = hostile("spout"), hostile("host")
	v.observe(0, topology, []healthmgr.Record{{Component: hostile("bolt"), Reason: hostile("key"), Measured: hostile("result")}})
	text := strings.Join(plainText(v.render(topHeader(topology, "local", 120), nil, 120, 40)), " ")
	for _, name := range []string{"name", "problem", "wait", "spout", "host", "bolt", "key", "result"} {
		if !strings.Contains(text, name+"<b>") {
			t.Errorf("%s<b> is not in %q", name, text)
		}
	}
	if strings.ContainsAny(text, "\x1b\a\r\u009b\u202e") {
		t.Errorf("got %q", text)
	}
}

func TestALineIsFittedByColumnsAndNotByCharacters(t *testing.T) {
	for text, want := range map[string]string{
		"abcdef": "abcdef|", "abcdefg": "abcde…|", "東京": "東京  |", "東京都庁": "東京… |", "a東京都庁": "a東京…|", "e\u0301🙂": "e\u0301🙂   |",
	} {
		if got := styled(plain, text).fit(6).add(plain, "|").encode(false); got != want {
			t.Errorf("%q in 6 columns is %q, want %q", text, got, want)
		}
	}
}

func TestAChartKeepsPeaksAndLeavesTheUnknownBlank(t *testing.T) {
	c := newView(0).instances
	c.points = []point{{0, 0}, {25, 10}, {26, 1}, {35, math.NaN()}, {45, 5}}
	got := plainText(c.render(0, 60, 2*chartGutter+6, 2))
	want := []string{"instances    ▅    peak", "5          ▁▁█ ▇  10"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheNarratorTellsEachActDecisionAndOutcomeOnce(t *testing.T) {
	n := narrator{outcomes: map[int]healthmgr.Outcome{}}
	scene := demo.Scene{Acts: []demo.Act{{Text: "It begins."}, {Text: "Not yet."}}, Begun: 1, Journal: []healthmgr.Record{
		{ID: 1, Diagnosis: "slow_host", Action: "reschedule", Outcome: healthmgr.Pending, Reason: "n1 is slow"},
	}}
	n.observe(scene)
	n.observe(scene)
	scene.Elapsed, scene.Journal[0].Outcome, scene.Journal[0].Measured = 61*time.Second, healthmgr.Helped, "it is fast"
	n.observe(scene)
	n.observe(scene)
	want := []string{
		"0:00  demo       It begins.",
		"0:00  autopilot  slow_host → reschedule: n1 is slow",
		"1:01  helped     it is fast",
	}
	if !slices.Equal(n.lines, want) {
		t.Errorf("got %q, want %q", n.lines, want)
	}
}
