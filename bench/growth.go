package main

import (
	"fmt"
	"path"
	"syscall"
	"time"

	"github.com/egret-stream/egret/internal/statemgr"
)

// growthTrials lists the trials that show how Egret's costs grow.
func growthTrials() []trial {
	return []trial{
		{name: "1M keys, flat out", egret: filled(1e6)},
		{name: "10M keys, flat out", egret: filled(1e7)},
		{name: "1M keys, paced", egret: state(1e6)},
		{name: "10M keys, paced", egret: state(1e7)},
		{name: "10 instances in 2 containers", egret: width(10, 2)},
		{name: "100 instances in 2 containers", egret: width(100, 2)},
		{name: "1,000 instances in 2 containers", egret: width(1000, 2)},
		{name: "100 instances in 20 containers", egret: width(100, 20)},
		{name: "words", egret: throughput(2, "wordcount")},
		{name: "structs of six fields", egret: throughput(2, "jobs", "structs")},
		{name: "tuples of 1 KB", egret: throughput(2, "jobs", "large")},
		{name: "acked tuples", egret: throughput(2, "jobs", "acked")},
		{name: "idle", egret: idle},
	}
}

// filled measures the word count once its state has nearly every key. The text has five words for each, and so 99.3%.
func filled(keys int) func(*lab) figures {
	return func(l *lab) figures {
		l.submit("wordcount", sized(2, 2), "--vocabulary", fmt.Sprint(keys))
		l.await("the state to fill", func() bool {
			l.sleep(time.Second)
			return l.query(`sum(egret_state_keys) or vector(0)`) > 0.98*float64(keys)
		})
		return l.flatOut()
	}
}

// state measures what keys cost in memory, in a checkpoint and in a rescale.
func state(keys int) func(*lab) figures {
	return func(l *lab) figures {
		p := l.submitTimed(append(sized(1, 1), "--deploy-deactivated"), keys, 200_000)
		empty := l.liveHeap()
		l.egret("activate")
		l.catchUp(p)
		l.sleep(l.warm)
		p.Reset()
		last := l.status().Checkpoint
		l.await("a whole checkpoint", func() bool {
			l.sleep(time.Second)
			return l.status().Checkpoint >= last+2
		})
		stall := p.Longest()
		perKey := (l.liveHeap() - empty) / float64(p.Keys())
		f := rescale(l, p)
		return figures{
			"keys": f["keys"], "bytes_per_key": perKey, "checkpoint_stall_ms": milliseconds(stall),
			"rescale_pause_ms": f["longest_ms"], "rescale_ms": f["caught_up_ms"],
		}
	}
}

// liveHeap has the one worker collect its garbage a few times, and gives the least that was left, since a checkpoint
// may be in the making.
func (l *lab) liveHeap() float64 {
	worker := l.pids()[1]
	for range 2 {
		check(syscall.Kill(worker, syscall.SIGUSR1))
		l.sleep(2500 * time.Millisecond)
	}
	return l.query(`min_over_time(go_gc_heap_live_bytes{container="1"}[3s])`)
}

// width measures a light word count of many instances, in which every split has a channel to every count.
func width(instances, containers int) func(*lab) figures {
	return func(l *lab) figures {
		n := (instances - 2) / 2
		start := time.Now()
		l.submit("wordcount", []string{
			"--container-number", fmt.Sprint(containers),
			"--component-parallelism", fmt.Sprint("split:", n), "--component-parallelism", fmt.Sprint("count:", n),
		}, "--rate", "1000")
		f := figures{"submit_ms": milliseconds(time.Since(start)), "channels": float64(n*n + 2*n)}
		l.sleep(l.warm)
		pids := l.pids()
		master, workers := meter(pids[0]), meter(pids[1:]...)
		l.sleep(l.window)
		f["master_cores"], f["worker_cores"] = master(), workers()
		f["master_rss_mib"], f["workers_rss_mib"] = peakMemory(pids[:1]), peakMemory(pids[1:])
		f["checkpoint_ms"] = 1000 * l.query(`egret_checkpoint_duration_seconds`)
		start = time.Now()
		l.egret("update", "--component-parallelism", fmt.Sprint("count:", n+1), "--container-number", fmt.Sprint(containers))
		f["switch_ms"], f["largest_node_bytes"] = milliseconds(time.Since(start)), l.largestNode()
		l.expectRestores(0)
		return f
	}
}

// largestNode looks at the nodes of local's state manager, which hold the same bytes as ZooKeeper's would.
func (l *lab) largestNode() float64 {
	state := must(statemgr.Open("file://"+l.path("local", "state"), statemgr.Credentials{}))
	defer state.Close()
	largest, top := 0, "topologies/default/default/wordcount"
	for _, name := range append(must(state.List(l.ctx, top)), "") {
		data, _, err := state.Get(l.ctx, path.Join(top, name))
		check(err)
		largest = max(largest, len(data))
	}
	return float64(largest)
}

func idle(l *lab) figures {
	l.submit("wordcount", sized(2, 2), "--rate", "0.001")
	l.sleep(l.warm)
	pids := l.pids()
	master, first, second := meter(pids[0]), meter(pids[1]), meter(pids[2])
	l.sleep(l.window)
	return figures{"master_cores": master(), "worker_cores": max(first(), second())}
}
