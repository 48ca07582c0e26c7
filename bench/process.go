package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/proctree"
)

// pids gives the topology's processes, the master first.
func (l *lab) pids() (pids []int) {
	for _, c := range l.status().Containers {
		pids = append(pids, c.PID)
	}
	return pids
}

// withDescendants adds the processes that instances run in.
func withDescendants(pids []int) (all []int) {
	for _, pid := range pids {
		all = append(append(all, pid), proctree.Descendants(pid)...)
	}
	return all
}

// peakMemory adds up the most MiB that each of some processes has had resident.
func peakMemory(pids []int) (total float64) {
	for _, pid := range pids {
		_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), "VmHWM:")
		total += must(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
	}
	return total
}

// meter returns a function that gives the cores that some processes have used since.
func meter(pids ...int) (cores func() float64) {
	seconds := func() (total float64) {
		const utime, stime, ticksPerSecond = 11, 12, 100 // fields after the command's name
		for _, pid := range pids {
			stat := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))))
			fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
			total += must(strconv.ParseFloat(fields[utime], 64)) + must(strconv.ParseFloat(fields[stime], 64))
		}
		return total / ticksPerSecond
	}
	start, before := time.Now(), seconds()
	return func() float64 { return (seconds() - before) / time.Since(start).Seconds() }
}
