package hosted

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/sdk/python"
)

// envPython names the interpreter, on the machine that submits and on each node.
const envPython = "EGRET_PYTHON"

const scriptTimeout = 20 * time.Second

// classServer stands in for "python3 -m egret", which would look for modules in the working folder before the shipped
// ones. Its name cannot be imported, so it hides no module either.
const (
	classServer     = "serve-class.py"
	classServerText = "import runpy\n\nrunpy.run_module(\"egret\", run_name=\"__main__\", alter_sys=True)\n"
)

func interpreter() string { return cmp.Or(os.Getenv(envPython), "python3") }

// pythonPath gives the variable that puts folders before those that the environment has.
func pythonPath(folders ...string) string {
	if inherited := os.Getenv("PYTHONPATH"); inherited != "" {
		folders = append(folders, inherited)
	}
	return "PYTHONPATH=" + strings.Join(folders, string(filepath.ListSeparator))
}

func sdkEntries() map[string]entry {
	entries := map[string]entry{path.Join(sdkFolder, classServer): {data: []byte(classServerText)}}
	_ = fs.WalkDir(python.Files(), ".", func(name string, item fs.DirEntry, _ error) error { // it is embedded
		if !item.IsDir() {
			data, _ := fs.ReadFile(python.Files(), name)
			entries[path.Join(sdkFolder, name)] = entry{data: data}
		}
		return nil
	})
	return entries
}

// describeScript runs a script, and gives the topology that it writes.
func describeScript(ctx context.Context, s Submission, scratch string) (string, error) {
	sdk, to := filepath.Join(scratch, sdkFolder), filepath.Join(scratch, "topology.json")
	if err := os.CopyFS(sdk, python.Files()); err != nil {
		return "", err
	}
	script, err := filepath.Abs(s.Path) // so that it is never taken for a flag
	if err != nil {
		return "", err
	}
	bounded, cancel := context.WithTimeout(ctx, scriptTimeout)
	defer cancel()
	cmd := exec.CommandContext(bounded, cmp.Or(s.Env[envPython], interpreter()), append([]string{script}, s.Args...)...)
	cmd.Env = os.Environ()
	for key, value := range s.Env {
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	cmd.Env = append(cmd.Env, pythonPath(sdk), "PYTHONUNBUFFERED=1", "PYTHONDONTWRITEBYTECODE=1", launch.EnvDescribe+"="+to)
	var output tail
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, time.Second
	runErr := cmd.Run()

	described, err := os.ReadFile(to)
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("%s: gave up waiting for it to describe its topology: %w", s.Path, context.Cause(ctx))
	case bounded.Err() != nil:
		return "", fmt.Errorf("%s did not describe its topology and end within %v; leave slow work to its spouts and bolts%s",
			s.Path, scriptTimeout, output.quoted())
	case cmd.ProcessState == nil:
		return "", fmt.Errorf("%s needs Python, which cannot be run (%w); install it, or name it in %s", s.Path, runErr, envPython)
	case !cmd.ProcessState.Success():
		return "", fmt.Errorf("%s failed (%v)%s", s.Path, cmd.ProcessState, output.quoted())
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s ended without describing a topology, which build_and_submit() does%s", s.Path, output.quoted())
	case err != nil:
		return "", err
	}
	if described, err = asYAML(described); err != nil {
		return "", fmt.Errorf("%s did not describe its topology in JSON: %w", s.Path, err)
	}
	return string(described), nil
}

// asYAML rewrites JSON so that YAML reads the same. YAML has no escaped surrogate pairs, which Python writes, and it
// needs escapes for some characters that JSON does not.
func asYAML(text []byte) ([]byte, error) {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	text, err := json.MarshalIndent(value, "", " ")
	return regexp.MustCompile(`[\x7f-\x9f\x{feff}\x{fffe}\x{ffff}]`).ReplaceAllFunc(text, func(char []byte) []byte {
		return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0])
	}), err
}

// A tail keeps the last bytes that are written to it, which is where Python puts a traceback.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const most = 256 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-most):]
	return len(p), nil
}

// quoted gives the end of a message, with the output set off from it.
func (t tail) quoted() string {
	text := strings.TrimSpace(string(t))
	if text == "" {
		return ""
	}
	return "; it printed:" + strings.ReplaceAll("\n"+text, "\n", "\n    ")
}
