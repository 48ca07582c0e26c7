package admin

import (
	"bytes"
	"cmp"
	"context"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/egret-stream/egret/internal/cli/hosted"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
)

const (
	thisPlatform    = runtime.GOOS + "/" + runtime.GOARCH
	describeTimeout = 20 * time.Second
)

// A Program is a topology's code. It gets the same Args and Env when it describes itself and in every container.
type Program struct {
	Path string // an executable, the folder of a Go main package, a Python script or a topology file
	Args []string
	Env  map[string]string // added to the environment

	// These come from the request that submits it, since a topology file may refer to them.
	submitted bool
	config    plan.Config
	secrets   []string
	dir       string // in which it runs, if that is not the present folder
}

// Describe builds the program if need be, and asks it for its topology.
func (p Program) Describe(ctx context.Context, progress Progress) (*launch.Description, error) {
	description, _, err := p.load(ctx, "", progress)
	return description, err
}

// load is Describe, and also gives the executable for a platform, which is this machine's if it is empty.
func (p Program) load(ctx context.Context, platform string, progress Progress) (*launch.Description, []byte, error) {
	platform = cmp.Or(platform, thisPlatform)
	isPackage, err := p.classify()
	if err != nil {
		return nil, nil, err
	}
	scratch, err := os.MkdirTemp("", "egret-program-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(scratch)
	if !isPackage && hosted.Hosts(p.Path) {
		return p.loadHosted(ctx, platform, scratch, progress)
	}

	native, err := filepath.Abs(p.Path) // so that it is never looked up in PATH
	if err != nil {
		return nil, nil, err
	}
	name := filepath.Base(native)
	if isPackage {
		native = filepath.Join(scratch, "native")
		if err := p.build(ctx, thisPlatform, native, progress); err != nil {
			return nil, nil, err
		}
	}
	executable, err := os.ReadFile(native)
	if err != nil {
		return nil, nil, err
	}
	// Any other program would do its usual work instead of describing itself, so it must not be run.
	if !bytes.Contains(executable, []byte(launch.EnvDescribe)) {
		return nil, nil, p.notTopology()
	}
	if built := platformOf(executable); !isPackage && built != "" && (built != platform || built != thisPlatform) {
		return nil, nil, fmt.Errorf("%s is built for %s, and has to run both here (%s) and on the cluster (%s); "+
			"give its package's folder, which is built for each", p.Path, built, thisPlatform, platform)
	}
	progress.report("asking " + p.Path + " for its topology")
	description, err := p.describe(ctx, native, name, filepath.Join(scratch, "description"))
	if err != nil || !isPackage || platform == thisPlatform {
		return description, executable, err
	}
	cross := filepath.Join(scratch, "cross")
	if err := p.build(ctx, platform, cross, progress); err != nil {
		return nil, nil, err
	}
	executable, err = os.ReadFile(cross)
	return description, executable, err
}

const giveProgram = "give a Python script, a topology file in YAML, or the binary or the package folder of a Go program " +
	"that calls engine.Main"

func (p Program) notTopology() error {
	return fmt.Errorf("%s is not an Egret topology; %s", p.Path, giveProgram)
}

// classify tells a package from an executable, and refuses what can be neither.
func (p Program) classify() (isPackage bool, err error) {
	info, err := os.Stat(p.Path)
	switch ext := strings.ToLower(filepath.Ext(p.Path)); {
	case errors.Is(err, fs.ErrNotExist):
		return false, fmt.Errorf("%s does not exist; %s", p.Path, giveProgram)
	case err != nil:
		return false, err
	case info.IsDir():
		return true, nil
	case ext == ".jar":
		return false, fmt.Errorf("%s: Java topologies do not run yet; %s", p.Path, giveProgram)
	case ext == ".pex":
		return false, fmt.Errorf("%s is packed for Heron; give the Python script itself, with its imports changed to egret", p.Path)
	case ext == ".go":
		return false, fmt.Errorf("%s is a source file; give its package's folder, %s", p.Path, filepath.Dir(p.Path))
	case !info.Mode().IsRegular(), info.Size() > 2<<30:
		return false, p.notTopology()
	}
	return false, nil
}

// platformOf gives the GOOS/GOARCH of an executable, or "" if Go did not build it.
func platformOf(executable []byte) string {
	info, err := buildinfo.Read(bytes.NewReader(executable))
	if err != nil {
		return ""
	}
	settings := map[string]string{}
	for _, s := range info.Settings {
		settings[s.Key] = s.Value
	}
	return strings.Trim(settings["GOOS"]+"/"+settings["GOARCH"], "/")
}

func (p Program) build(ctx context.Context, platform, to string, progress Progress) error {
	doing := "building it for " + platform
	progress.report("building " + p.Path + " for " + platform)
	goos, goarch, _ := strings.Cut(platform, "/")
	cmd := exec.CommandContext(ctx, "go", "build", "-buildmode=exe", "-buildvcs=false", "-o", to, ".")
	cmd.Dir = p.Path
	// Go's own scratch files go with ours, also if it is killed.
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch, "GOTMPDIR="+filepath.Dir(to))
	output, err := run(cmd)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return gaveUp(ctx, p.Path, doing)
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%s is a folder, and Go is not installed to build it; install Go, or give a binary", p.Path)
	case strings.Contains(output, "requires exactly one main package"):
		return p.notTopology()
	}
	return fmt.Errorf("%s does not build as a Go program:%s", p.Path, quoted(cmp.Or(output, err.Error())))
}

func (p Program) describe(ctx context.Context, executable, name, to string) (*launch.Description, error) {
	bounded, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	cmd := exec.CommandContext(bounded, executable, p.Args...)
	cmd.Args[0], cmd.Env = name, os.Environ()
	if _, err := os.Stat(p.dir); err == nil {
		cmd.Dir = p.dir
	}
	for key, value := range p.Env {
		cmd.Env = append(cmd.Env, key+"="+value)
	}
	cmd.Env = append(cmd.Env, launch.EnvDescribe+"="+to)
	output, runErr := run(cmd)
	if output != "" {
		output = "; it printed:" + quoted(output)
	}

	data, err := os.ReadFile(to)
	switch {
	case ctx.Err() != nil:
		return nil, gaveUp(ctx, p.Path, "waiting for it to call engine.Main")
	case err == nil:
		return p.decode(data)
	case bounded.Err() != nil:
		return nil, fmt.Errorf("%s did not call engine.Main within %v; leave slow work to its spouts and bolts%s",
			p.Path, describeTimeout, output)
	case errors.Is(runErr, syscall.ENOEXEC):
		return nil, p.notTopology()
	case errors.Is(runErr, fs.ErrPermission):
		return nil, fmt.Errorf("%s may not be executed; allow it with chmod +x", p.Path)
	case cmd.ProcessState == nil:
		return nil, fmt.Errorf("%s cannot be run: %w", p.Path, runErr)
	}
	return nil, fmt.Errorf("%s ended (%v) without describing a topology%s", p.Path, cmd.ProcessState, output)
}

func (p Program) decode(data []byte) (*launch.Description, error) {
	d, err := record.Decode[launch.Description]("the description of "+p.Path, data)
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(d.Error, p.Path+":"): // the mistakes in a topology file
		return nil, errors.New(d.Error)
	case d.Error != "":
		return nil, fmt.Errorf("%s: %s", p.Path, d.Error)
	case d.Logical == nil:
		return nil, p.notTopology()
	}
	if d.Logical, err = d.Logical.Sorted(); err != nil {
		return nil, fmt.Errorf("%s: %w", p.Path, err)
	}
	return d, nil
}

// run runs a command, and gives the start of what it printed, which is where compilers and panics put the cause.
func run(cmd *exec.Cmd) (string, error) {
	var output head
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.WaitDelay = time.Second // a child of its own may hold the pipe
	err := cmd.Run()
	return strings.TrimSpace(string(output)), err
}

// A head keeps the first bytes that are written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	const most = 8 << 10
	*h = append(*h, p[:min(len(p), most-len(*h))]...)
	return len(p), nil
}

// quoted sets another program's output off from the message that it ends.
func quoted(output string) string { return strings.ReplaceAll("\n"+output, "\n", "\n    ") }
