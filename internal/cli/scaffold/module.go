package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	"github.com/egret-stream/egret"
)

const egretModule = "github.com/egret-stream/egret"

// Egret is where a project gets Egret from: a clone's folder, a published version, or else a copy of its own.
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
	return origin(main, filepath.Join(file, "../../../..")), nil
}

// origin tells where a program came from by its main module, and by the folder that it was built in.
func origin(main debug.Module, builtIn string) Egret {
	downloaded := main.Sum != ""
	if _, err := readClone(builtIn); err == nil && filepath.IsAbs(builtIn) && !downloaded {
		return Egret{Dir: builtIn}
	}
	if v := main.Version; downloaded || semver.IsValid(v) && semver.Build(v) == "" && !module.IsPseudoVersion(v) {
		return Egret{Version: v}
	}
	return Egret{}
}

func readClone(dir string) (*modfile.File, error) {
	mod, err := readModule(os.DirFS(dir))
	if err != nil || mod.Module == nil || mod.Module.Mod.Path != egretModule {
		return nil, fmt.Errorf("%s is not a clone of Egret; name one, or leave out --egret-dir", dir)
	}
	return mod, nil
}

func readModule(source fs.FS) (*modfile.File, error) {
	text, err := fs.ReadFile(source, "go.mod")
	if err != nil {
		return nil, err
	}
	return modfile.Parse("go.mod", text, nil)
}

// moduleFiles gives a project's go.mod and go.sum, and its copy of Egret if it is to have one.
func (e Egret) moduleFiles(name string) (map[string][]byte, error) {
	mod, files := new(modfile.File), map[string][]byte{"go.sum": nil}
	err := mod.AddModuleStmt("example.com/" + name)
	switch {
	case err != nil:
	case e.Version != "":
		mod.AddNewRequire(egretModule, e.Version, false)
	case e.Dir != "":
		files["go.sum"], err = requireFolder(mod, e.Dir, os.DirFS(e.Dir))
	default:
		collect(files, sdkFolder, egret.Files())
		maps.DeleteFunc(files, func(name string, _ []byte) bool {
			return strings.HasSuffix(name, "_test.go") || strings.Contains(name, "/testdata/") || strings.HasPrefix(name, sdkFolder+"/internal/cli/")
		})
		files["go.sum"], err = requireFolder(mod, "./"+sdkFolder, egret.Files())
	}
	if err == nil {
		files["go.mod"], err = mod.Format()
	}
	return files, err
}

// requireFolder has a project take Egret from a folder, and require all that it does. With the sums that are
// returned, the project is complete without asking the network.
func requireFolder(mod *modfile.File, dir string, source fs.FS) (sums []byte, err error) {
	theirs, err := readModule(source)
	if err != nil {
		return nil, err
	}
	required := []*modfile.Require{{Mod: module.Version{Path: egretModule, Version: "v0.0.0"}}}
	for _, r := range theirs.Require {
		required = append(required, &modfile.Require{Mod: r.Mod, Indirect: true})
	}
	sums, err = fs.ReadFile(source, "go.sum")
	err = errors.Join(err, mod.AddGoStmt(theirs.Go.Version))
	mod.SetRequireSeparateIndirect(required)
	return sums, errors.Join(err, mod.AddReplace(egretModule, "", dir, ""))
}

// fetch completes the module files of a project that requires a published version, and reports whether it could.
func fetch(ctx context.Context, dir string) bool {
	tidy := exec.CommandContext(ctx, "go", "mod", "tidy")
	tidy.Dir = dir
	return tidy.Run() == nil
}
