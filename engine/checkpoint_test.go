package engine

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/egret-stream/egret/engine/internal/embedded"
	"github.com/egret-stream/egret/internal/checkpoint"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/storage"
)

// A watchedStorage can be made to refuse the files of checkpoints, or only their manifests.
type watchedStorage struct {
	storage.Storage
	refusing, refusingManifests atomic.Bool
}

func newWatchedStorage() *watchedStorage { return &watchedStorage{Storage: storage.NewMemory()} }

func (s *watchedStorage) Put(ctx context.Context, name string, data ...[]byte) error {
	if s.refusing.Load() && strings.Contains(name, "/checkpoints/") || s.refusingManifests.Load() && path.Base(name) == "manifest.json" {
		return errInjected
	}
	return s.Storage.Put(ctx, name, data...)
}

func (r *rig) open(c record.Checkpoint) *checkpoint.Checkpoint {
	r.t.Helper()
	opened, err := checkpoint.Open(r.ctx, r.Storage, c.Folder)
	r.must(err)
	return opened
}

// wantStored checks how many of count's key groups the next checkpoint writes, and how many it takes from others.
func (r *rig) wantStored(when string, written, inherited int) {
	r.t.Helper()
	var got [2]int
	for _, f := range r.open(r.checkpoint().Committed()).Component("count").Files {
		got[strings.Count(f.Name, "/")] += len(f.Shards)
	}
	wantInOrder(r.t, "the shards written and inherited "+when, got[:], written, inherited)
}

func TestAShardIsStoredAgainUnlessACommittedCheckpointHasItAsItIs(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, input, files := New("incremental"), new(feed[int]), newWatchedStorage()
		out := addCounter(top, AddSpout(top, "read", input), Parallelism(2))
		r := launchWith(t, top, embedded.Options{Containers: 2, Storage: files})
		input.add(upTo(200)...)
		r.wantStored("at first", 16, 0)
		r.wantStored("with no input", 0, 16)
		input.add(7)
		r.wantStored("after one tuple", 1, 15)

		files.refusingManifests.Store(true)
		input.add(8)
		r.await(inCheckpoint)
		settle() // the shard is in a file, of a checkpoint that will never be committed
		r.crash("c1")
		files.refusingManifests.Store(false)
		r.wantStored("after a failed checkpoint", 1, 15)

		r.crash("c2")
		input.add(upTo(200)...)
		input.end()
		r.finish(2)
		wantInAnyOrder(t, "the output", out.output(), countsOf(upTo(200), []int{7, 8}, upTo(200))...)
	})
}

func TestStorageKeepsWhatTheRetainedCheckpointsNeedAndNothingElse(t *testing.T) {
	simulate(t, func(t *testing.T) {
		top, input := New("retention"), new(feed[int])
		top.SetConfig("egret.checkpoints_retained", "2")
		addCounter(top, AddSpout(top, "read", input))
		r := launchIn(t, top, 2)
		for round := range 16 {
			input.add(upTo(200)[:200>>(round/2)]...) // ever fewer keys, so that old files stay partly in use
			if round%5 == 1 {
				r.resize("count", 1+round%3)
			} else if round == 8 {
				r.crash("c1")
			}
			rec := r.checkpoint()
			settle()
			folder := r.Topology.Folder(rec.Submission)
			needed := []string{folder.Spec(), folder.Master(rec.Term), rec.Plan}
			for _, c := range rec.Checkpoints {
				needed = append(needed, r.open(c).Files()...)
			}
			stored, err := r.Storage.List(r.ctx, string(folder))
			r.must(err)
			wantInOrder(t, "the files", stored, slices.Compact(slices.Sorted(slices.Values(needed)))...)
			if len(rec.Checkpoints) != min(round+1, 2) {
				t.Errorf("%d checkpoints are retained", len(rec.Checkpoints))
			}
		}
	})
}

func TestADamagedNewestCheckpointStopsTheTopologyAndIsNamed(t *testing.T) {
	type damage struct {
		file     int // among the checkpoint's, of which the manifest is the first
		contents []byte
		victim   string
		want     string
	}
	const manifest, position, state = 0, 1, 2
	simulateEach(t, map[string]damage{
		"no manifest":               {manifest, nil, "c1", "is missing"},
		"no manifest, a new master": {manifest, nil, launch.Master, "is missing"},
		"garbled manifest":          {manifest, []byte("{"), "c1", "is damaged: it is not a manifest"},
		"no position":               {position, nil, "c1", "is missing"},
		"no state":                  {state, nil, "c1", "is missing"},
		"short state":               {state, []byte{1}, "c1", "is damaged: it is cut short"},
		"garbled state":             {state, make([]byte, 100), "c1", "is damaged: the checksum of shard"},
	}, func(t *testing.T, d damage) {
		top, input := New("damage"), new(feed[string])
		out := addCounter(top, AddSpout(top, "read", input))
		r := launchIn(t, top, 1)
		input.add("a")
		r.checkpoint() // an older one, to which it must not fall back
		input.add("a")
		name := r.open(r.checkpoint().Committed()).Files()[d.file]
		settle()
		if r.must(r.Storage.Delete(r.ctx, name)); d.contents != nil {
			r.must(r.Storage.Put(r.ctx, name, d.contents))
		}
		r.must(r.Scheduler.Restart(r.ctx, "", d.victim))
		rec := r.await(func(rec *record.Record) bool { return rec.Phase == record.Failed })
		wantMention(t, rec.Failure, r.Storage.Address(name)+" "+d.want)
		time.Sleep(10 * time.Second)
		wantInOrder(t, "the output", out.output(), "a=1", "a=2")
	})
}

func TestASavepointRestoresAtAnotherParallelism(t *testing.T) {
	simulateEach(t, map[string]int{"fewer": 1, "more": 7}, func(t *testing.T, parallelism int) {
		input := new(feed[int])
		top := New("first")
		before := addCounter(top, AddSpout(top, "read", input), Parallelism(3))
		r := launchIn(t, top, 2)
		input.add(upTo(50)...)
		r.checkpoint()
		input.add(1, 2)
		settle()
		saved, err := r.Master().Savepoint(r.ctx, struct{}{})
		r.must(err)
		wantInAnyOrder(t, "the output at the savepoint", before.output(), countsOf(upTo(50), []int{1, 2})...)
		r.Close()
		r.must(r.Storage.Delete(r.ctx, r.Topology.Submissions()))
		savepoint := r.open(record.Checkpoint{Folder: path.Join(r.Topology.Savepoints(), path.Base(saved.Address))})

		top = New("second")
		after := addCounter(top, AddSpout(top, "read", input, Parallelism(2)), Parallelism(parallelism))
		r = launchWith(t, top, embedded.Options{Containers: 3, Restore: savepoint})
		input.add(3)
		r.checkpoint() // which builds on the savepoint
		r.crash("c1")
		input.add(upTo(50)...)
		input.end()
		r.finish(1)
		wantInAnyOrder(t, "all output", append(before.output(), after.output()...), countsOf(upTo(50), []int{1, 2, 3}, upTo(50))...)
	})
}
