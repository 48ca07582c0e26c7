package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/scheduler"
)

// heartbeatTimeout is short, for frozen containers to be given up soon, yet leaves room for a busy machine.
const heartbeatTimeout = 3 * time.Second

// A fault does harm to a topology that is steady, and returns once it has ended the harm.
type fault struct {
	name   string
	inject func(c *chaos, before control.Status)
	traits trait
	weight int // how often the soak picks it, which is rarely if it is slow
}

type trait int

const (
	costsRestore trait = 1 << iota // and without it, the fault must cause none
	needsServers
	needsRoot
	killsMaster
)

func faults() []fault {
	return []fault{
		{"kill a container", (*chaos).killContainer, costsRestore, 50},
		{"drain a container", (*chaos).drainContainer, 0, 20},
		{"kill the master", (*chaos).killMaster, killsMaster, 10},
		{"kill both during a switch", (*chaos).killBothDuringSwitch, costsRestore | killsMaster, 10},
		{"kill everything", (*chaos).killEverything, costsRestore | killsMaster, 10},
		{"cut a connection", (*chaos).cutConnection, costsRestore, 50},
		{"freeze a container", (*chaos).freezeContainer, costsRestore, 1},
		{"freeze a container out of the scheduler's reach", (*chaos).freezeContainerOutOfReach, costsRestore, 1},
		{"freeze the master", (*chaos).freezeMaster, 0, 1},
		{"freeze the master and start another", (*chaos).usurpMaster, 0, 1},
		{"expire the ZooKeeper sessions", (*chaos).expireSessions, needsServers, 1},
		{"break storage", (*chaos).breakStorage, 0, 1},
		{"fill storage", (*chaos).fillStorage, needsRoot, 1},
	}
}

// A chaos is a ledger that faults are done to. Its autopilot is off, so that each restore is a fault's.
type chaos struct {
	*ledger
	random   *rand.Rand
	mounted  bool // storage is a small file system of its own
	spared   int  // a container that no fault picks, or 0
	switches int
}

func startChaos(s *site, p promise, seed uint64) *chaos {
	c := &chaos{random: rand.New(rand.NewPCG(seed, 0)), mounted: s.mountSmallDisk()}
	c.ledger = startLedger(s, p, []string{
		"--policy", s.policy(`mode: "off"`), "--container-number", "3",
		"--config-property", "egret.heartbeat_timeout=" + heartbeatTimeout.String(),
		"--component-parallelism", "records:2", "--component-parallelism", "tally:4", "--component-parallelism", "sink:2",
	})
	return c
}

// can reports whether a fault can be done here.
func (c *chaos) can(f fault) bool {
	return (f.traits&needsServers == 0 || c.servers != nil) && (f.traits&needsRoot == 0 || c.mounted)
}

// suffer does a fault to a steady topology, and waits until it is steady again.
func (c *chaos) suffer(f fault, before control.Status) control.Status {
	t := c.t
	t.Helper()
	if len(workers(before)) < 2 { // one that was slow to come back has been taken over
		c.run("update", "--container-number", "2")
		before = c.awaitSteady()
	}
	began := time.Now()
	f.inject(c, before)
	after := c.awaitSteady()
	restores := after.Restores - before.Restores
	// A replacement that is slow to start is given up in its turn, which may cost another restore.
	if (restores > 0) != (f.traits&costsRestore != 0) || restores > 1 && time.Since(began) < heartbeatTimeout {
		t.Fatalf("%s: restores went from %d to %d, the last for: %v", f.name, before.Restores, after.Restores, after.Failure)
	}
	c.awaitFlow(workers(after), 1)
	return after
}

func (c *chaos) pickContainer(s control.Status) control.Container {
	others := slices.DeleteFunc(workers(s), func(w control.Container) bool { return w.ID == c.spared })
	return others[c.random.IntN(len(others))]
}

// pickSizes gives the flags of an update to sizes at random, of which at least tally's is new.
func (c *chaos) pickSizes(s control.Status) []string {
	const least, choices = 2, 5 // of tally
	tally := least + (s.Components["tally"].Parallelism-least+1+c.random.IntN(choices-1))%choices
	flags := []string{
		"--component-parallelism", fmt.Sprint("tally:", tally),
		"--component-parallelism", fmt.Sprint("records:", 1+c.random.IntN(steer.Splits)),
		"--component-parallelism", fmt.Sprint("sink:", 1+c.random.IntN(3)),
	}
	containers := len(workers(s))
	if containers < 2 || c.random.IntN(3) == 0 {
		containers = 2 + c.random.IntN(3)
	}
	flags = append(flags, "--container-number", fmt.Sprint(containers))
	if containers < len(workers(s)) && !c.spares(flags) {
		return c.pickSizes(s)
	}
	return flags
}

// spares reports whether an update would keep the spared container, if there is one.
func (c *chaos) spares(flags []string) bool {
	if c.spared == 0 {
		return true
	}
	packing := runJSON[plan.Packing](c.topology, "update", append(flags, "--dry-run", "--dry-run-format", "json")...)
	_, kept := packing.Container(c.spared)
	return kept
}

// beginUpdate runs egret update in the background, and gives the function that waits for its result.
func (c *chaos) beginUpdate(flags ...string) (wait func() error) {
	result := make(chan error, 1)
	go func() {
		_, err := c.try("update", flags...)
		result <- err
	}()
	return func() error { return <-result }
}

func (c *chaos) kill(pids ...int) { c.signal(syscall.SIGKILL, pids...) }

func (c *chaos) freeze(pid int) (thaw func()) {
	c.t.Helper()
	if !c.signal(syscall.SIGSTOP, pid) {
		c.t.Fatalf("there is no process %d to freeze", pid)
	}
	return func() { c.signal(syscall.SIGCONT, pid) }
}

func (c *chaos) killContainer(before control.Status) { c.kill(c.pickContainer(before).PID) }

// drainContainer signals one as a scheduler does that wants it gone.
func (c *chaos) drainContainer(before control.Status) {
	drained := c.pickContainer(before)
	c.signal(syscall.SIGTERM, drained.PID)
	c.awaitEnded(drained)
	c.switches++
}

func (c *chaos) killMaster(before control.Status) {
	c.kill(masterPID(before))
	c.await("a new master", func(s control.Status) bool { return masterPID(s) != 0 && masterPID(s) != masterPID(before) })
}

// killBothDuringSwitch holds the switch open by stalling one instance of tally, while the others go on with it. No
// checkpoint may be under way, since its marker would stall first, and the switch would never be sent.
func (c *chaos) killBothDuringSwitch(before control.Status) {
	resume := c.suspendCheckpoints()
	release := c.stall()
	updated := c.beginUpdate(c.pickSizes(before)...)
	switching := func(r *record.Record) bool { return r.Change != nil && r.Change.Phase == record.Switch }
	c.awaitRecord("the switch", switching)

	unhold := c.set(steer.Hold, "")
	c.kill(masterPID(before), c.pickContainer(before).PID)
	if r := c.record(); !switching(r) {
		c.t.Errorf("the kill was not during the switch: %s", record.Encode(r))
	}
	unhold()
	release()
	must(c.t, updated()) // the restore is under the new plan
	c.switches++
	resume()
}

func (c *chaos) killEverything(before control.Status) {
	var pids []int
	if c.servers == nil {
		pids = append(pids, c.supervisor())
	}
	for _, container := range before.Containers {
		pids = append(pids, container.PID)
	}
	c.kill(pids...)
	// On local, it is these commands that start a supervisor again.
	c.await("a restore", func(s control.Status) bool { return s.Restores > before.Restores })
}

func (c *chaos) cutConnection(before control.Status) {
	both := workers(before)
	c.random.Shuffle(len(both), func(i, j int) { both[i], both[j] = both[j], both[i] })
	c.set(steer.Cut, c.record().Members[both[1].ID].Addr)
	c.awaitAnswer(steer.Obeyed, func() { c.signal(steer.SignalCut, both[0].PID) })
	r := c.awaitRecord("a restore", func(r *record.Record) bool {
		return r.Restores > before.Restores && r.Phase == record.Running
	})
	if !strings.Contains(r.Failure.Message, "the connection between containers") {
		c.t.Errorf("the restore is put down to: %v", r.Failure)
	}
	for _, w := range both {
		if r.Members[w.ID].PID != w.PID {
			c.t.Errorf("container %d did not restore in place", w.ID)
		}
	}
}

// freezeContainer thaws it as soon as it has been given up, which races with the scheduler's kill.
func (c *chaos) freezeContainer(before control.Status) {
	frozen := c.pickContainer(before)
	thaw := c.freeze(frozen.PID)
	c.awaitGivenUp(frozen)
	thaw()
	c.awaitEnded(frozen)
}

// freezeContainerOutOfReach thaws a container that nothing could kill, after the others have taken over its
// instances and gone on. It wakes up in the middle of an old attempt.
func (c *chaos) freezeContainerOutOfReach(before control.Status) {
	var reconnect func()
	if c.servers == nil {
		reconnect = c.freeze(c.supervisor())
	} else {
		c.toNomad.Refuse()
		reconnect = c.toNomad.Restore
	}
	frozen := c.pickContainer(before)
	thaw := c.freeze(frozen.PID)
	marker := c.awaitGivenUp(frozen).Marker.ID
	c.awaitRecord("the others to commit without it", func(r *record.Record) bool { return r.Committed().ID > marker })
	if c.processes()[frozen.PID] == "" {
		c.t.Errorf("container %d did not live to be thawed", frozen.ID)
	}
	thaw()
	eventually(c.t, "the thawed container to stop work", func() error {
		page, _ := scrapeOf(frozen) // there is none if it has exited
		return unless(page.sum("egret_tuples_in_total") == 0, "it still has instances")
	})
	reconnect()
	c.awaitEnded(frozen)
}

func (c *chaos) awaitGivenUp(container control.Container) *record.Record {
	c.t.Helper()
	return c.awaitRecord("the container to be given up", func(r *record.Record) bool {
		return r.Members[container.ID].PID != container.PID
	})
}

func (c *chaos) awaitEnded(container control.Container) {
	c.t.Helper()
	eventually(c.t, "the container's process to end", func() error {
		return unless(c.processes()[container.PID] == "", "container %d is still process %d", container.ID, container.PID)
	})
}

func (c *chaos) freezeMaster(before control.Status) {
	term := c.record().Term
	thaw := c.freeze(masterPID(before))
	c.rideOutStall(before, "master", "the master")
	thaw()
	c.awaitRecord("a new term", func(r *record.Record) bool { return r.Term > term })
}

// usurpMaster thaws a master whose successor has changed the plan. It must leave that plan and its job alone.
func (c *chaos) usurpMaster(before control.Status) {
	t, first := c.t, before.Containers[0]
	thaw := c.freeze(first.PID)
	environment, err := os.ReadFile(c.folder.Path(steer.MasterEnv))
	must(t, err)
	command := strings.Fields(c.processes()[first.PID])
	second := exec.CommandContext(t.Context(), command[0], command[1:]...)
	second.Env = append(strings.Split(string(environment), "\x00"),
		scheduler.EnvNode+"=by-hand", scheduler.EnvPeerAddr+"=", scheduler.EnvHTTPAddr+"=")
	second.Stderr = failureLog(t, "the second master")
	must(t, second.Start())
	defer func() {
		_ = second.Process.Kill() // it fails only if it has ended
		_ = second.Wait()
		c.awaitMaster(first.PID)
	}()
	defer thaw()

	c.awaitMaster(second.Process.Pid)
	c.run("update", c.pickSizes(before)...)
	c.switches++
	changed, term := c.awaitSteady(), c.record().Term
	thaw()
	eventually(t, "the first master to step down", func() error {
		page, err := scrapeOf(first)
		if err != nil {
			return err
		}
		return unless(page.sum("egret_plan_epoch") == 0, "it still speaks for a plan")
	})
	after := c.awaitSteady()
	same := slices.EqualFunc(after.Containers, changed.Containers, func(a, b control.Container) bool { return a.PID == b.PID })
	if now := c.record().Term; now != term || after.Epoch != changed.Epoch || !same {
		t.Errorf("term %d, epoch %d and %+v have become %d, %d and %+v",
			term, changed.Epoch, changed.Containers, now, after.Epoch, after.Containers)
	}
}

func (c *chaos) awaitMaster(pid int) {
	c.t.Helper()
	c.await(fmt.Sprint("process ", pid, " to be the master"), func(s control.Status) bool { return masterPID(s) == pid })
}

// masterPID gives 0 while there is no master.
func masterPID(s control.Status) int {
	if len(s.Containers) == 0 || s.Containers[0].ID != 0 {
		return 0
	}
	return s.Containers[0].PID
}

// failureLog gives a writer whose text is logged if the test fails.
func failureLog(t *testing.T, title string) *strings.Builder {
	text := new(strings.Builder)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%s\n%s", title, text)
		}
	})
	return text
}
