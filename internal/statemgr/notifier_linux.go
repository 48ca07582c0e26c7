package statemgr

import (
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// A notifier hears from the kernel when the tree's head moves or a lease ends. It uses inotify directly, because
// only that tells when a process's death closes a file.
type notifier struct {
	mu      sync.Mutex
	fd      int
	events  *os.File // owns fd; nil until the first use
	changed chan struct{}
	closed  bool
	reader  sync.WaitGroup
}

// next gives a channel that is closed at the next change, or nil if it cannot tell, as when a user has too many
// inotify instances. It names the folders to the kernel each time, since they may have been made anew.
func (n *notifier) next(treeDir, leasesDir string) <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return nil
	}
	if n.events == nil {
		fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
		if err != nil {
			return nil
		}
		n.fd, n.events, n.changed = fd, os.NewFile(uintptr(fd), "inotify"), make(chan struct{})
		n.reader.Go(n.read)
	}
	if _, err := unix.InotifyAddWatch(n.fd, treeDir, unix.IN_MOVED_TO|unix.IN_DELETE_SELF); err != nil {
		return nil
	}
	// While this folder is missing there is no lease, and the first one will move the head.
	_, err := unix.InotifyAddWatch(n.fd, leasesDir, unix.IN_CLOSE_WRITE|unix.IN_DELETE)
	if err != nil && !os.IsNotExist(err) {
		return nil
	}
	return n.changed
}

func (n *notifier) read() {
	buffer := make([]byte, 4096)
	for {
		if _, err := n.events.Read(buffer); err != nil {
			return
		}
		n.mu.Lock()
		close(n.changed)
		n.changed = make(chan struct{})
		n.mu.Unlock()
	}
}

func (n *notifier) close() {
	n.mu.Lock()
	n.closed = true
	n.mu.Unlock()
	if n.events != nil {
		n.events.Close()
	}
	n.reader.Wait()
}
