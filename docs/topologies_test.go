package docs

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/egret-stream/egret/internal/cli/hosted"
	"github.com/egret-stream/egret/internal/sim"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachYAML runs a test for each YAML example with one of some keys at its top.
func eachYAML(t *testing.T, keys string, test func(t *testing.T, text string)) {
	has, found := regexp.MustCompile(`(?m)^(`+keys+`):`), false
	for name, page := range pages(t) {
		for _, text := range matches("(?s)```yaml\n(.*?)```", page) {
			if has.MatchString(text) {
				found = true
				t.Run(name, func(t *testing.T) { test(t, text) })
			}
		}
	}
	if !found {
		t.Errorf("no example has %s", keys)
	}
}

func TestEveryScenarioPasses(t *testing.T) {
	eachYAML(t, "topology", func(t *testing.T, text string) {
		s, err := scenario.Parse("scenario.yaml", []byte(text))
		must(t, err)
		result, err := sim.Run(t.Context(), s, sim.Options{})
		if must(t, err); !result.Passed {
			t.Error(result.Failures)
		}
	})
}

// submit makes the checks of `egret submit` that come before the components are started.
func submit(t *testing.T, path, text string, args ...string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o644))
	if _, err := hosted.Pack(t.Context(), hosted.Submission{Path: path, Args: args}, t.TempDir()); err != nil {
		t.Errorf("%v in\n%s", err, text)
	}
}

func TestEveryTopologyFileIsValid(t *testing.T) {
	eachYAML(t, "spouts|bolts|sasl", func(t *testing.T, text string) {
		dir := t.TempDir()
		for _, program := range matches(`command: \[([\w/]+)`, text) {
			must(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(program)), 0o755))
			must(t, os.WriteFile(filepath.Join(dir, program), nil, 0o755))
		}
		var args []string
		for _, property := range matches(`\$\{(\w+)\}`, text) {
			args = append(args, property+"=given")
		}
		if !strings.HasPrefix(text, "name:") {
			text = completed(t, text)
		}
		submit(t, filepath.Join(dir, "topology.yaml"), text, args...)
	})
}

// completed makes a whole topology of an excerpt, which has one bolt or else some parameters of a Kafka spout.
func completed(t *testing.T, excerpt string) string {
	type object = map[string]any
	var given object
	must(t, yaml.Unmarshal([]byte(excerpt), &given))
	parameters := object{"brokers": "kafka.example:9092", "topic": "in"}
	whole := object{"name": "excerpt", "bolts": []any{object{"id": "out", "connector": "discard"}}}
	if given["bolts"] == nil {
		maps.Copy(parameters, given)
	} else {
		maps.Copy(whole, given)
	}
	first := func(list string) object { return whole[list].([]any)[0].(object) }
	if whole["streams"] == nil {
		whole["streams"] = []any{object{"from": "in", "to": first("bolts")["id"]}}
	}
	whole["spouts"] = []any{object{"id": first("streams")["from"], "connector": "kafka", "parameters": parameters}}
	text, err := yaml.Marshal(whole)
	must(t, err)
	return string(text)
}

// An example may use what the earlier ones of its page define, and leave out these imports.
const pythonImports = `import operator
from egret import Idle, ReplayableSpout
from egret.streamlet import Builder, Config, Runner
from egret.testing import BoltTester
`

func TestEveryPythonExampleRuns(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
	ending, found := regexp.MustCompile(`(?m)^(.*\.build_and_submit\(\)|Runner\(\)\.run\(.*)$`), false
	for _, page := range pages(t) {
		script, endings := pythonImports, []string{""}
		for _, code := range matches("(?s)```python\n(.*?)```", page) {
			found, script = true, script+ending.ReplaceAllString(code, "")
			endings = slices.Concat(ending.FindAllString(code, 1), endings)
			submit(t, filepath.Join(t.TempDir(), "job.py"), script+endings[0])
		}
	}
	if !found {
		t.Error("no example was recognized")
	}
}
