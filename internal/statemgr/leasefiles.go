package statemgr

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// leaseFiles tells which holders are alive. Each keeps an empty file locked, which the kernel undoes when it dies,
// and keeps touching it, which stops when it is frozen. Whoever finds either sign missing removes the file, so
// that all agree from then on. A holder's name is its file's: a random part, and its session time-out.
type leaseFiles struct {
	dir string
}

// alive gives a holder the benefit of any doubt.
func (l leaseFiles) alive(holder string) bool {
	path := filepath.Join(l.dir, holder)
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0) // os.Open takes several system calls more
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	defer unix.Close(fd)

	now := time.Now() // before the file's time is read, in case this process is frozen in between
	var stat unix.Stat_t
	_, suffix, _ := strings.Cut(holder, "-")
	timeout, err := time.ParseDuration(suffix)
	silent := err == nil && unix.Fstat(fd, &stat) == nil && now.Sub(time.Unix(stat.Mtim.Unix())) > timeout
	if !silent && unix.Flock(fd, unix.LOCK_SH|unix.LOCK_NB) != nil {
		return true
	}
	_ = os.Remove(path) // another process may be doing the same
	return false
}

// sweep removes the files of dead holders that no node names. It spares new ones, which may not be locked yet.
func (l leaseFiles) sweep() {
	entries, _ := os.ReadDir(l.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > defaultSession {
			l.alive(entry.Name())
		}
	}
}

type leaseFile struct {
	holder  string
	file    *os.File
	touched time.Time
}

func (l leaseFiles) create(timeout time.Duration) (*leaseFile, error) {
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return nil, err
	}
	holder := fmt.Sprintf("%s-%v", rand.Text(), timeout)
	file, err := createPrivate(filepath.Join(l.dir, holder))
	if err != nil {
		return nil, err
	}
	f := &leaseFile{holder: holder, file: file}
	if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		f.remove()
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return f, nil
}

// touch goes by the file's name, so it fails once another process has ended the lease.
func (f *leaseFile) touch() error {
	f.touched = time.Now()
	return os.Chtimes(f.file.Name(), f.touched, f.touched)
}

func (f *leaseFile) remove() {
	_ = os.Remove(f.file.Name()) // unlocking alone ends the lease too
	f.file.Close()
}
