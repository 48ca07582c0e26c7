package hosted

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/yamlfile"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

// project writes files to a new folder, and moves there. One that begins with #! may be executed.
func project(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		mode := fs.FileMode(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(text), mode))
	}
}

// carry packs a submission behind a stand-in for egret, and gives that program's path.
func carry(t *testing.T, s Submission) (string, error) {
	bundle, err := Pack(t.Context(), s, t.TempDir())
	path := filepath.Join(t.TempDir(), "program")
	must(t, os.WriteFile(path, append([]byte("an executable"), bundle.Bytes...), 0o700))
	return path, err
}

// submit takes a submission as far as the topology that a container would have.
func submit(t *testing.T, s Submission) (*engine.Topology, error) {
	path, err := carry(t, s)
	if err != nil {
		return nil, err
	}
	return load(path, filepath.Join(t.TempDir(), "unpacked"))
}

// stored gives a submission's file as a container reads it, and the folder that it is unpacked to.
func stored(t *testing.T, s Submission) (*topology, string) {
	t.Helper()
	path, err := carry(t, s)
	must(t, err)
	dir := filepath.Join(t.TempDir(), "unpacked")
	must(t, unpack(path, dir))
	m, err := manifestOf(path)
	must(t, err)
	read, err := m.read()
	must(t, err)
	return read, dir
}

// shipped gives the modes of the user's files in an unpacked bundle.
func shipped(t *testing.T, dir string) map[string]fs.FileMode {
	modes := map[string]fs.FileMode{}
	must(t, fs.WalkDir(os.DirFS(filepath.Join(dir, filesFolder)), ".", func(name string, item fs.DirEntry, err error) error {
		if info, _ := item.Info(); err == nil && !item.IsDir() {
			modes[name] = info.Mode()
		}
		return err
	}))
	return modes
}

// Each file has one mistake, on the line whose comment is part of the message.
func TestEachBadFileGivesItsOneMistakeAtItsLine(t *testing.T) {
	files, err := filepath.Glob("testdata/bad/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatal("there are no files", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			must(t, err)
			before, after, _ := strings.Cut(string(text), " # ")
			want, _, _ := strings.Cut(after, "\n")
			_, err = submit(t, Submission{Path: file, Env: map[string]string{"SECRET": "open-sesame"}, Secrets: []string{"SECRET"}, ToRun: true})
			wantError(t, err, fmt.Sprintf("%s:%d:", file, strings.Count(before, "\n")+1), want)
			if err != nil && (strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "open-sesame")) {
				t.Errorf("it says too much:\n%v", err)
			}
		})
	}
}

func TestAllMistakesComeTogetherInOrderWithTheirColumns(t *testing.T) {
	project(t, map[string]string{"t.yaml": `name: t
spouts:
  - {id: in, connector: file, parameters: {path: "${input}"}}
bolts:
  - {id: out, connector: discard, paralelism: 2}
streams:
  - {from: inn, to: out}
`})
	_, err := submit(t, Submission{Path: "t.yaml", Args: []string{"inptu=books"}})
	const want = `t.yaml:3:50: ${input} has no value; submit with -- input=VALUE, or write ${input:-default}
t.yaml:5:35: unknown key "paralelism"; did you mean "parallelism"?
t.yaml:7:6: there is no component "inn"; did you mean "in"?
t.yaml has no ${inptu}; did you mean "input"?`
	if fmt.Sprint(err) != want {
		t.Errorf("got\n%v\nwant\n%s", err, want)
	}
}

func TestContainersSubstituteWhatTheSubmissionDid(t *testing.T) {
	project(t, map[string]string{"live.properties": "# as Java has it\r\nfile = filed\r\nflag: lost\r\nunused=1\r\n", "t.yaml": `
name: ${name:-fallback}
spouts:
  - id: in
    className: a.B
    parallelism: ${n}
    parameters:
      number: ${n}
      text: "${n}"
      joined: ${file}/${flag}/${property}/${ENV-COLOUR}
      hostile: ${hostile}
      literal: $${n} costs $5
`})
	t.Setenv("COLOUR", "red")
	const hostile = "x\n    more: ${n}"
	read, _ := stored(t, Submission{
		Path: "t.yaml", Properties: map[string]string{"property": "set", "n": "9"},
		Args: []string{"n=3", "--props", "live.properties", "--flag", "flagged", "--env-props", "--hostile=" + hostile},
	})
	want := map[string]any{"number": int64(3), "text": "3", "joined": "filed/flagged/set/red", "hostile": hostile, "literal": "${n} costs $5"}
	if c := read.Spouts[0]; read.Name != "fallback" || *c.Parallelism != 3 || !reflect.DeepEqual(c.parameters, want) {
		t.Errorf("%s has %d instances with %#v", read.Name, *c.Parallelism, c.parameters)
	}
}

func TestHeronsKeysBecomeTheEnginesUnlessThoseAreGiven(t *testing.T) {
	project(t, map[string]string{"t.yaml": `
name: t
type: heron
config:
  topology.reliability.mode: ATMOST_ONCE
  topology.message.timeout.secs: 90
  topology.stateful.checkpoint.interval.seconds: 300
  egret.checkpoint_interval: 2s
  topology.tick.tuple.freq.secs: 5
  topology.component.resourcemap: [{id: in, ram: 256MB, cpu: 0.5, disk: 2GB}]
  topology.component.cpumap: "in:4, slow:2"
spouts:
  - {id: in, className: a.B, config: {topology.max.spout.pending: 7}}
bolts:
  - {id: slow, shell: [node]}
  - {id: fast, shell: [node], config: {topology.tick.tuple.freq.ms: 20}}
streams: [{from: in, to: slow}, {from: in, to: fast}]
`})
	read, _ := stored(t, Submission{Path: "t.yaml", Properties: map[string]string{keyReliability: "ATLEAST_ONCE"}})
	for key, want := range map[string]string{
		"egret.message_timeout": "1m30s", "egret.checkpoint_interval": "2s", "in:egret.max_spout_pending": "7",
		keyMessageTimeout: "90", keyResourceMap: `[{"cpu":0.5,"disk":"2GB","id":"in","ram":"256MB"}]`,
	} {
		if got := read.settings[key]; got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
	in, slow, fast := read.Spouts[0], read.Bolts[0], read.Bolts[1]
	got := []any{read.Guarantee, *in.Resources.CPU, *in.Resources.Memory, *slow.Resources.CPU, slow.Tick, fast.Tick}
	if want := []any{"at-least-once", 0.5, int64(256e6), 2.0, 5 * time.Second, 20 * time.Millisecond}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatIsNamedIsShippedWithItsRunBitAndNothingElse(t *testing.T) {
	project(t, map[string]string{
		"job/bin/tool": "#!/bin/sh", "job/split.js": "", "job/counting/__init__.py": "", "job/counting/__pycache__/x.pyc": "",
		"job/lib/a/b.txt": "", "job/lib/.env": "", "job/other.py": "", "elsewhere/c.txt": "", "job/t.yaml": `
name: t
files: [lib, linked]
spouts:
  - {id: a, command: [./bin/tool, other.py]}
  - {id: b, shell: [node, split.js, --fast], outputs: [x]}
  - {id: c, className: counting.deep.Count}
  - {id: d, className: installed.Spout}
`})
	must(t, os.Symlink("../elsewhere", "job/linked"))
	_, dir := stored(t, Submission{Path: "job/t.yaml"})
	modes := shipped(t, dir)
	want := map[string]fs.FileMode{"bin/tool": 0o700, "split.js": 0o600, "counting/__init__.py": 0o600, "lib/a/b.txt": 0o600, "linked/c.txt": 0o600}
	if info, err := os.Stat(dir); !maps.Equal(modes, want) || err != nil || info.Mode().Perm() != 0o700 {
		t.Errorf("the files are %v, in %v (%v)", modes, info, err)
	}

	must(t, os.Symlink("..", "job/lib/a/up"))
	_, err := carry(t, Submission{Path: "job/t.yaml"})
	wantError(t, err, "job/t.yaml:3:9: lib/a/up is a link to a folder that it is in")
}

func TestModulesThatAreImportedAreShippedEvenFromWithinAFunction(t *testing.T) {
	wanted := map[string]string{
		"bin/split.py": "\ufeffimport storm, os as unused\r\nimport a.b as c, \\\r\n  wörter # not unused\r\n",
		"bin/storm.py": "def late():\n    from pkg.one import (  # a remark, unused\n        name,\n    )\n    try: from star import *\n",
		"a/b.py":       "", "wörter.py": "", "star.py": "from . import nothing; from ... import outside",
		"pkg/__init__.py": "", "pkg/one.py": "from . import two\nfrom .deep.three import x", "pkg/two.py": "import pkg.one",
		"pkg/deep/three.py": "from ..four import x", "pkg/four.py": "",
	}
	all := map[string]string{"outside.py": "", "x/job/unused.py": "", "x/job/pkg/unused.py": "", "x/job/a/unused.py": "",
		"x/job/t.yaml": "{name: t, spouts: [{id: in, shell: [python3, bin/split.py], outputs: [x]}]}"}
	for name, text := range wanted {
		all["x/job/"+name] = text
	}
	project(t, all)
	_, dir := stored(t, Submission{Path: "x/job/t.yaml"})
	if got := sortedKeys(shipped(t, dir)); !slices.Equal(got, sortedKeys(wanted)) {
		t.Errorf("the files are\n%q, want\n%q", got, sortedKeys(wanted))
	}
}

func TestUnpackingReplacesWhatIsThereAndStaysWithinItsFolder(t *testing.T) {
	project(t, map[string]string{"unpacked/files/stale": ""})
	good, err := zipped(manifest{Name: "t.yaml"}, map[string]entry{})
	must(t, err)
	must(t, os.WriteFile("good", good, 0o700))
	must(t, unpack("good", "unpacked"))
	if m, err := manifestOf("good"); err != nil || m.Name != "t.yaml" || !carriesBundle("good") {
		t.Errorf("got %+v, %v", m, err)
	}
	var bad bytes.Buffer
	w := zip.NewWriter(&bad)
	_, err = w.Create("../escaped")
	must(t, err)
	must(t, w.Close())
	must(t, os.WriteFile("bad", bad.Bytes(), 0o700))
	if err := unpack("bad", "second"); err == nil || carriesBundle("bad") {
		t.Error("an archive that leads out of its folder is taken")
	}
	for _, name := range []string{"unpacked/files/stale", "escaped"} {
		if _, err := os.Stat(name); err == nil {
			t.Errorf("%s exists", name)
		}
	}
}

func TestAnIsolatedInstanceLeavesItsContainersFilesAlone(t *testing.T) {
	project(t, map[string]string{"unpacked/files/in-use": ""})
	program, err := zipped(manifest{Name: "t.yaml", Text: `
name: t
spouts: [{id: in, connector: file, parameters: {path: /in}}]
bolts: [{id: out, connector: discard}]
streams: [{from: in, to: out}]
`}, map[string]entry{})
	must(t, err)
	must(t, os.WriteFile("program", program, 0o700))
	t.Setenv(launch.EnvProcess, "1")
	_, err = load("program", "unpacked")
	must(t, err)
	_, err = os.Stat("unpacked/files/in-use")
	must(t, err)
}

// describing begins a script that writes its own description, as the SDK would.
const describing = "import json, os, sys\ndef say(t): json.dump(t, open(os.environ['EGRET_DESCRIBE_TOPOLOGY_TO'], 'w'))\n"

func TestAScriptsDescriptionIsTakenLiterallyAndItsFilesAreShipped(t *testing.T) {
	project(t, map[string]string{"words.py": "", "job.py": describing + `words = __import__("words")
say({"name": "t", "config": {"k": sys.argv[1]}, "files": [words.__file__], "spouts": [{"id": "in", "className": "in"}]})`})
	const value = "${x} \U0001F426 \u0085\x7f: null"
	read, dir := stored(t, Submission{Path: "job.py", Args: []string{value}})
	if files := sortedKeys(shipped(t, dir)); read.settings["k"] != value || !slices.Equal(files, []string{"job.py", "words.py"}) {
		t.Errorf("the value is %q, and the files are %q", read.settings["k"], files)
	}
}

func TestAScriptThatFailsIsExplained(t *testing.T) {
	project(t, map[string]string{
		"raises.py":  "print('noise\\n' * 9000)\ndef a(): b()\ndef b(): raise ValueError('boom')\na()",
		"silent.py":  "",
		"mistake.py": describing + `say({"name": "t", "spouts": [{"id": "in", "className": "in", "parallelism": 0}]})`,
		"leaks.py":   describing + `say({"name": "t", "spouts": [{"id": "in", "connector": "file", "parameters": {"path": os.environ["S"]}}]})`,
	})
	for script, want := range map[string][]string{
		"raises.py":  {"raises.py failed (exit status 1)", "\n    Traceback (most recent call last):", "line 2, in a", "\n    ValueError: boom"},
		"silent.py":  {"ended without describing a topology"},
		"mistake.py": {"mistake.py: the parallelism of in is 0"},
		"leaks.py":   {"leaks.py: a value holds the secret S"},
	} {
		_, err := carry(t, Submission{Path: script, Env: map[string]string{"S": "open-sesame"}, Secrets: []string{"S"}})
		wantError(t, err, want...)
	}
	t.Setenv(envPython, "no-such-python")
	_, err := carry(t, Submission{Path: "silent.py"})
	wantError(t, err, "needs Python", envPython)
}

func FuzzNoFileMakesTheLoaderPanic(f *testing.F) {
	files, _ := filepath.Glob("testdata/bad/*.yaml")
	for _, file := range files {
		text, _ := os.ReadFile(file)
		f.Add(text)
	}
	f.Fuzz(func(_ *testing.T, text []byte) {
		if file, err := yamlfile.Parse("t.yaml", text); err == nil {
			file.Substitute(replay(nil).expand)
			decode(file, false, nil)
		}
	})
}
