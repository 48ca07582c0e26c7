package statemgr

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/egret-stream/egret/internal/devcluster/clustertest"
)

// slack is what a loaded machine may add to a deadline.
const slack = 5 * time.Second

// A rig is a server with one client that is always connected, and a proxy for others.
type rig struct {
	server string
	direct Manager
	proxy  *clustertest.Proxy
}

func (r rig) viaProxy(t *testing.T, options string) Manager {
	return open(t, "zk://"+r.proxy.Address+"/"+t.Name()+options)
}

// viaDialer gives a client whose connections are the test's to make.
func (r rig) viaDialer(t *testing.T, timeout time.Duration, dial func(address string) (net.Conn, error)) Manager {
	e := ensemble{hosts: []string{"zookeeper.invalid:2181"}, timeout: timeout}
	e.dial = func(_ context.Context, _, address string) (net.Conn, error) { return dial(address) }
	return closeLater(t, newClient(newZooKeeper(e, "/"+t.Name())))
}

// tappedConn calls beforeTransaction just before it sends one.
type tappedConn struct {
	net.Conn
	beforeTransaction func(*tappedConn)
	deaf              atomic.Bool // the connection breaks when the next reply arrives
}

func (c *tappedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.deaf.Load() {
		return 0, io.EOF
	}
	return n, err
}

func (c *tappedConn) Write(p []byte) (int, error) {
	if opMulti := []byte{0, 0, 0, 14}; bytes.Equal(p[8:12], opMulti) {
		c.beforeTransaction(c)
	}
	return c.Conn.Write(p)
}

// beforeFirstTransaction gives a client that calls f at that moment.
func (r rig) beforeFirstTransaction(t *testing.T, f func(*tappedConn)) Manager {
	var once sync.Once
	return r.viaDialer(t, time.Minute, func(string) (net.Conn, error) {
		conn, err := net.Dial("tcp", r.server)
		return &tappedConn{Conn: conn, beforeTransaction: func(c *tappedConn) { once.Do(func() { f(c) }) }}, err
	})
}

// loseReply lets the next request reach the server, but not its reply the client.
func loseReply(c *tappedConn) { c.deaf.Store(true) }

func TestZooKeeperBehindABadNetwork(t *testing.T) {
	t.Parallel()
	server := clustertest.ZooKeeper(t)
	// These mostly wait, so they all run at once, whatever -parallel says.
	var tests sync.WaitGroup
	for name, test := range map[string]func(*testing.T, rig){
		"ExpiryWithCallsInFlightRenewsSessionAndWatches": expiryWithCallsInFlightRenewsSessionAndWatches,
		"CutOffHolderStopsBeforeExactlyOneFollows":       cutOffHolderStopsBeforeExactlyOneFollows,
		"LeaseAndWatchOutliveABrokenConnection":          leaseAndWatchOutliveABrokenConnection,
		"LeaseGoesByTheTimeOutThatWasGranted":            leaseGoesByTheTimeOutThatWasGranted,
		"ServerThatMovesIsFoundAgain":                    serverThatMovesIsFoundAgain,
		"SilentServerIsPassedOver":                       silentServerIsPassedOver,
		"OutageGivesOneLineThatNamesTheHosts":            outageGivesOneLineThatNamesTheHosts,
		"PutMissesANodeRecreatedAtTheLastMoment":         putMissesANodeRecreatedAtTheLastMoment,
		"WriteWhoseReplyIsLostIsNotRepeated":             writeWhoseReplyIsLostIsNotRepeated,
		"CampaignWhoseReplyIsLostStillWins":              campaignWhoseReplyIsLostStillWins,
		"SubtreeOfSeveralBatchesIsDeleted":               subtreeOfSeveralBatchesIsDeleted,
	} {
		tests.Go(func() {
			t.Run(name, func(t *testing.T) {
				direct := open(t, "zk://"+server.Address+"/"+t.Name()+longSession)
				test(t, rig{server.Address, direct, clustertest.NewProxy(t, server.Address)})
			})
		})
	}
	tests.Wait()
}

func expiryWithCallsInFlightRenewsSessionAndWatches(t *testing.T, r rig) {
	m := r.viaProxy(t, "?session=2s")
	create(t, r.direct, "counter", "0")
	values := m.Watch(t.Context(), "counter")
	wantNext(t, values, []byte("0"))
	lead(t, m, "witness", "shows when the server has expired the client's sessions")
	witness := r.direct.Watch(t.Context(), "witness")
	receive(t, witness)

	r.proxy.BlackHole()
	var calls sync.WaitGroup
	for range 40 {
		calls.Go(func() { wantError(t, increment(t.Context(), m), ErrUnreachable) })
	}
	calls.Wait()
	wantNext(t, witness, nil)
	must(t, increment(t.Context(), r.direct))

	r.proxy.Restore()
	wantNext(t, values, []byte("1"))
	must(t, increment(t.Context(), m))
	wantNext(t, values, []byte("2"))
}

func cutOffHolderStopsBeforeExactlyOneFollows(t *testing.T, r rig) {
	old := lead(t, r.viaProxy(t, ""), "master", "old")
	lost := old.Lost()
	a, b := campaign(t, r.direct, "master", "a"), campaign(t, r.direct, "master", "b")
	r.proxy.BlackHole()

	receive(t, lost) // while the link is still cut, so no expiry event has come
	if len(a)+len(b) > 0 {
		t.Error("a successor came before the holder stopped")
	}
	var won outcome
	loser := b
	select {
	case won = <-a:
	case won = <-b:
		loser = a
	case <-time.After(patience):
		t.Fatal("nobody followed")
	}
	must(t, won.err)
	r.proxy.Restore()
	old.Release()
	select {
	case <-loser:
		t.Error("two followed")
	case <-won.lease.Lost():
		t.Error("the old holder took the node from its successor")
	case <-time.After(300 * time.Millisecond):
	}
}

func leaseAndWatchOutliveABrokenConnection(t *testing.T, r rig) {
	m := r.viaProxy(t, longSession)
	lease := lead(t, m, "master", "me")
	values := m.Watch(t.Context(), "node")
	wantNext(t, values, nil)
	r.proxy.Refuse()
	create(t, r.direct, "node", "made meanwhile")
	r.proxy.Restore()
	wantNext(t, values, []byte("made meanwhile"))
	if isLost(lease) {
		t.Error("the lease is lost")
	}
	must(t, r.direct.Delete(t.Context(), "master"))
	receive(t, lease.Lost())
}

func leaseGoesByTheTimeOutThatWasGranted(t *testing.T, r rig) {
	l := lead(t, r.viaProxy(t, "?session=10m"), "master", "me").(*lease)
	l.mu.Lock()
	defer l.mu.Unlock()
	if left := time.Until(l.deadline); left <= 0 || left >= time.Minute {
		t.Errorf("the lease is trusted for %v, and the server grants a minute", left)
	}
}

func serverThatMovesIsFoundAgain(t *testing.T, r rig) {
	var home atomic.Pointer[clustertest.Proxy]
	home.Store(r.proxy)
	moved := clustertest.NewProxy(t, r.server)
	m := r.viaDialer(t, defaultSession, func(address string) (net.Conn, error) {
		if address != "zookeeper.invalid:2181" {
			t.Errorf("dialled %s, not the server's name", address)
		}
		return net.Dial("tcp", home.Load().Address)
	})
	values := m.Watch(t.Context(), "node")
	wantNext(t, values, nil)
	r.proxy.Refuse()
	home.Store(moved)
	create(t, r.direct, "node", "found")
	wantNext(t, values, []byte("found"))
}

func silentServerIsPassedOver(t *testing.T, r rig) {
	r.proxy.BlackHole()
	var dials atomic.Int32
	m := r.viaDialer(t, time.Minute, func(string) (net.Conn, error) {
		if dials.Add(1) == 1 {
			return net.Dial("tcp", r.proxy.Address)
		}
		return net.Dial("tcp", r.server)
	})
	wantNext(t, m.Watch(t.Context(), "node"), nil)
}

// The caller is a child process, which fails the test if it prints anything more.
func outageGivesOneLineThatNamesTheHosts(t *testing.T, r rig) {
	other := clustertest.NewProxy(t, r.server)
	r.proxy.Refuse()
	other.BlackHole()
	hosts := r.proxy.Address + "," + other.Address
	caller := startChild(t, "caller", "zk://"+hosts+"/egret")
	if line := receive(t, caller.lines); !strings.Contains(line, "does not answer: ZooKeeper at "+hosts) {
		t.Errorf("got %q", line)
	}
	caller.wantLine(t, "")
}

func putMissesANodeRecreatedAtTheLastMoment(t *testing.T, r rig) {
	version := create(t, r.direct, "node", "old")
	m := r.beforeFirstTransaction(t, func(*tappedConn) {
		wantError(t, r.direct.Delete(t.Context(), "node"), nil)
		_, err := r.direct.Create(t.Context(), "node", []byte("new"))
		wantError(t, err, nil)
	})
	_, err := m.Put(t.Context(), "node", []byte("stale"), version)
	wantError(t, err, ErrConflict)
	wantData(t, r.direct, "node", "new")
}

// Sent again, the write would meet its own effect, and be reported as a conflict that changed nothing.
func writeWhoseReplyIsLostIsNotRepeated(t *testing.T, r rig) {
	version := create(t, r.direct, "node", "old")
	_, err := r.beforeFirstTransaction(t, loseReply).Put(t.Context(), "node", []byte("new"), version)
	wantError(t, err, ErrUnreachable)
	wantData(t, r.direct, "node", "new")
}

func campaignWhoseReplyIsLostStillWins(t *testing.T, r rig) {
	create(t, r.direct, "topology", "")
	lead(t, r.beforeFirstTransaction(t, loseReply), "topology/master", "me")
	wantData(t, r.direct, "topology/master", "me")
}

func subtreeOfSeveralBatchesIsDeleted(t *testing.T, r rig) {
	for i := range deleteBatch {
		create(t, r.direct, fmt.Sprintf("big/%d/%d", i%3, i), "")
	}
	must(t, r.direct.Delete(t.Context(), "big"))
	wantChildren(t, r.direct, "")
}

func TestWatchAndCampaignOutliveAZooKeeperRestart(t *testing.T) {
	t.Parallel()
	server := clustertest.ZooKeeper(t)
	m := open(t, "zk://"+server.Address+"/egret")
	create(t, m, "counter", "0")
	values := m.Watch(t.Context(), "counter")
	wantNext(t, values, []byte("0"))

	server.Stop()
	candidate := campaign(t, m, "master", "me")
	must(t, server.Start(t.Context()))
	must(t, receive(t, candidate).err)
	must(t, increment(t.Context(), m))
	wantNext(t, values, []byte("1"))
}

// Such a server refuses for ever a client that has seen later transactions than it has.
func TestZooKeeperThatLostItsDataIsUsedAgain(t *testing.T) {
	t.Parallel()
	old, fresh := clustertest.ZooKeeper(t), clustertest.ZooKeeper(t)
	var moved atomic.Bool
	m := rig{}.viaDialer(t, time.Second, func(string) (net.Conn, error) {
		if moved.Load() {
			return net.Dial("tcp", fresh.Address)
		}
		return net.Dial("tcp", old.Address)
	})
	create(t, m, "a/b/node", "data")
	values := m.Watch(t.Context(), "a/b/node")
	wantNext(t, values, []byte("data"))
	moved.Store(true)
	old.Stop()
	wantNext(t, values, nil)
}

// Not parallel, so that it can count goroutines.
func TestFrozenZooKeeperBlocksNoCallAndLeaksNoGoroutine(t *testing.T) {
	server := clustertest.ZooKeeper(t)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	m := open(t, "zk://"+server.Address+"/egret"+longSession)
	version := create(t, m, "node", "data")
	lease := lead(t, m, "master", "me")
	values := m.Watch(t.Context(), "node")
	wantNext(t, values, []byte("data"))

	must(t, syscall.Kill(server.PID(), syscall.SIGSTOP))
	began := time.Now()
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			_, err := m.Put(t.Context(), "node", nil, version)
			wantError(t, err, ErrUnreachable)
		})
		calls.Go(func() { wantError(t, m.Delete(t.Context(), "node"), ErrUnreachable) })
	}
	calls.Go(lease.Release)
	calls.Go(func() {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		_, err := m.List(ctx, "node")
		wantError(t, err, context.DeadlineExceeded)
	})
	calls.Wait()
	must(t, m.Close())
	_, _, err := m.Get(t.Context(), "node")
	wantError(t, err, errClosed)
	wantEnd(t, values)
	if took := time.Since(began); took > serverPatience+time.Second+slack {
		t.Errorf("the calls and Close took %v", took)
	}
}
