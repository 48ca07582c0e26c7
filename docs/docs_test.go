// Package docs holds the manual to the code.
package docs

import (
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
)

// pages gives the text of each page by its path.
func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, pattern := range []string{"*.md", "../*.md"} {
		names, _ := filepath.Glob(pattern) // which is well formed
		for _, name := range names {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			texts[name] = string(text)
		}
	}
	return texts
}

func matches(pattern, text string) (groups []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}

func prose(page string) string { return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(page, "") }

func links(page string) []string {
	return matches(`\]\(([^):]+)\)`, regexp.MustCompile("`[^`\n]*`").ReplaceAllString(prose(page), "code"))
}

func anchors(page string) (all []string) {
	for _, heading := range matches(`(?m)^#+ (.*)`, prose(page)) {
		all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w\- ]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return all
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	for name, page := range pages(t) {
		for _, link := range links(page) {
			file, anchor, _ := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = filepath.Join(filepath.Dir(name), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", name, err)
			} else if text, _ := os.ReadFile(target); anchor != "" && !slices.Contains(anchors(string(text)), anchor) {
				t.Errorf("%s: %s has no heading %s", name, target, anchor)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	all := pages(t)
	for name := range all {
		if filepath.Dir(name) == "." && !slices.Contains(links(all["../README.md"]), "docs/"+name) {
			t.Errorf("%s is missing", name)
		}
	}
}

// The examples are excerpts, so they cannot be compiled.
func TestGoExamplesParseAndNameOnlyWhatThereIs(t *testing.T) {
	exported := map[string]string{}
	for _, dir := range []string{"engine", "engine/streamlet", "engine/enginetest", "engine/multilang", "engine/connectors/file", "engine/connectors/kafka"} {
		files, _ := filepath.Glob(filepath.Join("..", dir, "*.go"))
		for _, file := range slices.DeleteFunc(files, func(f string) bool { return strings.HasSuffix(f, "_test.go") }) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			exported[filepath.Base(dir)] += " " + strings.Join(matches(`(?m)^(?:func |type |var |const |\t)([A-Z]\w*)`, string(text)), " ") + " "
		}
	}
	for name, page := range pages(t) {
		for _, code := range matches("(?s)```go\n(.*?)```", page) {
			if err := parse(code); err != nil {
				t.Errorf("%s: %v in\n%s", name, err, code)
			}
		}
		for pkg, names := range exported {
			for _, used := range matches(`(?:^|[^\w./])`+pkg+`\.([A-Z]\w*)`, page) {
				if !strings.Contains(names, " "+used+" ") {
					t.Errorf("%s: there is no %s.%s", name, pkg, used)
				}
			}
		}
	}
}

func TestTheFirstTopologiesAreThoseThatAreCompiled(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	for name, source := range map[string]string{
		"../README.md": "../examples/billing/main.go", "tutorial.md": "../internal/cli/scaffold/templates/files/main.go",
	} {
		compiled, err := os.ReadFile(source)
		if err != nil {
			t.Fatal(err)
		}
		if code := matches("(?s)```go\n(.*?)```", pages(t)[name])[0]; !strings.Contains(squeeze(string(compiled)), squeeze(code)) {
			t.Errorf("%s: %s does not have\n%s", name, source, code)
		}
	}
}

// parse takes code for declarations, or else for statements.
func parse(code string) error {
	_, err := parser.ParseFile(token.NewFileSet(), "", "package p\n"+code, 0)
	if err != nil {
		_, err = parser.ParseFile(token.NewFileSet(), "", "package p; func _() {\n"+code+"}", 0)
	}
	return err
}

func TestEveryPolicyIsValid(t *testing.T) {
	isPolicy, found := regexp.MustCompile(`(?m)^(mode|objectives|limits|scale_up|scale_down|rules|schedule|notify):`), 0
	for name, page := range pages(t) {
		for _, text := range slices.DeleteFunc(matches("(?s)```yaml\n(.*?)```", page), func(text string) bool { return !isPolicy.MatchString(text) }) {
			found++
			if _, err := policyfile.Parse(name, []byte(text), policyfile.Known{}); err != nil {
				t.Errorf("%v in\n%s", err, text)
			}
		}
	}
	if found == 0 {
		t.Error("no policy was recognized")
	}
}
