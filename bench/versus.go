package main

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"syscall"
	"time"

	"github.com/egret-stream/egret/bench/internal/probe"
)

const checkpointInterval = 5 * time.Second

// sideBySide lists the trials of the comparison. Those that Flink runs too follow their twins in flink/Bench.java.
func sideBySide() []trial {
	return []trial{
		{"one-container", throughput(1, "wordcount"), "throughput-1"},
		{"two-containers", throughput(2, "wordcount"), "throughput-2"},
		{"streamlets", throughput(2, "jobs", "streamlets"), ""},
		{"windows", brief(throughput(2, "jobs", "windows")), ""},
		{"join", brief(joinThroughput), ""},
		{"latency", latency, "latency-1ms"},
		{"rescale", func(l *lab) figures { return rescale(l, l.startTimed(sized(1, 1), 1e6, 200_000)) }, "rescale"},
		{"crash", crash, "crash-tuned"},
	}
}

func throughput(containers int, program string, args ...string) func(*lab) figures {
	return func(l *lab) figures {
		l.submit(program, sized(containers, 2), args...)
		return l.flatOut()
	}
}

func joinThroughput(l *lab) figures {
	flags := []string{"--container-number", "2"}
	for _, component := range []string{"orders", "payments", "count", "sink"} {
		flags = append(flags, "--component-parallelism", component+":2")
	}
	l.submit("jobs", flags, "join")
	return l.flatOut()
}

// flatOut measures a job by the tuples that its component "count" gets through, and by those that reach its sink.
func (l *lab) flatOut() figures {
	l.sleep(l.warm)
	pids := withDescendants(l.pids())
	cores := meter(pids...)
	l.watch()
	f := figures{"cores": cores(), "peak_rss_mib": peakMemory(pids)}
	for figure, component := range map[string]string{"words_per_s": "count", "results_per_s": "sink"} {
		f[figure] = l.query(`sum(rate(egret_tuples_in_total{component=%q}[%dms]))`, component, l.window.Milliseconds())
	}
	f["keys"] = l.query(`sum(egret_state_keys)`)
	l.expectRestores(0)
	return f
}

// brief shortens a measurement that is compared with nothing.
func brief(measure func(*lab) figures) func(*lab) figures {
	return func(l *lab) figures {
		defer func(warm, window time.Duration) { l.warm, l.window = warm, window }(l.warm, l.window)
		l.warm, l.window = l.warm/5, l.window/2
		return measure(l)
	}
}

func (l *lab) submitTimed(flags []string, vocabulary, rate int) *probe.Probe {
	file := l.path("probe")
	if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
		check(err)
	}
	p := must(probe.Open(file))
	l.submit("jobs", flags, "--probe", file, "--vocabulary", fmt.Sprint(vocabulary), "--rate", fmt.Sprint(rate), "timed")
	return p
}

// startTimed returns once the timed job has filled its state and is warm.
func (l *lab) startTimed(flags []string, vocabulary, rate int) *probe.Probe {
	p := l.submitTimed(flags, vocabulary, rate)
	l.catchUp(p)
	l.sleep(l.warm)
	return p
}

func (l *lab) catchUp(p *probe.Probe) {
	now := time.Now()
	l.await("the job to catch up", func() bool { return p.Reached().After(now) && time.Since(p.Reached()) < 200*time.Millisecond })
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func latency(l *lab) figures {
	p := l.startTimed(sized(2, 2), 100_000, 500_000)
	cores := meter(l.pids()...)
	p.Reset()
	l.watch()
	f := figures{
		"longest_ms": milliseconds(p.Longest()), "p50_ms": milliseconds(p.Quantile(0.5)), "p99_ms": milliseconds(p.Quantile(0.99)),
		"cores": cores(), "keys": float64(p.Keys()),
	}
	l.expectRestores(0)
	return f
}

// disturb acts at a random point between checkpoints, and watches until two seconds after the job has caught up.
func (l *lab) disturb(p *probe.Probe, act func()) figures {
	l.sleep(rand.N(checkpointInterval))
	keys, start := p.Keys(), time.Now()
	p.Reset()
	act()
	l.catchUp(p)
	took := time.Since(start)
	l.sleep(2 * time.Second)
	return figures{
		"keys": float64(keys), "caught_up_ms": milliseconds(took),
		"longest_ms": milliseconds(p.Longest()), "gap_new_records_ms": milliseconds(p.Gap()),
	}
}

func rescale(l *lab, p *probe.Probe) figures {
	f := l.disturb(p, func() { l.egret("update", sized(2, 2)...) })
	l.expectRestores(0)
	return f
}

func crash(l *lab) figures {
	p := l.startTimed(sized(2, 2), 100_000, 200_000)
	victim := l.pids()[2]
	f := l.disturb(p, func() {
		check(syscall.Kill(victim, syscall.SIGKILL))
		l.sleep(100 * time.Millisecond) // for the tuples in flight, which are no sign of recovery
	})
	l.expectRestores(1)
	return f
}
