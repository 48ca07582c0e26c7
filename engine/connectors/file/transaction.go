package file

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/egret-stream/egret/engine"
)

// A transaction holds its lines as the first Size bytes of its file, followed by those in buffer. A flush that fails
// changes neither, so the next one writes over whatever part did reach the file.
type transaction[T any] struct {
	prepared
	format func(line []byte, tuple T) ([]byte, error)
	file   *os.File
	buffer []byte
}

func begin[T any](format func([]byte, T) ([]byte, error), p prepared) (engine.Transaction[T], error) {
	f, err := os.OpenFile(p.lines(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	t := &transaction[T]{prepared: p, format: format, file: f}
	if err := os.WriteFile(p.witness(), nil, 0o666); err != nil {
		return nil, errors.Join(err, t.Discard())
	}
	return t, nil
}

func (t *transaction[T]) Write(_ *engine.Context, tuple T) error {
	if len(t.buffer) >= blockSize {
		if err := t.flush(); err != nil {
			return err
		}
	}
	line, err := t.format(t.buffer[len(t.buffer):], tuple)
	if err != nil {
		return err
	}
	t.buffer = append(append(t.buffer, line...), '\n')
	return nil
}

func (t *transaction[T]) flush() error {
	if _, err := t.file.WriteAt(t.buffer, t.Size); err != nil {
		return err
	}
	t.Size += int64(len(t.buffer))
	t.buffer = t.buffer[:0]
	return nil
}

func (t *transaction[T]) Prepare(*engine.Context) ([]byte, error) {
	if err := t.flush(); err != nil {
		return nil, err
	}
	// The file is closed whatever happens, as a second sync can succeed although the first has dropped data.
	if err := errors.Join(t.file.Sync(), t.file.Close()); err != nil {
		return nil, err
	}
	if _, err := os.Stat(t.lines()); err != nil {
		return nil, fmt.Errorf("an output file was removed while it was being written: %w", err)
	}
	if err := syncFolder(t.Dir); err != nil {
		return nil, err
	}
	return json.Marshal(t.prepared)
}

func (t *transaction[T]) Discard() error {
	_ = t.file.Close() // a failed Prepare may have closed it, and what it holds no longer matters
	return errors.Join(remove(t.witness()), remove(t.lines()))
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func syncFolder(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// makeFolder is [os.MkdirAll] for an absolute path, with each new folder made durable.
func makeFolder(path string) error {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return errors.New("a file has that name")
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}
