package e2e

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/internal/control"
)

// checkDropped asks for more containers, and checks that the change fails for a cause and leaves all as it was.
func (l *ledger) checkDropped(containers int, cause string) {
	t := l.t
	t.Helper()
	before, allocations, processes := l.awaitSteady(), l.allocations(), l.processes()
	_, err := l.try("update", "--container-number", fmt.Sprint(containers), "--component-parallelism", "tally:4")
	if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "exit status 1") {
		t.Fatalf("the update gave %v, want a failure that says %q", err, cause)
	}
	eventually(t, "the old processes and allocations to be the only ones", func() error {
		nowProcesses, nowAllocations := l.processes(), l.allocations()
		return unless(maps.Equal(nowProcesses, processes) && maps.Equal(nowAllocations, allocations),
			"%v and %v have become %v and %v", processes, allocations, nowProcesses, nowAllocations)
	})
	if l.nomad != nil {
		job, _, err := l.nomad.Jobs().Info(l.Job(), nil)
		must(t, err)
		for _, group := range job.TaskGroups {
			if *group.Count > 0 && allocations[*group.Name] == "" {
				t.Errorf("the job still asks for the group %s", *group.Name)
			}
		}
	}
	after := l.awaitSteady()
	if after.Epoch != before.Epoch || after.Restores != 0 || after.Components["tally"].Parallelism != 1 {
		t.Errorf("%+v has become %+v", before, after)
	}
	l.awaitFlow(workers(after), calmRate)
	if explained := l.run("explain"); !strings.Contains(explained, cause) {
		t.Errorf("explain does not say %q:\n%s", cause, explained)
	}
}

func TestChangeThatFindsNoRoomIsDropped(t *testing.T) {
	t.Parallel()
	s := newSite(t, sharedServers(t))
	s.configure("container: {memory: 8200MiB}") // just over half of a node
	l := startLedger(s, effectivelyOnce(), nil)
	l.checkDropped(4, "cannot be placed")
	l.finish()
}

func TestChangeWhoseContainerNeverComesIsDropped(t *testing.T) {
	onBothClusters(t, func(_ *testing.T, s *site) {
		l := startLedger(s, effectivelyOnce(), []string{"--config-property", "egret.prepare_timeout=3s"})
		unhold := l.set(steer.Hold, "")
		l.checkDropped(2, "container 2 did not come")
		unhold()
		l.run("update", "--container-number", "2", "--runtime-config", "egret.prepare_timeout:"+patience.String())
		l.finish()
	})
}

func TestExplainGivesACrashsCauseAfterNomadHasCollectedItsLog(t *testing.T) {
	t.Parallel()
	l := startLedger(newSite(t, sharedServers(t)), effectivelyOnce(), nil)
	allocation := l.allocations()["c1"]
	l.set(steer.Panic, "")
	l.await("a restore", func(s control.Status) bool { return s.Restores == 1 && s.State == control.Running })
	eventually(t, "the panic to be in the container's log", func() error {
		log := l.run("logs", "1")
		return unless(strings.Contains(log, steer.PanicText), "it has:\n%s", log)
	})

	// Nomad frees the containers of a finished topology, and in time collects them.
	l.finish()
	eventually(t, "Nomad to collect the allocation", func() error {
		_ = l.nomad.Allocations().GC(&api.Allocation{ID: allocation}, nil) // refused too early, or a second time
		_, err := l.try("logs", "1")
		gone := err != nil && strings.Contains(err.Error(), "no longer has these logs")
		return unless(gone, "egret logs gives the error %v", err)
	})
	explained := l.run("explain")
	for _, want := range []string{steer.PanicText, "tally-0", "main.misbehave", "of split"} {
		if !strings.Contains(explained, want) {
			t.Errorf("explain does not say %q:\n%s", want, explained)
		}
	}
}

func TestStatusSaysHowAKilledContainerEnded(t *testing.T) {
	onBothClusters(t, func(_ *testing.T, s *site) {
		l := startLedger(s, effectivelyOnce(), []string{"--container-number", "2"})
		killed := workers(l.awaitSteady())[1]
		l.signal(syscall.SIGKILL, killed.PID)
		l.await("the cause", func(s control.Status) bool {
			return s.Failure != nil && s.Failure.Container == killed.ID && s.Failure.Exit == "signal: killed"
		})
		if end := l.finish(); end.Restores != 1 {
			s.t.Errorf("one kill cost %d restores, the last for: %v", end.Restores, end.Failure)
		}
	})
}

func TestDamagedNewestCheckpointStopsTheTopologyAndIsNamed(t *testing.T) {
	t.Parallel()
	// Containers read the shards, and a new master the manifest.
	for file, reader := range map[string]int{"shards": 1, "manifest": 0} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			l := startLedger(newSite(t, nil), effectivelyOnce(), nil)
			l.awaitFlow(workers(l.awaitSteady()), calmRate)
			running := l.awaitSteady()
			l.suspendCheckpoints()
			r := l.record()
			if len(r.Checkpoints) < 2 {
				t.Fatalf("there is no older checkpoint to fall back to: %+v", r.Checkpoints)
			}
			files := l.openCheckpoint(r.Committed()).Files()
			name := files[slices.IndexFunc(files, func(name string) bool {
				return path.Dir(name) == r.Committed().Folder && strings.Contains(name, "manifest") == (file == "manifest")
			})]
			data, err := os.ReadFile(l.path("disk", name))
			must(t, err)
			data[len(data)/2] ^= 1
			must(t, os.WriteFile(l.path("disk", name), data, 0o644))

			l.signal(syscall.SIGKILL, running.Containers[reader].PID)
			failed := l.await("the topology to fail", func(s control.Status) bool { return s.State == control.Failed })
			if !strings.Contains(failed.Failure.Message, name) || failed.Checkpoint != r.Committed().ID {
				t.Errorf("it failed at checkpoint %d with %q, want %d and %s",
					failed.Checkpoint, failed.Failure, r.Committed().ID, name)
			}
			if _, err := l.try("status", "--check"); err == nil {
				t.Error("status --check passes")
			}
			l.awaitNothingRunning()
		})
	}
}

func TestMemoryStaysBoundedBehindAStalledConsumer(t *testing.T) {
	t.Parallel()
	const padding, backlog, bound = 16 << 10, 64 << 10, 64 << 20 // so 1 GiB waits
	s := newSite(t, nil)
	l := startLedger(s, effectivelyOnce(), []string{
		"--policy", s.policy(`mode: "off"`), "--container-number", "3", "--component-parallelism", "records:2",
	}, "--padding", fmt.Sprint(padding))
	containers := workers(l.awaitSteady())
	l.awaitFlow(containers, calmRate)
	before := l.scrape(containers...)

	release := l.stall()
	must(t, l.folder.Offer(backlog))
	grown := 0.0
	l.await("the backlog to age", func(s control.Status) bool {
		const memory = "process_resident_memory_bytes"
		grown = max(grown, l.scrape(containers...).sum(memory)-before.sum(memory))
		return s.LagSeconds != nil && *s.LagSeconds > 8
	})
	if waiting := l.scrape(containers...).sum("egret_source_backlog_tuples"); grown > bound || waiting < backlog*0.9 {
		t.Errorf("the containers grew by %.0f MiB, and left %v records of %d in the source", grown/(1<<20), waiting, backlog)
	}
	release()
	if end := l.finish(); end.Restores != 0 {
		t.Errorf("there were %d restores, the last for: %v", end.Restores, end.Failure)
	}
	t.Logf("the containers grew by %.1f MiB", grown/(1<<20))
}
