// Package file connects a topology to files: [Lines] reads them, and [Sink] and [JSONSink] write them.
//
// Every container and the master must see the same files under the same path. A relative path starts from the
// folder in which the topology was submitted.
package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/egret-stream/egret/engine"
)

// A Position is a place between two lines of a file.
type Position struct {
	Offset int64 // in bytes
	Line   int64 // how many lines lie before it
}

// Lines reads a file, or the files in a folder, once, and gives each line without its ending. Hidden files and
// folders within the folder are left out. Each file is a split, named by its absolute path.
//
// Lines end in LF, CRLF or CR, and the last may end in nothing. A UTF-8 byte-order mark is dropped, and all other
// bytes are passed on as they are. UTF-16, UTF-32 and compressed files are refused.
//
// The source is an [engine.Backlogger], for which all that is unread has waited since [engine.Activated].
func Lines(path string) engine.Source[string, Position] {
	return &source{path: path}
}

type source struct {
	path        string
	lineLengths sync.Map // split → float64
}

func (s *source) Splits(ctx context.Context) ([]string, bool, error) {
	paths, err := list(s.path)
	if err != nil {
		return nil, false, err
	}
	for _, path := range paths {
		if !utf8.ValidString(path) {
			return nil, false, fmt.Errorf("the name %q is not UTF-8, so it cannot be stored; rename it", path)
		}
		// A file that cannot be read is better refused now than after hours of reading the others.
		if _, err := s.lineLength(path); err != nil {
			return nil, false, err
		}
		if err := ctx.Err(); err != nil {
			return nil, false, err
		}
	}
	return paths, true, nil
}

// list gives the files that a path stands for, under names that do not depend on the way that it leads to them.
func list(path string) ([]string, error) {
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
		return listFolder(path)
	}
	return nil, fmt.Errorf("the input %s is a pipe or a device, which a restore could not read again; "+
		"save it to a file", path)
}

func listFolder(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("the input cannot be read: %w", err)
	}
	var paths []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(folder, entry.Name())
		info, err := os.Stat(path) // follows a link, unlike the entry
		if err != nil {
			return nil, fmt.Errorf("the input cannot be read: %w", err)
		}
		if info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("the input folder %s has no files; hidden files and folders within it are not read", folder)
	}
	return paths, nil
}

func (s *source) Open(_ *engine.Context, split string, position *Position) (engine.Reader[string, Position], error) {
	f, err := os.Open(split)
	if err != nil {
		return nil, err
	}
	r := &reader{file: f}
	if err := r.seek(position); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return r, nil
}

func (s *source) Backlog(ctx context.Context, split string, position *Position) (engine.Backlog, error) {
	info, err := os.Stat(split)
	if err != nil {
		return engine.Backlog{}, err
	}
	left := info.Size()
	if position != nil {
		left -= position.Offset
	}
	if left <= 0 {
		return engine.Backlog{}, nil
	}
	length, err := s.lineLength(split)
	if err != nil {
		return engine.Backlog{}, err
	}
	backlog := engine.Backlog{Tuples: max(1, int64(math.Round(float64(left)/length)))}
	if activated := engine.Activated(ctx); !activated.IsZero() {
		backlog.Age = time.Since(activated)
	}
	return backlog, nil
}

// lineLength estimates a file's bytes per line from its head. It never revises the estimate, since a backlog that
// changes without being read would look like input arriving.
func (s *source) lineLength(path string) (float64, error) {
	if known, ok := s.lineLengths.Load(path); ok {
		return known.(float64), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	head, err := readHead(f)
	if err != nil {
		return 0, err
	}
	lines := max(1, strings.Count(head, "\n"), strings.Count(head, "\r"))
	length := float64(max(1, len(head))) / float64(lines)
	s.lineLengths.Store(path, length)
	return length, nil
}
