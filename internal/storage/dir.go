package storage

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// dir reaches its files through an os.Root, so not even a symbolic link leads out of it.
type dir struct {
	path    string
	private bool
}

// NewDir gives the storage in a folder, which the first write creates.
func NewDir(folder string) Storage {
	if absolute, err := filepath.Abs(folder); err == nil {
		folder = absolute
	}
	return dir{path: folder}
}

func (d dir) Put(ctx context.Context, name string, data ...[]byte) error {
	return d.put(ctx, name, data, 0o644)
}

func (d dir) PutProgram(ctx context.Context, name string, data []byte) (Program, error) {
	if err := d.put(ctx, name, pieces{data}, 0o755); err != nil {
		return Program{}, err
	}
	return Program{Path: filepath.Join(d.path, name)}, nil
}

func (d dir) put(ctx context.Context, name string, data pieces, mode fs.FileMode) error {
	if err := admit(ctx, name); err != nil {
		return err
	}
	err := makeDurableFolder(d.path, d.permit(0o755))
	if err == nil {
		err = d.inRoot(func(root *os.Root) error {
			// Deleting a neighbour removes the folders that it leaves empty, perhaps just after they were made.
			// And Tidy cannot tell a writer that lives from one that has died.
			for tries := 1; ; tries++ {
				err := d.publish(root, name, data, d.permit(mode))
				raced := errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist)
				if !raced || tries == 100 {
					return err
				}
			}
		})
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", d.Address(name), err)
	}
	return nil
}

// publish writes a file under a hidden name, renames it, and makes the whole way to it durable.
func (d dir) publish(root *os.Root, name string, data pieces, mode fs.FileMode) error {
	folder := path.Dir(name)
	folderMode, err := d.folderMode(root)
	if err != nil {
		return err
	}
	if err := makeFolders(root, folder, folderMode); err != nil {
		return err
	}
	partial := path.Join(folder, partialPrefix+rand.Text())
	err = writeFile(root, partial, data, mode)
	if err == nil {
		err = setMode(mode)(root.Open(partial))
	}
	if err == nil {
		err = syncFile(root.Open(partial))
	}
	if err == nil {
		err = root.Rename(partial, name)
	}
	if err != nil {
		_ = root.Remove(partial) // it may never have been made
		return err
	}
	for ; ; folder = path.Dir(folder) {
		if err := syncFile(root.Open(folder)); err != nil || folder == "." {
			return err
		}
	}
}

func writeFile(root *os.Root, name string, data pieces, mode fs.FileMode) error {
	if mode&0o100 != 0 {
		// A child forked now would hold the program open for writing, and running it would fail with ETXTBSY.
		syscall.ForkLock.RLock()
		defer syscall.ForkLock.RUnlock()
	}
	f, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(f, min(data.size(), 256<<10))
	for _, piece := range data {
		_, _ = w.Write(piece) // Flush gives the first error
	}
	return errors.Join(w.Flush(), f.Close())
}

func syncFile(f *os.File, openErr error) error {
	if openErr != nil {
		return openErr
	}
	return errors.Join(f.Sync(), f.Close())
}

func (d dir) Get(ctx context.Context, name string) ([]byte, error) {
	return d.read(ctx, name, func(length int64) (int64, int64) { return 0, length })
}

func (d dir) GetRange(ctx context.Context, name string, offset, size int64) ([]byte, error) {
	return d.read(ctx, name, func(int64) (int64, int64) { return offset, size })
}

func (d dir) read(ctx context.Context, name string, part func(length int64) (offset, size int64)) ([]byte, error) {
	if err := admit(ctx, name); err != nil {
		return nil, err
	}
	var data []byte
	err := d.inRoot(func(root *os.Root) error {
		f, err := root.Open(name)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		if info.IsDir() {
			return ErrNotFound
		}
		offset, size := part(info.Size())
		if err := checkRange(offset, size, info.Size()); err != nil {
			return err
		}
		data = make([]byte, size)
		_, err = f.ReadAt(data, offset)
		return err
	})
	if missing(err) {
		err = ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", d.Address(name), err)
	}
	return data, nil
}

func (d dir) List(ctx context.Context, folder string) ([]string, error) {
	return d.list(ctx, folder, false)
}

func (d dir) Tidy(ctx context.Context, folder string) error {
	names, err := d.list(ctx, folder, true)
	for _, name := range names {
		err = errors.Join(err, d.remove(name))
	}
	return err
}

// list gives the files below a folder that are whole, or else those that are not.
func (d dir) list(ctx context.Context, folder string, partial bool) ([]string, error) {
	folder, err := admitFolder(ctx, folder)
	if err != nil {
		return nil, err
	}
	var names []string
	err = d.inRoot(func(root *os.Root) error {
		return fs.WalkDir(root.FS(), folder, func(name string, entry fs.DirEntry, err error) error {
			if missing(err) {
				return nil
			}
			if err != nil {
				return err
			}
			if !entry.IsDir() && name != folder && strings.HasPrefix(entry.Name(), partialPrefix) == partial {
				names = append(names, name)
			}
			return ctx.Err()
		})
	})
	if err != nil && !missing(err) {
		return nil, fmt.Errorf("list %s: %w", d.Address(folder), err)
	}
	slices.Sort(names)
	return names, nil
}

func (d dir) Delete(ctx context.Context, name string) error {
	if err := admit(ctx, name); err != nil {
		return err
	}
	return d.remove(name)
}

func (d dir) remove(name string) error {
	err := d.inRoot(func(root *os.Root) error {
		if err := root.RemoveAll(name); err != nil {
			return err
		}
		// Callers cannot see empty folders, so they would pile up. The slash keeps a file from being removed.
		folder := path.Dir(name)
		for folder != "." && root.Remove(folder+"/") == nil {
			folder = path.Dir(folder)
		}
		return nil
	})
	if err != nil && !missing(err) {
		return fmt.Errorf("delete %s: %w", d.Address(name), err)
	}
	return nil
}

func (d dir) Address(name string) string {
	return (&url.URL{Scheme: "file", Path: filepath.Join(d.path, name)}).String()
}

func (d dir) inRoot(f func(*os.Root) error) error {
	root, err := os.OpenRoot(d.path)
	if errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%s is not a folder", d.path) // broken storage, which must not pass for empty
	}
	if err != nil {
		return err
	}
	defer root.Close()
	return f(root)
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
