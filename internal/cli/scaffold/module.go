package scaffold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
)

const (
	egretModule = "github.com/egret-stream/egret"
	howToClone  = "run `git clone https://" + egretModule + "`, and name that folder with --egret-dir"
)

// Egret is where a project gets Egret from: a clone's folder, or else a published version.
type Egret struct{ Dir, Version string }

// FindEgret gives the clone in a folder. Without one, it gives the source of the running program.
func FindEgret(dir string) (Egret, error) {
	if dir != "" {
		dir, err := filepath.Abs(dir)
		if err == nil {
			_, err = readClone(dir)
		}
		return Egret{Dir: dir}, err
	}
	var main debug.Module
	if info, ok := debug.ReadBuildInfo(); ok {
		main = info.Main
	}
	_, file, _, _ := runtime.Caller(0)
	return origin(main, filepath.Join(file, "../../../.."))
}

// origin tells where a program came from by its main module, and by the folder that it was built in.
func origin(main debug.Module, builtIn string) (Egret, error) {
	downloaded := main.Sum != ""
	if _, err := readClone(builtIn); err == nil && filepath.IsAbs(builtIn) && !downloaded {
		return Egret{Dir: builtIn}, nil
	}
	if v := main.Version; downloaded || semver.IsValid(v) && semver.Build(v) == "" && !module.IsPseudoVersion(v) {
		return Egret{Version: v}, nil
	}
	return Egret{}, errors.New("this egret is no release, and the clone that it was built from is not here; " + howToClone)
}

func readClone(dir string) (*modfile.File, error) {
	path := filepath.Join(dir, "go.mod")
	text, err := os.ReadFile(path)
	if err != nil || modfile.ModulePath(text) != egretModule {
		return nil, fmt.Errorf("%s is not a clone of Egret; %s", dir, howToClone)
	}
	return modfile.Parse(path, text, nil)
}

// moduleFiles gives a project's go.mod and go.sum. Those for a clone have all that it requires, so that they are
// complete without asking the network.
func (e Egret) moduleFiles(name string) (map[string][]byte, error) {
	mod, sums := new(modfile.File), []byte{}
	errs := []error{mod.AddModuleStmt("example.com/" + name)}
	if e.Dir == "" {
		mod.AddNewRequire(egretModule, e.Version, false)
	} else {
		clone, err := readClone(e.Dir)
		if err != nil {
			return nil, err
		}
		required := []*modfile.Require{{Mod: module.Version{Path: egretModule, Version: "v0.0.0"}}}
		for _, r := range clone.Require {
			required = append(required, &modfile.Require{Mod: r.Mod, Indirect: true})
		}
		sums, err = os.ReadFile(filepath.Join(e.Dir, "go.sum"))
		errs = append(errs, err, mod.AddGoStmt(clone.Go.Version))
		mod.SetRequireSeparateIndirect(required)
		errs = append(errs, mod.AddReplace(egretModule, "", e.Dir, ""))
	}
	text, err := mod.Format()
	return map[string][]byte{"go.mod": text, "go.sum": sums}, errors.Join(append(errs, err)...)
}

// resolve completes the module files of a project that requires a published version.
func (e Egret) resolve(ctx context.Context, dir string) error {
	if e.Dir != "" {
		return nil
	}
	tidy := exec.CommandContext(ctx, "go", "mod", "tidy")
	tidy.Dir = dir
	output, err := tidy.CombinedOutput()
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("a topology is a Go program, and go is not on PATH; install it from https://go.dev/dl")
	} else if err != nil {
		return fmt.Errorf("%s %s cannot be fetched; %s\n%s", egretModule, e.Version, howToClone, bytes.TrimSpace(output))
	}
	return nil
}
