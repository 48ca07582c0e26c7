// Package probe times the tuples that reach a benchmark's sink, as Probe.java does for Flink. Its counters are in a
// mapped file, so they outlive a process that is killed, and are read without asking the engine.
package probe

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

const (
	// Sinks is the most instances that a probed sink may have.
	Sinks = 2

	buckets     = 200_000
	bucketWidth = 10 * time.Microsecond
)

// A Probe is the counters of all of a sink's instances.
type Probe [Sinks]counters

// counters are written by one instance. Times are Unix nanoseconds.
type counters struct {
	keys      atomic.Int64
	longest   atomic.Int64 // latency
	newest    atomic.Int64 // the latest due time
	lastNew   atomic.Int64 // when a tuple last came that was no replay
	gap       atomic.Int64 // the longest time in which no instance had such a tuple
	histogram [buckets]atomic.Int64
}

// Open maps a probe's file for the life of the process, and creates it if need be.
func Open(path string) (*Probe, error) {
	const size = unsafe.Sizeof(Probe{})
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	memory, err := syscall.Mmap(int(f.Fd()), 0, int(size), syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	if err := errors.Join(err, f.Truncate(int64(size))); err != nil {
		return nil, err
	}
	return (*Probe)(unsafe.Pointer(&memory[0])), nil
}

// Arrived notes that an instance has got a tuple, which may be the first of its key.
func (p *Probe) Arrived(instance int, due, now int64, first bool) {
	own, other := &p[instance], &p[Sinks-1-instance]
	own.histogram[min(max(now-due, 0)/int64(bucketWidth), buckets-1)].Add(1)
	raise(&own.longest, now-due)
	if first {
		own.keys.Add(1)
	}
	if due > own.newest.Load() && due > other.newest.Load() {
		own.newest.Store(due)
		raise(&own.gap, now-max(own.lastNew.Swap(now), other.lastNew.Load()))
	}
}

func raise(counter *atomic.Int64, to int64) {
	if to > counter.Load() {
		counter.Store(to)
	}
}

// Reset starts a new window for Quantile, Longest and Gap.
func (p *Probe) Reset() {
	for i := range p {
		for b := range p[i].histogram {
			p[i].histogram[b].Store(0)
		}
		p[i].longest.Store(0)
		p[i].gap.Store(0)
	}
}

// Quantile gives the latency that a share of the window's tuples did not exceed, rounded up.
func (p *Probe) Quantile(share float64) time.Duration {
	var total int64
	atMost := make([]int64, buckets)
	for b := range atMost {
		total += p[0].histogram[b].Load() + p[1].histogram[b].Load()
		atMost[b] = total
	}
	b := 0
	for float64(atMost[b]) < share*float64(total) {
		b++
	}
	return time.Duration(b+1) * bucketWidth
}

// Longest gives the highest latency of any tuple in the window.
func (p *Probe) Longest() time.Duration {
	return time.Duration(max(p[0].longest.Load(), p[1].longest.Load()))
}

// Gap gives the longest time in the window without new output.
func (p *Probe) Gap() time.Duration { return time.Duration(max(p[0].gap.Load(), p[1].gap.Load())) }

// Keys counts the keys that have been seen.
func (p *Probe) Keys() int64 { return p[0].keys.Load() + p[1].keys.Load() }

// Reached gives the due time of the newest tuple that has arrived.
func (p *Probe) Reached() time.Time {
	return time.Unix(0, max(p[0].newest.Load(), p[1].newest.Load()))
}
