package statemgr

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

// snapshots keeps a tree in a folder that processes share without a lock, since a process that was frozen while it
// held one would stop all others.
//
// Each state of the tree is a file NAME.tree that never changes, and one empty file NAME.head marks the present one.
// A writer commits by renaming the head that it started from. That is a compare-and-swap: if another writer came
// first, the old name is gone, and no name is ever used again.
type snapshots struct {
	dir  string
	last atomic.Pointer[snapshot]
}

// A snapshot is named by its sequence number and a random part. One without a name is a tree yet to be made.
type snapshot struct {
	name string
	tree tree
}

const (
	headSuffix = ".head"
	treeSuffix = ".tree"
	treeFormat = "egret state 1\n" // followed by the tree as a gob
)

// errRaced says that another write came first.
var errRaced = errors.New("another write came first")

// load gives the present snapshot, at the cost of one system call if that has not changed.
func (s *snapshots) load() (*snapshot, error) {
	if last := s.last.Load(); last != nil && s.isHead(last.name) {
		return last, nil
	}
	// A commit can hide the head from a listing, or remove a snapshot before it is read.
	for range 1000 {
		entries, err := os.ReadDir(s.dir)
		if errors.Is(err, fs.ErrNotExist) {
			return &snapshot{}, nil
		}
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name, ok := strings.CutSuffix(entry.Name(), headSuffix)
			if !ok {
				continue
			}
			loaded, err := s.read(name)
			if s.isHead(name) {
				s.last.Store(loaded)
				return loaded, err
			}
		}
	}
	return nil, s.damaged(errors.New("no file marks the present state"))
}

func (s *snapshots) isHead(name string) bool {
	_, err := os.Lstat(filepath.Join(s.dir, name+headSuffix))
	return err == nil
}

func (s *snapshots) read(name string) (*snapshot, error) {
	data, err := os.ReadFile(filepath.Join(s.dir, name+treeSuffix))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.damaged(err)
	}
	if err != nil {
		return nil, err
	}
	data, ok := bytes.CutPrefix(data, []byte(treeFormat))
	if !ok {
		return nil, s.damaged(errors.New("its format is unknown, perhaps that of a newer egret"))
	}
	loaded := &snapshot{name: name}
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&loaded.tree); err != nil {
		return nil, s.damaged(err)
	}
	return loaded, nil
}

func (s *snapshots) damaged(cause error) error {
	return fmt.Errorf("the state in %s is unreadable: %v; removing that folder makes the cluster forget its topologies",
		s.dir, cause)
}

// commit makes next the successor of base, durably, or fails with errRaced.
func (s *snapshots) commit(ctx context.Context, base *snapshot, next tree) error {
	if base.name == "" {
		return s.initialize()
	}
	name := snapshotName(sequence(base.name) + 1)
	err := writeTree(s.dir, name, next)
	if err == nil {
		err = ctx.Err() // a caller that has given up may already have looked for the outcome
	}
	if err == nil {
		err = os.Rename(filepath.Join(s.dir, base.name+headSuffix), filepath.Join(s.dir, name+headSuffix))
	}
	if err != nil {
		_ = os.Remove(filepath.Join(s.dir, name+treeSuffix)) // or the next commit does
		if errors.Is(err, fs.ErrNotExist) {
			return errRaced
		}
		return err
	}
	s.last.Store(&snapshot{name: name, tree: next})
	if err := syncFolder(s.dir); err != nil {
		return fmt.Errorf("%w: a write may not be durable: %w", ErrUnreachable, err)
	}
	s.sweep(name)
	return nil
}

// initialize makes the folder appear with an empty tree in it. Whoever wins that race, it returns errRaced.
func (s *snapshots) initialize() error {
	draft := s.dir + "-" + rand.Text()
	if err := os.MkdirAll(draft, 0o700); err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	name := snapshotName(0)
	if err := os.WriteFile(filepath.Join(draft, name+headSuffix), nil, 0o600); err != nil {
		return err
	}
	// Starting from the time keeps versions apart from those of an earlier tree in the same place.
	if err := writeTree(draft, name, tree{Clock: Version(time.Now().UnixMicro())}); err != nil {
		return err
	}
	if err := os.Rename(draft, s.dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if err := syncFolder(filepath.Dir(s.dir)); err != nil {
		return err
	}
	return errRaced
}

// sweep removes the snapshots that can no longer become the head. What it misses, the next one finds.
func (s *snapshots) sweep(head string) {
	entries, _ := os.ReadDir(s.dir)
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), treeSuffix); ok && name != head && sequence(name) <= sequence(head) {
			_ = os.Remove(filepath.Join(s.dir, entry.Name()))
		}
	}
}

func snapshotName(sequence int64) string { return fmt.Sprintf("%d-%s", sequence, rand.Text()) }

func sequence(name string) int64 {
	digits, _, _ := strings.Cut(name, "-")
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

func writeTree(dir, name string, t tree) error {
	data := bytes.NewBufferString(treeFormat)
	if err := gob.NewEncoder(data).Encode(t); err != nil {
		return err
	}
	f, err := createPrivate(filepath.Join(dir, name+treeSuffix))
	if err != nil {
		return err
	}
	_, err = data.WriteTo(f)
	return errors.Join(err, f.Sync(), f.Close(), syncFolder(dir))
}

func createPrivate(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
}

func syncFolder(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
