package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/egret-stream/egret/scheduler"
)

// recheckInterval is how soon a supervisor notices what nobody tells it: that its folder was deleted, or that an
// Update's caller died before it could.
const recheckInterval = time.Second

// Supervise returns at once in an ordinary process. In a process that was started to supervise a job it does that,
// and exits. Call it first in main, and in TestMain.
func Supervise() {
	path := os.Getenv(envSupervise)
	if path == "" {
		return
	}
	if err := supervise(path); err != nil {
		slog.Error("cannot supervise the job", "folder", path, "error", err)
		os.Exit(1)
	}
	// Unlike os.Exit, this neither sleeps under the race detector nor writes coverage files after Kill has returned.
	syscall.Exit(0)
}

// A supervisor makes one job's processes agree with its spec.
type supervisor struct {
	folder  *folder
	lock    *os.File           // runLock, which only the end of the process releases
	keepers map[string]*keeper // by container name, including those that are stopping
	stopped chan string        // the names of keepers that have ended

	mu     sync.Mutex
	states map[string]state
}

func supervise(path string) error {
	for _, fd := range []int{lockFD, inboxFD, readyFD} {
		syscall.CloseOnExec(fd)
	}
	// Handling these also keeps containers from inheriting that the shell ignored some.
	ctx, stop := signal.NotifyContext(context.Background(),
		syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()

	f, err := openFolder(filepath.Base(path), path)
	if err != nil {
		return err
	}
	defer f.close()
	s := &supervisor{
		folder:  f,
		lock:    os.NewFile(lockFD, runLock),
		keepers: make(map[string]*keeper),
		stopped: make(chan string),
		states:  f.readStates(),
	}
	held, heldErr := s.lock.Stat()
	wanted, wantedErr := f.root.Stat(runLock)
	if heldErr != nil || wantedErr != nil || !os.SameFile(held, wanted) {
		return fmt.Errorf("the job was replaced meanwhile, or %s was set by hand", envSupervise)
	}
	inbox := os.NewFile(inboxFD, inboxFile)
	ready := os.NewFile(readyFD, "ready")
	_, _ = ready.Write([]byte{1}) // the job must run even if its submitter has gone
	_ = ready.Close()

	for {
		s.serve(ctx, inbox)
		// An Update writes the spec and then looks for the inbox's reader. Doing the reverse here means that
		// either it finds no supervisor and starts one, or this one finds its spec.
		_ = inbox.Close()
		if spec, err := f.readSpec(); err != nil || len(spec.Containers) == 0 || ctx.Err() != nil {
			return nil
		}
		if inbox, err = f.root.OpenFile(inboxFile, os.O_RDWR, 0); err != nil {
			return err
		}
	}
}

// serve returns once nothing runs and nothing should.
func (s *supervisor) serve(ctx context.Context, inbox *os.File) {
	messages, stopReading := readLines(inbox)
	defer stopReading()
	recheck := time.NewTicker(recheckInterval)
	defer recheck.Stop()

	for s.reconcile(ctx); len(s.keepers) > 0; s.reconcile(ctx) {
		select {
		case allocation := <-messages:
			for _, k := range s.keepers {
				if k.Allocation == allocation {
					k.restart()
				}
			}
		case name := <-s.stopped:
			delete(s.keepers, name)
		case <-recheck.C:
		}
	}
}

// reconcile stops the containers that the spec no longer has and starts those that are new. A name that is
// used again waits until its last bearer has stopped.
func (s *supervisor) reconcile(ctx context.Context) {
	spec, err := s.folder.readSpec()
	if ctx.Err() != nil {
		spec.Containers = nil
	} else if err != nil && !errors.Is(err, scheduler.ErrNotFound) {
		return // what runs keeps running, and Inspect reports the error
	}
	wanted := func(allocation string) bool {
		return slices.ContainsFunc(spec.Containers, func(c placement) bool { return c.Allocation == allocation })
	}
	for _, k := range s.keepers {
		if !wanted(k.Allocation) {
			k.stop()
		}
	}
	for _, c := range spec.Containers {
		if s.keepers[c.Name] == nil {
			s.keep(ctx, spec, c)
		}
	}
	if ctx.Err() == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		maps.DeleteFunc(s.states, func(allocation string, _ state) bool { return !wanted(allocation) })
	}
}

func (s *supervisor) keep(ctx context.Context, spec spec, c placement) {
	ctx, stop := context.WithCancel(ctx)
	k := &keeper{placement: c, spec: spec, supervisor: s, stop: stop, restarts: make(chan struct{}, 1)}
	s.keepers[c.Name] = k
	go func() {
		defer stop()
		k.run(ctx)
		s.stopped <- c.Name
	}()
}

// record changes an allocation's state and publishes it.
func (s *supervisor) record(allocation string, change func(*state)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	state := s.states[allocation]
	change(&state)
	s.states[allocation] = state
	if err := s.folder.writeStates(s.states); err != nil && !s.folder.gone() {
		slog.Error("cannot record a container's state", "error", err)
	}
}

// readLines delivers the lines of a pipe that is also open for writing, until stop is called.
func readLines(pipe *os.File) (_ <-chan string, stop func()) {
	lines, stopping := make(chan string), make(chan struct{})
	var reader sync.WaitGroup
	reader.Go(func() {
		for scanner := bufio.NewScanner(pipe); scanner.Scan(); {
			select {
			case lines <- scanner.Text():
			case <-stopping:
				return
			}
		}
	})
	return lines, func() {
		close(stopping)
		_, _ = pipe.WriteString("\n") // macOS cannot interrupt a read of a named pipe in any other way
		reader.Wait()
	}
}
