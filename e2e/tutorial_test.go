package e2e

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// shell runs a script as a user of the site would, in a folder outside the checkout, and gives its output.
func (s *site) shell(dir, script string) string {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*patience) // it may have to compile all of Egret
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-exc", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "EGRET_HOME="+s.home, "PATH="+s.home+":"+os.Getenv("PATH"))
	output, err := cmd.CombinedOutput()
	if err != nil {
		s.t.Fatalf("%v:\n%s", err, output)
	}
	return string(output)
}

func TestTheTutorialWorksAsWritten(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/tutorial.md")
	must(t, err)
	blocks := map[string][]string{}
	for _, block := range regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$").FindAllStringSubmatch(string(page), -1) {
		blocks[block[1]] = append(blocks[block[1]], block[2])
	}
	s, dir := newSite(t, nil), t.TempDir()
	t.Cleanup(func() { _, _ = s.egret("kill", "local", "shop", "--purge") }) // the tutorial has, unless it failed
	output := s.shell(dir, strings.Join(blocks["sh"], ""))
	demoWant(t, output, `ok +\texample.com/shop`, `ok +orders rise fivefold`, `under_provisioned \(locate\) → scale[^\n]*: helped\n +reason:`,
		`\{"key":"north","start":"2030-01-01T12:00:00Z","end":"2030-01-01T12:01:00Z","value":15000\}`,
		`orders.jsonl[^\n]*"tuple":"not an order"`)
	project := s.shell(dir, "cat shop/main.go shop/policy.yaml")
	for _, code := range append(blocks["go"], blocks["yaml"]...) {
		if !strings.Contains(project, code) {
			t.Errorf("the project does not have this:\n%s", code)
		}
	}
	if t.Failed() {
		t.Log(output)
	}
}

func TestTheKafkaTemplatePassesItsTestsOutsideTheCheckout(t *testing.T) {
	output := newSite(t, nil).shell(t.TempDir(), `egret init 'New Job' --template kafka; cd 'New Job'
		go vet ./...; go test ./...; egret policy test scenario.yaml; egret policy check policy.yaml --topology .`)
	demoWant(t, output, `ok +\texample.com/new-job`, `policy.yaml: ok`)
}
