package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// list gives the files that the path stands for.
func (c config) list() ([]string, error) {
	path := c.path
	if path == "" {
		return nil, errors.New("the input's path is empty; name a file or a folder")
	}
	path, err := absolute(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the input %s does not exist; name a file or folder that every node can see", path)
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

// absolute gives the same path whichever way the working folder was reached. Links that the user has named stay, since
// they may lead elsewhere on another node or on another day, and the files must keep their names.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	folder, err := os.Getwd()
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	return filepath.Join(folder, path), err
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
		if c.watch && errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("the input cannot be read: %w", err)
		}
		if info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 && !c.watch {
		return nil, fmt.Errorf("the input folder %s has no files that match %q; "+
			"hidden files and folders within it are not read", folder, c.pattern)
	}
	return paths, nil
}
