// Package scaffold writes a new topology's project. Its templates are packages of this module, so they are built and
// tested with it.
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
)

//go:embed templates
var templates embed.FS

// placeholder is the topology's name in the templates.
const placeholder = "mytopology"

// Templates lists the templates, the default first.
func Templates() []string { return []string{"files", "kafka"} }

// Write makes a project in a folder, which must not yet have any of its files, and gives the topology's name.
func Write(ctx context.Context, dir, template string, egret Egret) (name string, err error) {
	if !slices.Contains(Templates(), template) {
		return "", fmt.Errorf("there is no template %q%s", template, yamlfile.Suggest(template, Templates()))
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	name = nameFor(filepath.Base(absolute))
	files, err := egret.moduleFiles(name)
	if err != nil {
		return "", err
	}
	entries, _ := templates.ReadDir(path.Join("templates", template)) // they are embedded
	for _, entry := range entries {
		text, _ := templates.ReadFile(path.Join("templates", template, entry.Name()))
		files[entry.Name()] = bytes.ReplaceAll(text, []byte(placeholder), []byte(name))
	}
	undo, err := create(dir, files)
	if err == nil {
		err = egret.resolve(ctx, dir)
	}
	if err != nil {
		undo()
	}
	return name, err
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
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		made = append(made, dir)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return undo, err
	}
	for name, text := range files {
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
