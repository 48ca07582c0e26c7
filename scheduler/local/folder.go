package local

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/egret-stream/egret/internal/scheduler/check"
	"github.com/egret-stream/egret/scheduler"
)

// What a job's folder holds.
const (
	specFile   = "job.json"       // what should run; replaced under specLock
	specLock   = "job.lock"       // held during an Update
	statesFile = "states.json"    // what does run; replaced under runLock
	runLock    = "run.lock"       // held by the supervisor and its guards, and so for as long as anything runs
	inboxFile  = "inbox"          // a named pipe, which has a reader for as long as there is a supervisor
	outputFile = "supervisor.log" // empty unless the supervisor is in trouble
	logsDir    = "logs"           // a folder for each container that the job has ever had
	workDir    = "work"           // a folder for each container that it has now
)

// Marks in the name of a folder that is not yet a job, or no longer. No job's name has a plus sign.
const (
	draftMark  = "+draft+"
	killedMark = "+killed+"
)

const (
	patience     = 15 * time.Second // how long to wait for what takes another process milliseconds
	pollInterval = 5 * time.Millisecond
)

// A folder is an open job. It stays the same job even if that is killed and its name is taken again.
type folder struct {
	job  string
	root *os.Root
}

// path is where the job lives. The hash keeps apart names that are cut short or that differ only in case.
func (s *Scheduler) path(job string) string {
	sum := sha256.Sum256([]byte(job))
	return filepath.Join(s.dir, fmt.Sprintf("%.100s-%x", job, sum[:6]))
}

func (s *Scheduler) asidePath(job, mark string) string {
	return s.path(job) + mark + rand.Text()
}

// create makes a job's folder appear whole or not at all.
func (s *Scheduler) create(job string, spec spec) error {
	draft := s.asidePath(job, draftMark)
	defer func() { _ = os.RemoveAll(draft) }()
	if err := fill(job, draft, spec); err != nil {
		return fmt.Errorf("create job %s: %w", job, err)
	}
	err := os.Rename(draft, s.path(job))
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("job %s: %w", job, scheduler.ErrExists)
	}
	return err
}

func fill(job, path string, spec spec) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	if err := syscall.Mkfifo(filepath.Join(path, inboxFile), 0o600); err != nil {
		return fmt.Errorf("make a named pipe in %s: %w", path, err)
	}
	f, err := openFolder(job, path)
	if err != nil {
		return err
	}
	defer f.close()
	return f.writeSpec(spec)
}

func (s *Scheduler) open(job string) (*folder, error) {
	if !check.JobName(job) {
		return nil, fmt.Errorf("job %q: %w", job, scheduler.ErrNotFound)
	}
	return openFolder(job, s.path(job))
}

func openFolder(job, path string) (*folder, error) {
	root, err := os.OpenRoot(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = scheduler.ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("job %s: %w", job, err)
	}
	return &folder{job: job, root: root}, nil
}

func (f *folder) close() { _ = f.root.Close() }

// gone reports whether the folder has been moved or deleted since it was opened.
func (f *folder) gone() bool {
	there, err := os.Stat(f.root.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	here, err := f.root.Stat(".")
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(here, there)
}

// sweep waits for the killed jobs of this name to stop, and removes their folders.
func (s *Scheduler) sweep(ctx context.Context, job string) error {
	entries, err := os.ReadDir(s.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("job %s: %w", job, err)
	}
	for _, entry := range entries {
		if path := filepath.Join(s.dir, entry.Name()); strings.HasPrefix(path, s.path(job)+killedMark) {
			// Not found means that another process has swept it.
			if err := s.remove(ctx, job, path); err != nil && !errors.Is(err, scheduler.ErrNotFound) {
				return err
			}
		}
	}
	return nil
}

func (s *Scheduler) remove(ctx context.Context, job, path string) error {
	f, err := openFolder(job, path)
	if err != nil {
		return err
	}
	defer f.close()
	f.tell("")
	lock, err := f.lock(ctx, runLock, "stop", patience+s.grace)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	// A call that opened the job before it was killed may be writing one last file.
	if os.RemoveAll(path) == nil {
		return nil
	}
	return os.RemoveAll(path)
}

// tryLock returns nil if another holds the lock. Closing the file, and every inherited copy of it, unlocks it.
func (f *folder) tryLock(name string) (*os.File, error) {
	file, err := f.root.OpenFile(name, os.O_RDWR|os.O_CREATE, 0o600)
	if errors.Is(err, fs.ErrNotExist) {
		err = scheduler.ErrNotFound
	}
	if err != nil {
		return nil, fmt.Errorf("job %s: %w", f.job, err)
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, nil
		}
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return file, nil
}

func (f *folder) lock(ctx context.Context, name, purpose string, limit time.Duration) (file *os.File, err error) {
	err = f.await(ctx, purpose, limit, func() (bool, error) {
		file, err = f.tryLock(name)
		return file != nil, err
	})
	return file, err
}

// await polls until done is true or fails.
func (f *folder) await(ctx context.Context, purpose string, limit time.Duration, done func() (bool, error)) error {
	timeout := time.After(limit)
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("job %s: waiting to %s: %w", f.job, purpose, ctx.Err())
		case <-timeout:
			return fmt.Errorf("job %s: %w: waited %v to %s; look for a frozen process that uses %s",
				f.job, scheduler.ErrUnreachable, limit, purpose, f.root.Name())
		case <-time.After(pollInterval):
		}
	}
}
