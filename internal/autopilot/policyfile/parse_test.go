package policyfile

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr/policy"
)

var update = flag.Bool("update", false, "rewrite the expected files and the schema")

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func glob(t testing.TB, pattern string) []string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatalf("no file matches %s", pattern)
	}
	return paths
}

func wantFile(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want := string(read(t, path)); got != want {
		t.Errorf("%s is out of date; if this is right, run the test with -update:\n%s", path, got)
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func mustParse(t testing.TB, text string) *Policy {
	t.Helper()
	p, err := Parse("policy.yaml", []byte(text), Known{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestFileThatSaysNothingGivesTheDefault(t *testing.T) {
	for _, text := range []string{"", "---\n", "# later\n", "objectives:\nlimits:\nrules:\n", DefaultText()} {
		wantEqual(t, mustParse(t, text), Default())
	}
}

// commentedOut matches the examples in DefaultText, and not its prose.
var commentedOut = regexp.MustCompile(`(?m)^# ( |[a-z]+:)`)

func TestDefaultTextsExamplesAreValid(t *testing.T) {
	p := mustParse(t, commentedOut.ReplaceAllString(DefaultText(), "$1"))
	for _, d := range detectors {
		wantEqual(t, p.Detectors[d.name].Above, d.above)
	}
	wantEqual(t, []int{len(p.Limits.Components), len(p.Schedule), len(p.Rules), len(p.Notify)}, []int{1, 1, 1, 1})
}

func TestEveryKeyIsRead(t *testing.T) {
	p := mustParse(t, string(read(t, "testdata/full.yaml")))
	thresholds := defaultThresholds()
	thresholds["backpressure"], thresholds["no_progress"] = 0.1, 120
	wantEqual(t, p.Terms, policy.Terms{
		Mode:       policy.Advise,
		Objectives: policy.Objectives{MaxLag: time.Minute, Utilization: 0.7, CatchUp: 10 * time.Minute},
		Limits: policy.Limits{
			Containers: policy.Range{Min: 2, Max: 16},
			Components: map[string]policy.ComponentLimits{"enrich": {Range: policy.Range{Min: 2, Max: 64}, MaxRate: 8000}},
		},
		ScaleUp:    policy.ScaleUp{For: 20 * time.Second},
		ScaleDown:  policy.ScaleDown{For: 15 * time.Minute, MaxStep: 0.5},
		Thresholds: thresholds,
		Resolvers:  map[string]policy.Allowance{"reschedule": {MaxPerHour: 4}, "restart": {Mode: policy.Off}},
	})
	p.Rules[0].Then.given = nil
	wantEqual(t, p.Rules, []Rule{{
		Name: "database-is-struggling", Expr: "max(pg_replication_lag_seconds) > 10", For: time.Minute, OnError: Fire,
		Source: Source{"https://127.0.0.1:9090", "/etc/ssl/prometheus.pem", map[string]string{"X-Scope-OrgID": "streams"}},
		Then: Then{
			Forbid: []string{"scale_up", "restart"}, Symptom: "slow_database", Notify: true,
			Limits: policy.Limits{Components: map[string]policy.ComponentLimits{"enrich": {MaxRate: 2000}}},
		},
	}})
	wantEqual(t, p.Notify, []Receiver{
		{Webhook: "http://127.0.0.1:9000/egret"},
		{Alertmanager: "http://127.0.0.1:9093", On: []string{"crash_loop", "database-is-struggling"}},
	})
}

func TestEachBadFileGetsOneErrorWithItsPlaceAndFix(t *testing.T) {
	form := regexp.MustCompile(`^[a-z-]+\.yaml:\d+:\d+: .+$`)
	var all strings.Builder
	for _, path := range glob(t, "testdata/bad/*.yaml") {
		_, err := Parse(filepath.Base(path), read(t, path), Known{Components: []string{"events", "enrich"}})
		if err == nil || !form.MatchString(err.Error()) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gives %v", path, err)
			continue
		}
		all.WriteString(err.Error() + "\n")
	}
	wantFile(t, "testdata/bad/errors.txt", all.String())
}

func TestAllErrorsComeTogetherInTheFilesOrder(t *testing.T) {
	_, err := Parse("p", []byte("notify: [{}]\nscale_up: {for: 3}\nmode: no\nlimit:\n"), Known{})
	if err == nil {
		t.Fatal("the file was accepted")
	}
	wantEqual(t, regexp.MustCompile(`(?m)^p:\d+`).FindAllString(err.Error(), -1), []string{"p:1", "p:2", "p:3", "p:4"})
}

func TestTopologysOwnNamesAreAcceptedOnlyIfKnown(t *testing.T) {
	text := []byte(`
detectors: {quota: {above: 70%}}
resolvers: {flush: {mode: advise}}
rules: [{name: r, expr: up, then: {forbid: [flush]}}]
notify: [{webhook: "http://127.0.0.1", on: [over_quota, flush]}]`)
	known := Known{Detectors: []string{"quota"}, Diagnoses: []string{"over_quota"}, Resolvers: []string{"flush"}}
	if _, err := Parse("p", text, known); err != nil {
		t.Error(err)
	}
	if _, err := Parse("p", text, Known{}); err == nil || strings.Count(err.Error(), ": unknown ") != 5 {
		t.Errorf("got %v, want five unknown names", err)
	}
}

func TestAThresholdIsTheFilesOrElseTheBuiltIn(t *testing.T) {
	p := mustParse(t, "detectors: {errors: {above: 0}, commit_age: {above: 90}, cpu: {}, lag: }")
	for name, want := range map[string]float64{"errors": 0, "commit_age": 90, "cpu": 0.9, "lag": 0.333} {
		wantEqual(t, p.Thresholds[name], want)
	}
}

func TestRuleThatAReceiverNamesNotifies(t *testing.T) {
	p := mustParse(t, `
rules: [{name: a, expr: up}, {name: b, expr: up, then: {symptom: s}}]
notify: [{webhook: "http://127.0.0.1", on: [a]}]`)
	wantEqual(t, []bool{p.Rules[0].Then.Notify, p.Rules[1].Then.Notify}, []bool{true, false})
	wantEqual(t, p.Rules[0].OnError, Keep)
}

func TestEventsAreTheJournalsNames(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "../../../healthmgr/journal.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for n := range ast.Preorder(file) {
		if spec, ok := n.(*ast.ValueSpec); ok && len(spec.Values) == 1 && spec.Names[0].IsExported() {
			if value, ok := spec.Values[0].(*ast.BasicLit); ok && value.Kind == token.STRING {
				names = append(names, strings.Trim(value.Value, `"`))
			}
		}
	}
	wantEqual(t, slices.Sorted(slices.Values(events())), slices.Sorted(slices.Values(names)))
}

func FuzzAcceptedPolicyGivesSoundTerms(f *testing.F) {
	for _, path := range append(glob(f, "testdata/bad/*.yaml"), "testdata/full.yaml") {
		f.Add(read(f, path), int32(0))
	}
	f.Fuzz(func(t *testing.T, data []byte, seconds int32) {
		p, err := Parse("p", data, Known{})
		if err != nil {
			return
		}
		var firing []string
		for _, r := range p.Rules {
			firing = append(firing, r.Name)
		}
		now := time.Unix(1e9+int64(seconds), 0)
		terms := p.At(now, firing)
		c, o := terms.Limits.Containers, terms.Objectives
		if c.Max > 0 && c.Min > c.Max || o.Utilization <= 0 || o.Utilization > 1 || o.MaxLag <= 0 || o.CatchUp <= 0 {
			t.Errorf("the terms are %+v", terms)
		}
		if next := p.NextChange(now); !next.IsZero() && !next.After(now) {
			t.Errorf("the next change after %v is at %v", now, next)
		}
	})
}
