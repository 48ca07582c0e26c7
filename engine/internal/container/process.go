package container

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/egret-stream/egret/engine/internal/wire"
)

// measureProcess fills in what the process and its machine have used. Only Linux tells of waiting and idling.
func measureProcess(s *wire.Stats) {
	var usage syscall.Rusage
	if syscall.Getrusage(syscall.RUSAGE_SELF, &usage) == nil {
		s.CPU = time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(memory)
	s.Memory, s.Cores = int64(memory[0].Value.Uint64()-memory[1].Value.Uint64()), runtime.NumCPU()

	threads, _ := filepath.Glob("/proc/self/task/*/schedstat") // the pattern is well formed
	for _, name := range threads {
		var running, waiting time.Duration
		if scanFile(name, &running, &waiting) {
			s.CPUWait += waiting
		}
	}
	var uptime, idle float64
	if scanFile("/proc/uptime", &uptime, &idle) {
		s.Idle = idle
	}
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
