package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/egret-stream/egret/engine"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/statemgr"
)

// outageLength outlasts the heartbeat time-out and the lease, which is when a fault in the engine would show.
const outageLength = heartbeatTimeout + time.Second

// rideOut checks that records flow all through an outage that has just begun, and that status says what is away.
// key and name are what --json and the table call that. It gives the status from the end of outageLength.
func (l *ledger) rideOut(before control.Status, key, name string) control.Status {
	t := l.t
	t.Helper()
	for began := time.Now(); time.Since(began) < outageLength; {
		if key == "storage" && l.guarantee == engine.AtMostOnce {
			time.Sleep(outageLength) // a spout that cannot reserve pauses
		} else {
			l.awaitFlow(workers(before), calmRate/2)
		}
	}
	s := l.await(name+" to be reported away", func(s control.Status) bool { return s.Away[key] != "" })
	if s.Restores != before.Restores || s.State != control.Running {
		t.Errorf("without %s, it is %s after %d more restores: %v", name, s.State, s.Restores-before.Restores, s.Failure)
	}
	table := l.run("status")
	if !regexp.MustCompile(`(?ms)^Away: +` + name + ` .*nothing has been published for \d`).MatchString(table) {
		t.Errorf("status does not say that %s is away, and what that means:\n%s", name, table)
	}
	return s
}

// rideOutStall is rideOut for an outage in which nothing can be committed.
func (l *ledger) rideOutStall(before control.Status, key, name string) {
	l.t.Helper()
	began := time.Now()
	s := l.rideOut(before, key, name)
	// The last commit came a little before the outage began, or was under way as it did.
	least, most := (outageLength - time.Second).Seconds(), time.Since(began).Seconds()+before.UnpublishedSeconds+5
	if s.UnpublishedSeconds < least || s.UnpublishedSeconds > most {
		l.t.Errorf("without %s, nothing has been published for %.1f s, want %.1f to %.1f",
			name, s.UnpublishedSeconds, least, most)
	}
}

func (c *chaos) expireSessions(before control.Status) {
	term := c.record().Term
	c.toZooKeeper.BlackHole()
	c.rideOutStall(before, "state manager", "ZooKeeper")
	eventually(c.t, "the master's session to expire", func() error {
		_, _, err := c.records.Get(c.t.Context(), c.MasterNode())
		return unless(errors.Is(err, statemgr.ErrNotFound), "its node is still there (%v)", err)
	})
	c.toZooKeeper.Restore()
	c.awaitRecord("a new term", func(r *record.Record) bool { return r.Term > term })
}

func (l *ledger) restartZooKeeper(before control.Status) {
	l.servers.ZooKeeper.Stop()
	defer func() { must(l.t, l.servers.ZooKeeper.Start(l.t.Context())) }()
	l.rideOutStall(before, "state manager", "ZooKeeper")
}

func (l *ledger) restartNomad(before control.Status) {
	l.servers.Nomad.StopServer()
	defer func() { must(l.t, l.servers.Nomad.StartServer(l.t.Context())) }()
	s := l.rideOut(before, "scheduler", "Nomad")
	l.await("a commit without Nomad", func(now control.Status) bool { return now.Checkpoint > s.Checkpoint })
}

func (c *chaos) breakStorage(before control.Status) {
	c.pointStorageAt("egret") // which is no folder
	c.rideOutStall(before, "storage", "storage")
	c.pointStorageAt("disk")
}

func (c *chaos) fillStorage(before control.Status) {
	t := c.t
	ballast, err := os.Create(c.path("disk", "ballast"))
	must(t, err)
	defer func() { must(t, errors.Join(ballast.Close(), os.Remove(ballast.Name()))) }()
	// The master frees room as it deletes old checkpoints, so that room is taken too.
	fill := func() {
		for block := make([]byte, 1<<20); ; {
			if _, err := ballast.Write(block); errors.Is(err, syscall.ENOSPC) {
				return
			} else if err != nil {
				t.Fatal(err)
			}
		}
	}
	eventually(t, "commits to stop", func() error {
		fill()
		s := c.status()
		full := strings.Contains(s.Away["storage"], syscall.ENOSPC.Error())
		return unless(full && s.UnpublishedSeconds > 1, "the status is %+v", s)
	})
	c.rideOutStall(before, "storage", "storage")
}

// mountSmallDisk gives storage a file system with little room beside the program, and reports whether it could.
func (s *site) mountSmallDisk() bool {
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		return false
	}
	info, err := os.Stat(program(s.t, "ledger"))
	must(s.t, err)
	size := fmt.Sprint("size=", info.Size()+16<<20)
	if output, err := exec.Command("mount", "-t", "tmpfs", "-o", size, "tmpfs", s.path("disk")).CombinedOutput(); err != nil {
		s.t.Logf("mount: %v: %s", err, output)
		return false
	}
	s.t.Cleanup(func() {
		if output, err := exec.Command("umount", "--lazy", s.path("disk")).CombinedOutput(); err != nil {
			s.t.Errorf("umount: %v: %s", err, output)
		}
	})
	return true
}
