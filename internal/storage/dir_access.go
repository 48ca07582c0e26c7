package storage

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Private makes what a storage in a folder writes from now on its user's alone. Any other storage stays as it is.
func Private(s Storage) Storage {
	if d, ok := s.(dir); ok {
		d.private = true
		return d
	}
	return s
}

// permit cuts a mode down to what the storage allows. The umask has no say, since tasks run as other users than the
// submitter: who may come in is for the mode of the storage's own folder to decide.
func (d dir) permit(mode fs.FileMode) fs.FileMode {
	if d.private {
		return mode & 0o700
	}
	return mode
}

// folderMode lets a group that may write to the storage's own folder write to those below it.
func (d dir) folderMode(root *os.Root) (fs.FileMode, error) {
	info, err := root.Stat(".")
	if err != nil {
		return 0, err
	}
	shared := info.Mode() & (fs.ModeSetgid | 0o020)
	if info.Mode()&fs.ModeSticky != 0 { // its users are not to replace each other's files
		shared &^= 0o020
	}
	return d.permit(0o755 | shared), nil
}

// makeFolders is MkdirAll with an exact mode.
func makeFolders(root *os.Root, folder string, mode fs.FileMode) error {
	if _, err := root.Stat(folder); !errors.Is(err, fs.ErrNotExist) || folder == "." {
		return err
	}
	if err := makeFolders(root, path.Dir(folder), mode); err != nil {
		return err
	}
	if err := root.Mkdir(folder, mode.Perm()); err != nil {
		return err
	}
	return setMode(mode)(root.Open(folder))
}

// setMode changes only a mode that differs, since some shared file systems refuse every change.
func setMode(mode fs.FileMode) func(*os.File, error) error {
	return func(f *os.File, openErr error) error {
		if openErr != nil {
			return openErr
		}
		if info, err := f.Stat(); err == nil && info.Mode().Perm() != mode.Perm() {
			_ = f.Chmod(mode) // where that is refused, the file system decides who may read
		}
		return f.Close()
	}
}

func makeDurableFolder(folder string, mode fs.FileMode) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(folder)
	if parent != folder {
		if err := makeDurableFolder(parent, mode); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(folder, mode); err != nil {
		return err
	}
	return errors.Join(setMode(mode)(os.Open(folder)), syncFile(os.Open(parent)))
}
