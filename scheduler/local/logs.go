package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/egret-stream/egret/internal/scheduler/check"
	"github.com/egret-stream/egret/scheduler"
)

// A container's log is a folder of segments named 1, 2 and so on. A segment is complete once the next exists.
const (
	segmentSize    = 2 << 20
	segmentsKept   = 4
	followInterval = 50 * time.Millisecond
)

// segments lists the numbers of a container's segments in order.
func segments(root *os.Root, container string) ([]int, error) {
	entries, err := fs.ReadDir(root.FS(), filepath.Join(logsDir, container))
	var numbers []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

func segmentPath(container string, number int) string {
	return filepath.Join(logsDir, container, strconv.Itoa(number))
}

// A logWriter appends to a container's log and drops its oldest segments.
type logWriter struct {
	root      *os.Root
	container string
	number    int
	file      *os.File // nil until segment number is open
	size      int64
}

func newLogWriter(root *os.Root, container string) *logWriter {
	numbers, _ := segments(root, container)
	return &logWriter{root: root, container: container, number: slices.Max(append(numbers, 1))}
}

// Write never fails: a full disk loses output, but must not block or break the container.
func (w *logWriter) Write(p []byte) (int, error) {
	if w.file == nil {
		w.open()
	}
	if w.size >= segmentSize {
		_ = w.Close()
		w.number++
		_ = w.root.Remove(segmentPath(w.container, w.number-segmentsKept))
		w.open()
	}
	if w.file != nil {
		n, _ := w.file.Write(p)
		w.size += int64(n)
	}
	return len(p), nil
}

func (w *logWriter) open() {
	w.size = 0
	w.file, _ = w.root.OpenFile(segmentPath(w.container, w.number), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if w.file != nil {
		w.size, _ = w.file.Seek(0, io.SeekEnd)
	}
}

func (w *logWriter) Close() error {
	if w.file == nil {
		return nil
	}
	return w.file.Close()
}

// Logs implements [scheduler.Scheduler]. The last 6 to 8 MiB of each container are kept until the job is killed.
// A following reader ends with io.EOF when ctx ends or the job is killed.
func (s *Scheduler) Logs(ctx context.Context, job, container string, follow bool) (io.ReadCloser, error) {
	if !check.ContainerName(container) {
		return nil, fmt.Errorf("job %s, container %q: %w", job, container, scheduler.ErrNotFound)
	}
	f, err := s.open(job)
	if err != nil {
		return nil, err
	}
	if _, err := segments(f.root, container); err != nil {
		defer f.close()
		if _, unknown := f.readContainer(container); unknown != nil {
			return nil, unknown
		}
		return nil, fmt.Errorf("job %s, container %s: %w: %w", job, container, scheduler.ErrLogsGone, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	return &logReader{folder: f, container: container, follow: follow, done: ctx.Done(), cancel: cancel}, nil
}

// A logReader reads a container's segments in turn.
type logReader struct {
	folder    *folder
	container string
	follow    bool
	done      <-chan struct{}
	cancel    context.CancelFunc

	mu     sync.Mutex // lets Close interrupt Read
	number int
	file   *os.File // segment number; nil before the first
}

func (r *logReader) Read(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		n, err := r.readAvailable(p)
		if !errors.Is(err, io.EOF) || !r.follow || r.folder.gone() {
			return n, err
		}
		select {
		case <-r.done:
			return 0, io.EOF
		case <-time.After(followInterval):
		}
	}
}

func (r *logReader) readAvailable(p []byte) (int, error) {
	for {
		// Listing first makes sure that a segment was complete before its end was reached.
		numbers, err := segments(r.folder.root, r.container)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return 0, err
		}
		if r.file != nil {
			if n, err := r.file.Read(p); !errors.Is(err, io.EOF) {
				return n, err
			}
		}
		next, _ := slices.BinarySearch(numbers, r.number+1)
		if next == len(numbers) {
			return 0, io.EOF
		}
		_ = r.file.Close()
		r.number = numbers[next]
		r.file, err = r.folder.root.Open(segmentPath(r.container, r.number))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // it may just have been dropped
			return 0, err
		}
	}
}

func (r *logReader) Close() error {
	r.cancel()
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.file.Close()
	return r.folder.root.Close()
}
