package container

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"runtime/metrics"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/egret-stream/egret/engine/internal/wire"
	"github.com/egret-stream/egret/internal/proctree"
)

// A usage measures what the process has used together with its descendants, which share its reservation. Its totals
// never fall as those come and go. Only Linux tells of living descendants, of waiting, and of the machine's idling.
type usage struct {
	mu sync.Mutex

	cpu    time.Duration            // the total
	seen   time.Duration            // what cpuTime last gave
	wait   time.Duration            // the total
	waited map[string]time.Duration // by each living thread
}

func (u *usage) measure(s *wire.Stats) {
	u.mu.Lock()
	defer u.mu.Unlock()
	descendants := proctree.Descendants(os.Getpid())
	u.addCPU(descendants)
	u.addWait(append(descendants, os.Getpid()))
	s.CPU, s.CPUWait, s.Memory, s.Cores = u.cpu, u.wait, ownMemory()+privateMemory(descendants), runtime.NumCPU()
	var uptime, idle float64
	if scanFile("/proc/uptime", &uptime, &idle) {
		s.Idle = idle
	}
}

func (u *usage) addCPU(descendants []int) {
	now := cpuTime(descendants)
	if now < u.seen {
		// A process's time passes to the parent that waits for it, and may have done so between the two being read. If
		// the sum stays lower, an orphan has taken its time away.
		now = cpuTime(descendants)
	}
	u.cpu, u.seen = u.cpu+max(now-u.seen, 0), now
}

// cpuTime sums the time of this process, of its descendants, and of those that any of them has waited for.
func cpuTime(descendants []int) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var r syscall.Rusage
		if syscall.Getrusage(who, &r) == nil {
			total += time.Duration(r.Utime.Nano() + r.Stime.Nano())
		}
	}
	const tick = 10 * time.Millisecond
	for _, pid := range descendants {
		if p, err := procfs.NewProc(pid); err == nil {
			if s, err := p.Stat(); err == nil {
				total += tick * (time.Duration(s.UTime+s.STime) + time.Duration(s.CUTime+s.CSTime))
			}
		}
	}
	return total
}

func (u *usage) addWait(pids []int) {
	waited := make(map[string]time.Duration, len(u.waited))
	for _, pid := range pids {
		for _, name := range proctree.Threads(pid) {
			var running, waiting time.Duration
			if scanFile(name+"/schedstat", &running, &waiting) {
				u.wait, waited[name] = u.wait+max(waiting-u.waited[name], 0), waiting
			}
		}
	}
	u.waited = waited
}

func ownMemory() int64 {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	return int64(memory[0].Value.Uint64() - memory[1].Value.Uint64())
}

// privateMemory leaves out mapped files, such as an interpreter, of which all instances share one copy.
func privateMemory(pids []int) (bytes int64) {
	for _, pid := range pids {
		var size, resident, shared int64
		if scanFile(fmt.Sprintf("/proc/%d/statm", pid), &size, &resident, &shared) {
			bytes += (resident - shared) * int64(os.Getpagesize())
		}
	}
	return bytes
}

func scanFile(name string, into ...any) bool {
	f, err := os.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	_, err = fmt.Fscan(bufio.NewReaderSize(f, 128), into...)
	return err == nil
}
