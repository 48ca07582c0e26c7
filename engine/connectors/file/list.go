package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// list gives the files that the path stands for, under names that do not depend on the way that it leads to them.
func (c config) list() ([]string, error) {
	path := c.path
	if path == "" {
		return nil, errors.New("the input's path is empty; name a file or a folder")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the input %s does not exist; name a file or folder that every node can see", path)
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("the input cannot be read: %w", err)
	case info.Mode().IsRegular():
		return []string{path}, nil
	case info.IsDir():
		return c.listFolder(path)
	}
	return nil, fmt.Errorf("the input %s is a pipe or a device, which a restore could not read again; "+
		"save it to a file", path)
}

func (c config) listFolder(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("the input cannot be read: %w", err)
	}
	var paths []string
	for _, entry := range entries {
		if matches, _ := filepath.Match(c.pattern, entry.Name()); !matches || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path) // follows a link, unlike the entry
		if c.follow && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("the input cannot be read: %w", err)
		}
		if info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 && !c.follow {
		return nil, fmt.Errorf("the input folder %s has no files that match %q; "+
			"hidden files and folders within it are not read", folder, c.pattern)
	}
	return paths, nil
}
