package scenario

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

const minimal = `duration: 10m
topology:
  events: {rate: 1000}
  work: {from: [events], capacity: 500}
`

func mustParse(t *testing.T, text string) *Scenario {
	t.Helper()
	s, err := Parse("test.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEachMistakeIsNamedAtItsPlace(t *testing.T) {
	for added, want := range map[string]string{
		"  a: {from: [evnts]}":                                      `5:14: unknown component "evnts"; did you mean "events"?`,
		"  a: {from: [b]}\n  b: {from: [a]}":                        "5:7: a reads from b, which reads from a, which is a cycle",
		"  a: {from: [work, work]}":                                 `5:20: a reads from "work" twice`,
		"  a: {capacity: 5}":                                        "5:3: a has no input",
		"  a: {from: [work], rate: 5}":                              "5:21: rate is for a source",
		"  a: {rate: 5, keyed: true}":                               "5:16: keyed is for a bolt",
		"  a: {rate: 5, capacity: 0}":                               "5:26: capacity: 0 is not from",
		"  a: {rate: 5, capacity: {2: -1}}":                         "2 instances cannot do -1",
		"  a: {rate: 5, noise: 2}":                                  "5:16: noise: 2 is out of range; give 0 to 1",
		"  a: {from: [work], hot: [0.5]}":                           "5:21: a has hot keys but is not keyed",
		"  a: {from: [work], keyed: yes, hot: [.6, .6]}":            "add up to 1.2",
		"  a: {trace: {file: none.csv, step: 1m}}":                  "5:15: open none.csv: no such file",
		"  a: {trace: {file: none.csv}}":                            "5:7: step is missing",
		"events: [{at: 1m}]":                                        "5:10: the event does nothing",
		"events: [{stall: work}]":                                   "5:10: at is missing",
		"events: [{at: 10m, stall: work}]":                          "5:11: at: 10m is out of range; give whole seconds from 0s to 9m59s",
		"events: [{at: 1m, stall: work, kill: master}]":             "5:10: the event has stall and kill",
		"events: [{at: 1m, kill: work}]":                            `5:19: unknown thing to kill "work"`,
		"events: [{at: 1m, set: {worc: {capacity: 1}}}]":            `5:25: unknown component "worc"`,
		"events: [{at: 1m, set: {work: {}}}]":                       "5:25: the event sets nothing of work",
		"events: [{at: 1m, set: {work: {parallelism: 2}}}]":         `5:32: unknown key "parallelism"`,
		"events: [{at: 1m, slow: {host_of: work}}]":                 "5:19: speed is missing",
		"expect: [{from: 1m}]":                                      "5:10: the expectation says nothing",
		"expect: [{from: 2m, until: 1m, lag: 1s}]":                  "5:21: until: 1m is out of range",
		"expect: [{actions: [3, 1]}]":                               "5:11: [3, 1] is not a range",
		"expect: [{diagnosis: slowhost}]":                           `5:11: unknown diagnosis "slowhost"; did you mean "slow_host"?`,
		"expect: [{action: skew}]":                                  `5:11: unknown action "skew"`,
		"expect: [{never: [undo, scael]}]":                          `5:25: unknown diagnosis or action "scael"`,
		"expect: [{parallelism: {worc: [1, 2]}}]":                   `5:25: unknown component "worc"`,
		"start: monday":                                             "5:1: start:",
		"cluster: {nodes: 0}":                                       "5:11: nodes: 0 is out of range",
		"policy: none.yaml":                                         "5:9: policy: open none.yaml",
		"policy: {objectives: {utilisation: 0.5}}":                  `5:23: unknown key "utilisation"`,
		"policy: {limits: {components: {worc: {max: 1}}}}":          `5:32: the topology has no component "worc"`,
		"policy:\n  schedule:\n    - {cron: x, for: 1h, mode: off}": "7:8: ",
	} {
		if _, err := Parse("test.yaml", []byte(minimal+added)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", added, err, want)
		}
	}
}

func TestAllMistakesComeTogether(t *testing.T) {
	_, err := Parse("test.yaml", []byte("topology: {a: {from: [b]}}\npolicy: {mode: on}\nexpect: [{until: 1m}]"))
	if err == nil || strings.Count(err.Error(), "test.yaml:") != 4 {
		t.Errorf("got %v", err)
	}
}

func TestComponentsKeepTheirOrderUnlessTheyFeedAnEarlierOne(t *testing.T) {
	s := mustParse(t, "duration: 1m\ntopology: {z: {rate: 1}, sink: {from: [m]}, m: {from: [z]}, a: {rate: 1}}")
	if got := s.Names(); !slices.Equal(got, []string{"z", "m", "sink", "a"}) {
		t.Errorf("got %v", got)
	}
}

func TestScenarioHoldsTheFilesBesideItAndSurvivesJSON(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"load.csv": "rate\n10\n30\n", "policy.yaml": "mode: advise",
		"s.yaml": minimal + "  more: {trace: {file: load.csv, step: 1m, scale: 2}}\npolicy: policy.yaml\n" +
			"events: [{at: 5m, set: {more: {rate: 0}}}]\nexpect: [{lag: 0s}]",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := Read(filepath.Join(dir, "s.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var copied Scenario
	if data, err := json.Marshal(s); err != nil || json.Unmarshal(data, &copied) != nil || !reflect.DeepEqual(*s, copied) {
		t.Fatalf("%v: %+v became %+v", err, *s, copied)
	}
	w := NewWorkload(&copied, 1)
	for second, want := range map[int]float64{0: 20, 30: 40, 60: 60, 200: 60, 300: 0} {
		if got := w.At(second).Load[2]; got != want {
			t.Errorf("the rate in second %d is %g, want %g", second, got, want)
		}
	}
	if s.Name != "s" || s.Policy.Text != "mode: advise" || s.Start.Weekday() != time.Monday {
		t.Errorf("got %+v", s)
	}
}
