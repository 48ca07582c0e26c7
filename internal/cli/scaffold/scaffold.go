// Package scaffold writes a new topology's project. Its templates in Go are packages of this module, so they are
// built and tested with it.
package scaffold

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/yamlfile"
	"github.com/egret-stream/egret/sdk/cpp"
	"github.com/egret-stream/egret/sdk/python"
)

//go:embed templates
var templates embed.FS

// placeholder is the topology's name in the templates.
const placeholder = "mytopology"

// sdkFolder is where a project in another language than Go has its copy of the SDK.
const sdkFolder = "sdk"

// A Template is a kind of project.
type Template struct {
	Name string
	Main string // the file whose top says how to test and run it
	sdk  fs.FS  // nil for Go, whose projects require Egret as a module
}

// Templates lists the templates, the default first.
func Templates() []Template {
	return []Template{
		{"files", "main.go", nil}, {"kafka", "main.go", nil}, {"python", "topology.py", python.Files()}, {"cpp", "topology.yaml", cpp.Files()},
	}
}

// Names lists the names of the templates, the default first.
func Names() (names []string) {
	for _, t := range Templates() {
		names = append(names, t.Name)
	}
	return names
}

// Find gives the template of a name.
func Find(name string) (Template, error) {
	i := slices.Index(Names(), name)
	if i < 0 {
		return Template{}, fmt.Errorf("there is no template %q%s", name, yamlfile.Suggest(name, Names()))
	}
	return Templates()[i], nil
}

// InGo reports whether a project needs an [Egret] to build against.
func (t Template) InGo() bool { return t.sdk == nil }

// Write makes a project in a folder, which must not yet have any of its files, and gives the topology's name.
// It also tells where the project gets Egret from, which is a copy if the given version cannot be fetched.
func (t Template) Write(ctx context.Context, dir string, egret Egret) (name string, from Egret, err error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", egret, err
	}
	name = nameFor(filepath.Base(absolute))
	files := map[string][]byte{}
	if !t.InGo() {
		collect(files, sdkFolder, t.sdk)
	} else if files, err = egret.moduleFiles(name); err != nil {
		return "", egret, err
	}
	own := map[string][]byte{}
	template, _ := fs.Sub(templates, path.Join("templates", t.Name)) // the name is valid
	collect(own, ".", template)
	for file, text := range own {
		files[file] = bytes.ReplaceAll(text, []byte(placeholder), []byte(name))
	}
	undo, err := create(dir, files)
	if err != nil {
		undo()
	} else if egret.Version != "" && !fetch(ctx, dir) {
		if undo(); ctx.Err() != nil {
			return "", egret, ctx.Err()
		}
		return t.Write(ctx, dir, Egret{})
	}
	return name, egret, err
}

// collect adds embedded files, which can always be read, under a folder.
func collect(files map[string][]byte, folder string, from fs.FS) {
	_ = fs.WalkDir(from, ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			files[path.Join(folder, name)], _ = fs.ReadFile(from, name)
		}
		return nil
	})
}

// nameFor makes a topology's and a module's name out of a folder's.
func nameFor(folder string) string {
	name := regexp.MustCompile(`[^a-z0-9_]+`).ReplaceAllString(strings.ToLower(folder), "-")
	if name = strings.Trim(name[:min(len(name), plan.MaxNameLength)], "-_"); name == "" {
		return "topology"
	}
	return name
}

// create writes files that do not exist yet. undo removes what it has made, also after an error.
func create(dir string, files map[string][]byte) (undo func(), err error) {
	var made []string
	undo = func() {
		for _, path := range slices.Backward(made) {
			_ = os.Remove(path) // the first error is the one to tell
		}
	}
	var makeFolder func(string) error
	makeFolder = func(folder string) error {
		if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := makeFolder(filepath.Dir(folder)); err != nil {
			return err
		}
		made = append(made, folder)
		return os.Mkdir(folder, 0o755)
	}
	for name, text := range files {
		if err := makeFolder(filepath.Dir(filepath.Join(dir, name))); err != nil {
			return undo, err
		}
		f, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			return undo, fmt.Errorf("%s exists, and nothing has been changed; choose another folder", filepath.Join(dir, name))
		} else if err != nil {
			return undo, err
		}
		made = append(made, f.Name())
		_, err = f.Write(text)
		if err := errors.Join(err, f.Close()); err != nil {
			return undo, err
		}
	}
	return undo, nil
}
