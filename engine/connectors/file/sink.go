package file

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/egret-stream/egret/engine"
)

// Sink writes a line for each tuple to files in a folder, which it creates. format appends a tuple to the empty
// line that it is given, without a line ending, and returns the result.
//
// Each transaction is one file. It is hidden until it is committed, and then appears, complete and durable, as
// dir/ID.extension. From then on a consumer may move or delete it. Several sinks can share a folder.
func Sink[T any](dir, extension string, format func(line []byte, tuple T) []byte) engine.Sink[T] {
	return &sink[T]{dir, strings.TrimPrefix(extension, "."), func(line []byte, tuple T) ([]byte, error) {
		return format(line, tuple), nil
	}}
}

// JSONSink is a [Sink] of JSON Lines, in files that end in ".jsonl". Tuples are encoded by [encoding/json], and
// one that cannot be is rejected.
func JSONSink[T any](dir string) engine.Sink[T] {
	return &sink[T]{dir, "jsonl", func(line []byte, tuple T) ([]byte, error) {
		buffer := bytes.NewBuffer(line)
		encoder := json.NewEncoder(buffer)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(tuple); err != nil {
			return line, engine.Reject(err)
		}
		return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), nil
	}}
}

type sink[T any] struct {
	dir, extension string
	format         func(line []byte, tuple T) ([]byte, error)
}

// An unpublished transaction is two hidden files, named .SCOPE~ATTEMPT~SERIAL and a suffix. No id has a "~" in it,
// so one scope cannot be taken for another.
const (
	linesSuffix = ".pending"

	// The witness is empty, and is removed just before the lines are published. So lines that are missing beside
	// their witness are lost, and lines that are missing without it were published, wherever they are now.
	witnessSuffix = ".witness"
)

// A prepared transaction names its own folder, since a savepoint may bring it to a sink that writes elsewhere.
type prepared struct {
	Version int    `json:"version"`
	Dir     string `json:"dir"`
	Hidden  string `json:"hidden"` // without a suffix
	Name    string `json:"name"`
	Size    int64  `json:"size"`
}

const preparedVersion = 1

func (p prepared) lines() string   { return filepath.Join(p.Dir, p.Hidden+linesSuffix) }
func (p prepared) witness() string { return filepath.Join(p.Dir, p.Hidden+witnessSuffix) }

func (s *sink[T]) Begin(_ *engine.Context, id engine.TransactionID) (engine.Transaction[T], error) {
	if s.dir == "" {
		return nil, errors.New("the output's path is empty; name a folder")
	}
	if s.extension == "" || strings.Contains(s.extension, "/") {
		return nil, fmt.Errorf("%q cannot be the extension of the files in %s; use one such as \"tsv\"", s.extension, s.dir)
	}
	dir, err := filepath.Abs(s.dir)
	if err == nil {
		err = makeFolder(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("the output folder %s cannot be made: %w", s.dir, err)
	}
	return begin(s.format, prepared{
		Version: preparedVersion,
		Dir:     dir,
		Hidden:  fmt.Sprintf(".%s~%d~%s", id.Scope, id.Attempt, id.Serial),
		Name:    id.String() + "." + s.extension,
	})
}

func (s *sink[T]) Commit(_ context.Context, data []byte) error {
	var p prepared
	if err := json.Unmarshal(data, &p); err != nil || p.Version != preparedVersion {
		return fmt.Errorf("a transaction was prepared by another kind of sink, or by a newer Egret: %w", engine.ErrTransactionLost)
	}
	info, err := os.Stat(p.lines())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return p.confirmPublished()
	case err != nil:
		return err
	case info.Size() != p.Size:
		return fmt.Errorf("%s has %d bytes, and had %d when it was prepared: %w",
			p.lines(), info.Size(), p.Size, engine.ErrTransactionLost)
	}
	if err := remove(p.witness()); err != nil {
		return err
	}
	if err := syncFolder(p.Dir); err != nil {
		return err
	}
	// Of those who race here one renames, and the others find nothing to rename.
	if err := os.Rename(p.lines(), filepath.Join(p.Dir, p.Name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return syncFolder(p.Dir)
}

// confirmPublished accounts for a transaction whose hidden lines are gone.
func (p prepared) confirmPublished() error {
	_, err := os.Stat(p.witness())
	if err == nil {
		return fmt.Errorf("%s was removed before it could be published; leave the folder's hidden files alone: %w",
			p.lines(), engine.ErrTransactionLost)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = syncFolder(p.Dir) // whoever renamed it may have died before doing so
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the output folder %s is gone, and %s with it; every node must see that folder, "+
			"and if it was removed after its files were used, create it again: %w", p.Dir, p.Name, engine.ErrTransactionLost)
	}
	return err
}

func (s *sink[T]) Abort(_ context.Context, scope string, before int) error {
	entries, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil // nothing was ever written, and Begin will say why if nothing can be
	}
	if err != nil {
		return fmt.Errorf("the output folder cannot be used: %w", err)
	}
	var errs []error
	for _, entry := range entries {
		rest, ours := strings.CutPrefix(entry.Name(), "."+scope+"~")
		number, _, _ := strings.Cut(rest, "~")
		if attempt, err := strconv.Atoi(number); ours && err == nil && attempt < before {
			errs = append(errs, remove(filepath.Join(s.dir, entry.Name())))
		}
	}
	return errors.Join(errs...)
}
