package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/egret-stream/egret/healthmgr"
)

// writeBook adds some copies of a text to a site, as the input of a word count.
func (s *site) writeBook(title, text string) {
	must(s.t, os.MkdirAll(s.path("books"), 0o755))
	for i := range copies {
		must(s.t, os.WriteFile(s.path("books", fmt.Sprint(title, i, ".txt")), []byte(text), 0o644))
	}
}

// prose gives lines of ten words each, of which some are far more common than others.
func prose(lines int) string {
	var text strings.Builder
	for i := range lines * 10 {
		fmt.Fprintf(&text, "wörd%d%c", i*i%997, "         \n"[i%10])
	}
	return text.String()
}

// copyExample copies a folder of examples into the site, so that a test can change or remove it.
func (s *site) copyExample(name string) string {
	must(s.t, os.CopyFS(s.path(name), os.DirFS(filepath.Join("../examples", name))))
	return s.path(name)
}

func TestAutopilotScalesThePythonWordCountOnNomad(t *testing.T) {
	t.Parallel()
	s, book := newSite(t, sharedServers(t)), prose(3000)
	s.writeBook("book", book)
	source := s.copyExample("python")
	b := bookRun{s.submitFile("python", filepath.Join(source, "wordcount.py"), "--", "--input", s.path("books"),
		"--output", s.path("counts"), "--rate", "40,5s=300", "--count-cost", "1ms", "--checkpoint-interval", "1s"), book}
	must(t, os.RemoveAll(source)) // new instances must come from what was shipped

	b.awaitGrown()
	if end := b.awaitFinished(); end.Restores != 0 {
		t.Errorf("there were %d restores, the last for: %v", end.Restores, end.Failure)
	}
	if journal := b.journal(); !slices.ContainsFunc(journal, func(r healthmgr.Record) bool {
		return r.Diagnosis == healthmgr.UnderProvisioned && r.Action == healthmgr.Scale && r.Parallelism["count"] > 1
	}) {
		t.Errorf("the autopilot has not scaled count: %+v", journal)
	}
	b.checkCounts()
}

func TestTheYAMLExampleIsExactThroughARescaleAndAnUpgradeAndLeavesNoFiles(t *testing.T) {
	t.Parallel()
	s, part := newSite(t, nil), prose(100)
	tooLong := strings.Repeat("o", 13)
	source := s.copyExample("yaml")
	s.writeBook("first", part)
	file, args := filepath.Join(source, "topology.yaml"), []string{"--", "input=" + s.path("books"), "--output", s.path("counts"), "follow=true"}
	b := bookRun{s.submitFile("yaml", file, append([]string{"--config-property", "longest=12"}, args...)...), strings.Repeat(part, 3)}
	must(t, os.RemoveAll(source))
	awaitParts := func(n int) {
		eventually(t, "the counts", func() error {
			lines := strings.Count(s.shell(s.home, "cat counts/*.tsv 2>/dev/null || true"), "\t")
			return unless(lines >= n*copies*len(strings.Fields(part)), "there are %d", lines)
		})
	}

	awaitParts(1)
	s.writeBook("second", part)
	b.run("update", "--component-parallelism", "count:3", "--component-parallelism", "split:2")
	s.copyExample("yaml")
	s.shell(source, "echo new >> stopwords.txt")
	b.run("upgrade", append([]string{file}, args...)...) // which must keep longest
	must(t, os.RemoveAll(source))
	must(t, os.RemoveAll(s.path("disk", b.Role, b.Env, b.Name, "savepoints"))) // a purge leaves the upgrade's
	s.writeBook("third", "the new "+tooLong+"\n"+part)
	awaitParts(3)
	b.run("kill")
	letters := s.shell(s.path("counts"), "cat dead/*.jsonl; rm -r dead")
	if strings.Count(letters, tooLong) != copies || !strings.Contains(letters, "at most 12 letters") {
		t.Errorf("the dead letters are:\n%s", letters)
	}
	b.checkCounts()
	if left := s.shell(s.home, "find . -name 'counting.*'"); strings.Contains(left, "./") {
		t.Errorf("unpacked files are left:\n%s", left)
	}
}

func TestTheConnectorsOfATopologyFileAreIsolatedAtSubmission(t *testing.T) {
	t.Parallel()
	s, book := newSite(t, nil), prose(100)
	s.writeBook("book", book)
	b := bookRun{s.submitFile("isolated", filepath.Join(s.copyExample("yaml"), "topology.yaml"),
		"--config-property", "egret.isolation=process", "--", "input="+s.path("books"), "output="+s.path("counts")), book}
	if end := b.awaitFinished(); end.Restores != 0 {
		t.Errorf("there were %d restores, the last for: %v", end.Restores, end.Failure)
	}
	must(t, os.RemoveAll(s.path("counts", "dead")))
	b.checkCounts()
}

// useTemplate makes a project, and follows the steps at the top of its main file. Those end by adding one order.
func useTemplate(t *testing.T, template, main string) (s *site, project, output string) {
	s, dir := newSite(t, nil), t.TempDir()
	s.shell(dir, "egret init 'My Shop' --template "+template)
	project = filepath.Join(dir, "My Shop")
	text, err := os.ReadFile(filepath.Join(project, main))
	must(t, err)
	var steps strings.Builder
	for line := range strings.Lines(string(text)) {
		if line = strings.Replace(line, "#", " ", 1); strings.HasPrefix(line, "    ") {
			steps.WriteString(line)
		} else if steps.Len() > 0 {
			break
		}
	}
	t.Cleanup(func() { _, _ = s.egret("kill", "local", "my-shop", "--purge") }) // it may not have come that far
	output = s.shell(project, steps.String()+"egret policy check policy.yaml --topology "+main)
	demoWant(t, output, `ok +orders rise fivefold`, `policy.yaml: ok`)
	s.awaitTotal(project, 250)
	return s, project, output
}

func (s *site) awaitTotal(project string, cents int) {
	s.t.Helper()
	eventually(s.t, "the total", func() error {
		out := s.shell(project, "cat out/*.jsonl || true")
		return unless(strings.Contains(out, fmt.Sprintf(`{"region":"north","cents":%d}`, cents)), "the output is %s", out)
	})
}

func TestThePythonTemplateWorksAsItSaysAndKeepsItsStateInAnUpgrade(t *testing.T) {
	t.Parallel()
	s, project, output := useTemplate(t, "python", "topology.py")
	demoWant(t, output, `Ran 2 tests`)

	s.shell(project, `sed 's/ + cents/ + 2 * cents/' topology.py > doubled.py; egret upgrade local my-shop doubled.py
		echo '{"customer": 4, "cents": 100}' >> in/orders.jsonl`)
	s.awaitTotal(project, 450)

	s.shell(project, "echo 'raise KeyError(7)' > helper.py; (echo 'import helper'; cat topology.py) > broken.py")
	_, err := s.egret("submit", "local", filepath.Join(project, "broken.py"))
	demoWant(t, fmt.Sprint(err), `Traceback(.|\n)*broken.py", line 1(.|\n)*helper.py", line 1(.|\n)*KeyError: 7`)
}
