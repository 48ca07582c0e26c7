//go:build long

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
)

// TestSoak does faults and switches at random to one topology for each guarantee and cluster, side by side.
// EGRET_SOAK_SEED sets the seed of the choices, though not of the timing. EGRET_SOAK_ROUNDS sets the least number of
// faults, and of switches, for each guarantee; the Heron-style spout gets a quarter as many.
func TestSoak(t *testing.T) {
	seed, rounds := setting(t, "EGRET_SOAK_SEED", rand.Uint64()), int(setting(t, "EGRET_SOAK_ROUNDS", 200))
	t.Logf("EGRET_SOAK_SEED=%d", seed)
	soakAll := func(t *testing.T, servers *devcluster.Cluster, seed uint64) {
		turns := new(sync.RWMutex)
		for i, p := range promises() {
			t.Run(p.name, func(t *testing.T) {
				t.Parallel()
				s := soak{chaos: startChaos(newSite(t, servers), p, seed+uint64(i)), turns: turns, done: map[string]int{}}
				if p.acked {
					s.endure(rounds / 4)
				} else {
					s.endure(rounds)
				}
			})
		}
	}
	t.Run("local", func(t *testing.T) {
		t.Parallel()
		soakAll(t, nil, seed)
	})
	t.Run("nomad", func(t *testing.T) {
		t.Parallel()
		soakAll(t, clustertest.Cluster(t, devcluster.NomadOptions{}), ^seed)
	})
}

func setting(t *testing.T, variable string, otherwise uint64) uint64 {
	n, err := strconv.ParseUint(cmp.Or(os.Getenv(variable), fmt.Sprint(otherwise)), 10, 64)
	if err != nil {
		t.Fatalf("%s must be a whole number: %v", variable, err)
	}
	return n
}

type soak struct {
	*chaos
	// turns is held for reading by a topology that uses the servers, and for writing by one that restarts them. So
	// all live through each restart, and none has its commands refused.
	turns  *sync.RWMutex
	now    control.Status
	faults int
	done   map[string]int // faults, by name
}

func (s *soak) endure(rounds int) {
	t, began := s.t, time.Now()
	s.inTurn(func() { s.now = s.awaitSteady() })
	possible := slices.DeleteFunc(faults(), func(f fault) bool { return !s.can(f) })
	for _, i := range s.random.Perm(len(possible)) { // so that none is left out by chance
		s.inTurn(func() { s.round(possible[i]) })
	}
	if s.servers != nil {
		restart := []fault{
			{name: "restart ZooKeeper", inject: (*chaos).restartZooKeeper},
			{name: "restart Nomad's server", inject: (*chaos).restartNomad},
		}[slices.Index(promises(), s.promise)%2]
		s.alone(func() { s.round(restart) })
	}
	s.repeatUntil(rounds*2/3, possible)

	// From here on the master and one container live through it all, to show whether anything piles up in them.
	possible = slices.DeleteFunc(possible, func(f fault) bool { return f.traits&killsMaster != 0 })
	var early, late []footprint
	s.inTurn(func() { s.spared = s.shrinkToOne() })
	s.repeatUntil(rounds*7/10, possible)
	s.inTurn(func() { early = s.footprints() })
	restores, switches := s.now.Restores, s.switches
	s.repeatUntil(rounds, possible)
	s.inTurn(func() { late = s.footprints() })
	restores, switches = s.now.Restores-restores, s.switches-switches
	for i, name := range []string{"the master", "a container"} {
		t.Logf("over %d restores and %d switches, %s went from %v to %v", restores, switches, name, early[i], late[i])
		if late[i].outgrows(early[i]) {
			t.Errorf("%s has grown", name)
		}
	}

	s.inTurn(func() {
		end := s.finish()
		s.checkStorage()
		t.Logf("%d faults, %d switches and %d restores in %v: %v",
			s.faults, s.switches, end.Restores, time.Since(began).Round(time.Second), s.done)
	})
}

func (s *soak) inTurn(f func()) {
	s.turns.RLock()
	defer s.turns.RUnlock()
	f()
}

func (s *soak) alone(f func()) {
	s.turns.Lock()
	defer s.turns.Unlock()
	f()
}

// repeatUntil goes on until there have been n faults and n switches in all.
func (s *soak) repeatUntil(n int, possible []fault) {
	var lots []fault
	for _, f := range possible {
		lots = append(lots, slices.Repeat([]fault{f}, f.weight)...)
	}
	for s.faults < n || s.switches < n {
		s.inTurn(func() {
			if s.random.IntN(6) == 0 {
				s.race()
			} else {
				s.round(lots[s.random.IntN(len(lots))])
			}
		})
	}
}

// round is a switch, and at once a fault. So the restore often has a checkpoint of the plan before.
func (s *soak) round(f fault) {
	s.resize(s.pickSizes(s.now))
	s.now = s.suffer(f, s.now)
	s.faults++
	s.done[f.name]++
}

// race kills a process at a random moment of an update. The update may then fail, and the topology must not.
func (s *soak) race() {
	if len(workers(s.now)) < 2 {
		s.resize(s.pickSizes(s.now))
	}
	victim := s.pickContainer(s.now)
	if s.spared == 0 && s.random.IntN(3) == 0 {
		victim = s.now.Containers[0]
	}
	before, updated := s.now, s.beginUpdate(s.pickSizes(s.now)...)
	time.Sleep(time.Duration(s.random.IntN(300)) * time.Millisecond)
	if s.signal(syscall.SIGKILL, victim.PID) { // or else the update has freed it
		s.faults++
		s.done["kill at some point of an update"]++
	}
	err := updated()
	s.now = s.awaitSteady()
	if resized := s.now.Components["tally"].Parallelism != before.Components["tally"].Parallelism; resized != (err == nil) {
		s.t.Errorf("the update gave the error %v, and %v became %v", err, before.Components, s.now.Components)
	} else if resized {
		s.switches++
	}
}

func (s *soak) resize(flags []string) {
	s.run("update", flags...)
	epoch := s.now.Epoch
	s.now = s.await("the new plan", func(now control.Status) bool {
		return now.State == control.Running && now.Epoch > epoch
	})
	s.switches++
}

// shrinkToOne leaves one instance of each component in one container, the spared one if there is one, and gives its id.
func (s *soak) shrinkToOne() int {
	flags := []string{"--container-number", "1"}
	for _, component := range s.now.Order {
		flags = append(flags, "--component-parallelism", component+":1")
	}
	for !s.spares(flags) {
		s.resize(s.pickSizes(s.now))
	}
	s.resize(flags)
	return workers(s.now)[0].ID
}

// A footprint is what a process holds.
type footprint struct {
	goroutines, files, heap float64
	series                  float64 // in the master's cache, which keeps those of past instances for hours, up to a limit
}

func (f footprint) String() string {
	return fmt.Sprintf("{%v goroutines, %v files, %.2f MiB, %v series}", f.goroutines, f.files, f.heap/(1<<20), f.series)
}

func (f footprint) outgrows(was footprint) bool {
	// Goroutines and files come and go with idle HTTP connections. A leak would be one for each restore or switch.
	const slack, heapSlack, perSeries = 5, 256 << 10, 3 << 10
	return f.goroutines > was.goroutines+slack || f.files > was.files+slack ||
		f.heap > was.heap+heapSlack+perSeries*(f.series-was.series)
}

// footprints measures the master and the spared container, with the topology at its smallest. It takes the least
// of some samples, as checkpoints and commands come and go.
func (s *soak) footprints() (least []footprint) {
	s.shrinkToOne()
	for _, c := range s.now.Containers {
		var goroutines, files, heap []float64
		for range 8 {
			s.awaitSteady()
			s.awaitAnswer(steer.Obeyed, func() { s.signal(steer.SignalCollect, c.PID) })
			page := s.scrape(c)
			goroutines, files = append(goroutines, page.sum("go_goroutines")), append(files, page.sum("process_open_fds"))
			heap = append(heap, page.sum("go_gc_heap_live_bytes"))
		}
		least = append(least, footprint{goroutines: slices.Min(goroutines), files: slices.Min(files), heap: slices.Min(heap)})
	}
	least[0].series = s.query(`count(last_over_time({__name__=~".+"}[3h]))`)
	return least
}
