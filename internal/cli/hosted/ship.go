package hosted

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/egret-stream/egret/internal/yamlfile"
)

// maxShipped bounds a topology's files, which every container unpacks when it starts.
const maxShipped = 512 << 20

var errTooLarge = errors.New("the shipped files pass the limit of 512 MiB here; keep large data where the nodes can read it")

// A shipment gathers the files that go with a topology.
type shipment struct {
	dir     string // of the topology's file; absolute
	entries map[string]entry
	size    int64
}

// gather adds the files that a topology lists, those that its components name, and what they import.
// Mistakes wait in its file.
func (s *shipment) gather(t *topology, fromScript bool) {
	for i, name := range t.Files {
		if err := s.add(name); err != nil {
			t.file.Errorf(yamlfile.Path{"files", i}, "%v", err)
		}
	}
	for _, c := range t.components() {
		var err error
		switch {
		case c.kind == pythonClass && !fromScript:
			err = s.addModule(c.ClassName)
		case c.kind == program && len(c.Command) > 0:
			err = s.addProgram(c.Command[0])
		case c.kind == shell && len(c.Shell) > 0:
			err = s.addProgram(c.Shell[0])
			for _, word := range c.Shell[1:] {
				if s.hasFile(word) {
					err = errors.Join(err, s.add(word))
				}
			}
		}
		if err != nil {
			t.file.Errorf(c.at(string(c.kind)), "%v", err)
		}
	}
	if err := s.addImported(); err != nil {
		t.file.Errorf(yamlfile.Path{"files"}, "%v", err)
	}
}

// addModule adds the module or package that a class is in, if it is here. Otherwise it may be installed on the nodes.
func (s *shipment) addModule(className string) error {
	top, _, _ := strings.Cut(className, ".")
	if !dottedName.MatchString(className) {
		return nil
	}
	for _, name := range []string{top + ".py", top} {
		if _, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
			return s.add(name)
		}
	}
	if javaPackage.MatchString(className) {
		return fmt.Errorf("%s looks like a Java class, and Java does not run yet; port it to Python, C++ or Go", className)
	}
	return nil
}

// isShipped reports whether a command's first word names one of the topology's files, and not one of the node's.
func isShipped(word string) bool { return strings.Contains(word, "/") && !filepath.IsAbs(word) }

func (s *shipment) addProgram(word string) error {
	if !isShipped(word) {
		if strings.Contains(word, " ") && !filepath.IsAbs(word) {
			return fmt.Errorf("%q is taken as the name of one program; put commas between its words", word)
		}
		return nil
	}
	if info, err := os.Stat(filepath.Join(s.dir, word)); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the program %s does not exist in %s; build it first", word, s.dir)
	} else if err == nil && (info.IsDir() || info.Mode()&0o100 == 0) {
		return fmt.Errorf("%s may not be executed; if it is a program, allow that with chmod +x", word)
	}
	return s.add(word)
}

// add adds a file, or a folder without what is hidden in it. It follows links.
func (s *shipment) add(name string) error {
	relative := name
	if filepath.IsAbs(name) {
		// A script may know its folder by the name that a link leads to.
		resolved, _ := filepath.EvalSymlinks(s.dir)
		for _, dir := range []string{s.dir, resolved} {
			if r, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(r) {
				relative = r
			}
		}
	}
	if !filepath.IsLocal(relative) {
		return fmt.Errorf("%q is not within %s, so it cannot be shipped; move it there, or put a link to it there", name, s.dir)
	}
	err := s.walk(filepath.Clean(relative), nil)
	if missing, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist, so it cannot be shipped%s", missing.Path, similar(missing.Path))
	}
	return err
}

func similar(missing string) string {
	listing, _ := os.ReadDir(filepath.Dir(missing)) // the folder may be what is missing
	var names []string
	for _, item := range listing {
		names = append(names, item.Name())
	}
	return yamlfile.Suggest(filepath.Base(missing), names)
}

func (s *shipment) walk(name string, above []fs.FileInfo) error {
	source, key := filepath.Join(s.dir, name), path.Join(filesFolder, filepath.ToSlash(name))
	info, err := os.Stat(source)
	_, added := s.entries[key]
	switch {
	case err != nil || added:
		return err
	case info.Mode().IsRegular():
		if s.size += info.Size(); s.size > maxShipped {
			return fmt.Errorf("%s: %w", name, errTooLarge)
		}
		data, err := os.ReadFile(source)
		s.entries[key] = entry{data, info.Mode()&0o100 != 0}
		return err
	case !info.IsDir():
		return fmt.Errorf("%s is neither a file nor a folder, so it cannot be shipped", name)
	case slices.ContainsFunc(above, func(a fs.FileInfo) bool { return os.SameFile(a, info) }):
		return fmt.Errorf("%s is a link to a folder that it is in; remove it", name)
	}
	listing, err := os.ReadDir(source)
	for _, item := range listing {
		if err == nil && !strings.HasPrefix(item.Name(), ".") && item.Name() != "__pycache__" {
			err = s.walk(filepath.Join(name, item.Name()), append(above, info))
		}
	}
	return err
}
