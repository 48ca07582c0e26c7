package statemgr

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/egret-stream/egret/internal/devcluster/clustertest"
)

// contract is what every Manager does. Each call of connect gives another client of one tree, empty at first.
var contract = []struct {
	name string
	test func(t *testing.T, connect func() Manager)
}{
	{"CreateMakesParentsAndRefusesARepeat", createMakesParentsAndRefusesARepeat},
	{"PutNeedsThePresentVersion", putNeedsThePresentVersion},
	{"VersionOfADeletedNodeNeverMatches", versionOfADeletedNodeNeverMatches},
	{"RacingWritersLoseNoUpdate", racingWritersLoseNoUpdate},
	{"DeleteRemovesOnlyItsSubtree", deleteRemovesOnlyItsSubtree},
	{"DataFitsUpToTheLimit", dataFitsUpToTheLimit},
	{"BadPathsAreRefused", badPathsAreRefused},
	{"WatchFollowsANodesLife", watchFollowsANodesLife},
	{"SlowWatcherGetsTheLastValue", slowWatcherGetsTheLastValue},
	{"CandidatesHoldTheLeaseOneAtATime", candidatesHoldTheLeaseOneAtATime},
	{"CampaignNeedsTheParent", campaignNeedsTheParent},
	{"CampaignEndsWithItsContextButALeaseDoesNot", campaignEndsWithItsContextButALeaseDoesNot},
	{"DeletingTheParentEndsLeaseAndCampaigns", deletingTheParentEndsLeaseAndCampaigns},
	{"LateReleaseSparesTheSuccessor", lateReleaseSparesTheSuccessor},
	{"CloseEndsLeasesWatchesAndCalls", closeEndsLeasesWatchesAndCalls},
}

func TestMemoryKeepsTheContract(t *testing.T) {
	for _, c := range contract {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				memory := NewMemory()
				c.test(t, func() Manager { return closeLater(t, memory.Client()) })
			})
		})
	}
}

func TestFilesKeepTheContract(t *testing.T) {
	t.Parallel()
	for _, c := range contract {
		t.Run(c.name, func(t *testing.T) {
			address := "file://" + t.TempDir() + "/state" + longSession
			c.test(t, func() Manager { return open(t, address) })
		})
	}
}

func TestZooKeeperKeepsTheContract(t *testing.T) {
	t.Parallel()
	server := clustertest.ZooKeeper(t)
	for _, c := range contract {
		t.Run(c.name, func(t *testing.T) {
			c.test(t, func() Manager { return open(t, "zk://"+server.Address+"/deep/"+c.name+longSession) })
		})
	}
}

func createMakesParentsAndRefusesARepeat(t *testing.T, connect func() Manager) {
	a, b := connect(), connect()
	wantMissing(t, b, "a")
	wantChildren(t, b, "")
	data := []byte("one")
	version, err := a.Create(t.Context(), "a/b/c", data)
	must(t, err)
	clear(data)
	if got := wantData(t, b, "a/b/c", "one"); got != version {
		t.Errorf("Get gives version %d, and Create gave %d", got, version)
	}
	wantData(t, b, "a/b", "")
	for _, path := range []string{"a/b/c", "a/b"} {
		_, err = b.Create(t.Context(), path, nil)
		wantError(t, err, ErrExists)
	}
	create(t, a, "a/z", "")
	create(t, a, "a/ü é", "")
	create(t, a, "a/a", "")
	wantChildren(t, b, "a", "a", "b", "z", "ü é")
	wantChildren(t, b, "", "a")
	wantChildren(t, b, "missing")
}

func putNeedsThePresentVersion(t *testing.T, connect func() Manager) {
	a, b := connect(), connect()
	_, err := a.Put(t.Context(), "n", nil, 1)
	wantError(t, err, ErrNotFound)
	first := create(t, a, "n", "one")
	create(t, a, "n/child", "leaves its parent's version alone")
	second, err := b.Put(t.Context(), "n", []byte("two"), first)
	must(t, err)
	for _, stale := range []Version{first, 0, -1} {
		_, err = a.Put(t.Context(), "n", []byte("three"), stale)
		wantError(t, err, ErrConflict)
	}
	if got := wantData(t, a, "n", "two"); got != second {
		t.Errorf("Get gives version %d, and Put gave %d", got, second)
	}
}

func versionOfADeletedNodeNeverMatches(t *testing.T, connect func() Manager) {
	m := connect()
	old := create(t, m, "n", "old")
	must(t, m.Delete(t.Context(), "n"))
	create(t, m, "n", "new")
	_, err := m.Put(t.Context(), "n", nil, old)
	wantError(t, err, ErrConflict)
}

func racingWritersLoseNoUpdate(t *testing.T, connect func() Manager) {
	var writers sync.WaitGroup
	for i := range 4 {
		m := connect()
		writers.Go(func() {
			if _, err := m.Create(t.Context(), "counter", []byte("0")); err != nil && !errors.Is(err, ErrExists) {
				t.Error(err)
			}
			for j := range 10 {
				_, err := m.Create(t.Context(), fmt.Sprintf("others/%d/%d", j, i), nil)
				if err = errors.Join(err, increment(t.Context(), m)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	wantData(t, connect(), "counter", "40")
}

func increment(ctx context.Context, m Manager) error {
	for {
		data, version, err := m.Get(ctx, "counter")
		if err != nil {
			return err
		}
		n, err := strconv.Atoi(string(data))
		if err != nil {
			return err
		}
		if _, err := m.Put(ctx, "counter", []byte(strconv.Itoa(n+1)), version); !errors.Is(err, ErrConflict) {
			return err
		}
	}
}

func deleteRemovesOnlyItsSubtree(t *testing.T, connect func() Manager) {
	m := connect()
	must(t, m.Delete(t.Context(), "a"))
	for _, path := range []string{"a/b/c/d", "a/b/e", "a/bb"} {
		create(t, m, path, "")
	}
	must(t, m.Delete(t.Context(), "a/b"))
	must(t, m.Delete(t.Context(), "a/b"))
	wantMissing(t, m, "a/b/c/d")
	wantChildren(t, m, "a", "bb")
}

func dataFitsUpToTheLimit(t *testing.T, connect func() Manager) {
	m := connect()
	path, data := strings.Repeat("p", maxPath), bytes.Repeat([]byte("x"), MaxData+1)
	_, err := m.Create(t.Context(), path, data)
	wantError(t, err, ErrTooLarge)
	version, err := m.Create(t.Context(), path, data[:MaxData])
	must(t, err)
	_, err = m.Put(t.Context(), path, data, version)
	wantError(t, err, ErrTooLarge)
	wantData(t, connect(), path, string(data[:MaxData]))
}

func badPathsAreRefused(t *testing.T, connect func() Manager) {
	m, ctx := connect(), t.Context()
	long := strings.Repeat("p", maxPath+1)
	for _, path := range []string{"", ".", "/a", "a/", "a//b", "../a", "a\n", "\xff", "\U00010000", long} {
		_, _, getErr := m.Get(ctx, path)
		_, createErr := m.Create(ctx, path, nil)
		_, campaignErr := m.Campaign(ctx, path, nil)
		for _, err := range []error{getErr, createErr, campaignErr, m.Delete(ctx, path)} {
			if err == nil || !strings.Contains(err.Error(), "the node path") {
				t.Errorf("%.20q: got %v", path, err)
			}
		}
	}
}

func watchFollowsANodesLife(t *testing.T, connect func() Manager) {
	writer := connect()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	values := connect().Watch(ctx, "a/n")
	wantNext(t, values, nil)
	version := create(t, writer, "a/n", "")
	wantNext(t, values, []byte{})
	_, err := writer.Put(ctx, "a/n", []byte("two"), version)
	must(t, err)
	wantNext(t, values, []byte("two"))
	must(t, writer.Delete(ctx, "a"))
	wantNext(t, values, nil)
	cancel()
	wantEnd(t, values)
}

func slowWatcherGetsTheLastValue(t *testing.T, connect func() Manager) {
	m := connect()
	create(t, m, "counter", "0")
	values := m.Watch(t.Context(), "counter")
	for range 10 {
		must(t, increment(t.Context(), m))
	}
	for last := -1; last < 10; {
		n, err := strconv.Atoi(string(receive(t, values)))
		if err != nil || n <= last {
			t.Fatalf("got %d, %v after %d", n, err, last)
		}
		last = n
	}
}

func candidatesHoldTheLeaseOneAtATime(t *testing.T, connect func() Manager) {
	var holders atomic.Int32
	var candidates sync.WaitGroup
	for i := range 4 {
		m, name := connect(), strconv.Itoa(i)
		candidates.Go(func() {
			for range 3 {
				lease, err := m.Campaign(t.Context(), "master", []byte(name))
				if err != nil {
					t.Error(err)
					return
				}
				alone := holders.Add(1) == 1
				time.Sleep(2 * pollInterval) // a chance for others to go wrong
				if data, _, err := m.Get(t.Context(), "master"); !alone || string(data) != name || isLost(lease) {
					t.Errorf("holder %s: alone %v, lost %v, node %q, %v", name, alone, isLost(lease), data, err)
				}
				holders.Add(-1)
				lease.Release()
			}
		})
	}
	candidates.Wait()
	wantMissing(t, connect(), "master")
}

func campaignNeedsTheParent(t *testing.T, connect func() Manager) {
	m := connect()
	_, err := m.Campaign(t.Context(), "a/b/master", nil)
	wantError(t, err, ErrNotFound)
	create(t, m, "a/b", "record")
	lead(t, m, "a/b/master", "me")
	wantChildren(t, m, "a/b", "master")
	_, err = m.Create(t.Context(), "a/b/master/x/y", nil)
	wantError(t, err, errEphemeral)
}

func campaignEndsWithItsContextButALeaseDoesNot(t *testing.T, connect func() Manager) {
	m := connect()
	ctx, cancel := context.WithCancel(t.Context())
	lease, err := m.Campaign(ctx, "master", []byte("first"))
	cancel()
	must(t, err)
	defer lease.Release()

	ctx, cancel = context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = m.Campaign(ctx, "master", []byte("second"))
	wantError(t, err, context.DeadlineExceeded)
	wantData(t, m, "master", "first")
	if isLost(lease) {
		t.Error("the lease is lost")
	}
}

func deletingTheParentEndsLeaseAndCampaigns(t *testing.T, connect func() Manager) {
	m := connect()
	create(t, m, "a/b", "record")
	lease := lead(t, connect(), "a/b/master", "first")
	standby := campaign(t, connect(), "a/b/master", "second")
	must(t, m.Delete(t.Context(), "a/b"))
	receive(t, lease.Lost())
	wantError(t, receive(t, standby).err, ErrNotFound)
	wantChildren(t, m, "a")
}

func lateReleaseSparesTheSuccessor(t *testing.T, connect func() Manager) {
	m := connect()
	first := lead(t, m, "master", "first")
	must(t, m.Delete(t.Context(), "master"))
	second := lead(t, m, "master", "second")
	receive(t, first.Lost())
	first.Release()
	wantData(t, m, "master", "second")
	if isLost(second) {
		t.Error("the successor's lease is lost")
	}
}

func closeEndsLeasesWatchesAndCalls(t *testing.T, connect func() Manager) {
	m, other := connect(), connect()
	lead(t, other, "taken", "other")
	lease := lead(t, m, "master", "me")
	own, seen := m.Watch(t.Context(), "taken"), other.Watch(t.Context(), "master")
	wantNext(t, own, []byte("other"))
	wantNext(t, seen, []byte("me"))
	waiting := campaign(t, m, "taken", "me")

	must(t, m.Close())
	if !isLost(lease) {
		t.Error("the lease outlives its client")
	}
	wantEnd(t, own)
	wantEnd(t, m.Watch(t.Context(), "master"))
	wantNext(t, seen, nil)
	wantError(t, receive(t, waiting).err, errClosed)
	_, _, err := m.Get(t.Context(), "taken")
	wantError(t, err, errClosed)
}

func wantChildren(t *testing.T, m Manager, path string, want ...string) {
	t.Helper()
	if got, err := m.List(t.Context(), path); err != nil || !slices.Equal(got, want) {
		t.Errorf("List(%q) = %q, %v; want %q", path, got, err, want)
	}
}
