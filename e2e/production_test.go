package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/egret-stream/egret/e2e/internal/steer"
	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
	"github.com/egret-stream/egret/internal/statemgr"
	"github.com/egret-stream/egret/internal/storage"
)

// newSecureSite makes a site with servers of its own: Nomad with ACLs and TLS, ZooKeeper with TLS and a login, and S3.
func newSecureSite(t *testing.T) *site {
	servers := clustertest.Cluster(t, devcluster.NomadOptions{Secure: true}, devcluster.WithS3, devcluster.WithSecureZooKeeper)
	read := func(file string) string {
		text, err := os.ReadFile(file)
		must(t, err)
		return string(text)
	}
	s := newHome(t, servers)
	s.cluster, s.state, s.env, s.nomad = "prod", servers.StateURL, servers.Env(), servers.Nomad.API()
	s.configure("%s", read(servers.File))

	tls := servers.ZooKeeper.Certificate
	s.login = statemgr.Credentials{CA: read(tls.CA), Cert: read(tls.Cert), Key: read(tls.Key)}
	s.login.User, s.login.Password, _ = strings.Cut(servers.ZooKeeper.Login, ":")
	var err error
	s.bucket, err = storage.Open(servers.StorageURL, storage.Credentials{AccessKey: servers.S3.AccessKey, SecretKey: servers.S3.SecretKey})
	must(t, err)
	return s
}

func TestATopologyLivesItsWholeLifeOnASecureCluster(t *testing.T) {
	s := newSecureSite(t)
	t.Parallel()
	s.configure("container: {instances: 3}")
	s.env = append(s.env, steer.EnvSecret+"="+plantedSecret)
	l := startLedger(s, effectivelyOnce(), []string{"--secret", steer.EnvSecret, "--container-number", "2"}, "--cost", tallyCost)
	l.checkDoors(l.awaitSteady())

	l.rate.Store(overload)
	l.awaitHelped(healthmgr.UnderProvisioned, healthmgr.Scale)
	l.rate.Store(calmRate)
	grown, _ := l.awaitAllocations()

	first := grown.Containers[0].Node
	drained := l.drain(first)
	must(t, s.servers.Nomad.Undrain(t.Context(), first))
	other := slices.IndexFunc(workers(drained), func(c control.Container) bool { return c.Node != drained.Containers[0].Node })
	drained = l.drain(workers(drained)[max(other, 0)].Node)

	l.run("upgrade", program(t, "ledger"), "--config-property", "egret.heartbeat_timeout="+heartbeatTimeout.String(), "--",
		"--dir", string(l.folder), "--cost", tallyCost, "--upgraded")
	upgraded := l.awaitSteady()
	if before, after := grown.Components["tally"].Parallelism, upgraded.Components["tally"].Parallelism; after != before || before == 1 {
		t.Errorf("tally had grown to %d, and has %d after the upgrade", before, after)
	}
	l.awaitHelped(healthmgr.UnderProvisioned, healthmgr.Scale) // which it remembers
	if upgraded.Restores != 0 {
		t.Errorf("there were %d restores, the last for: %v", upgraded.Restores, upgraded.Failure)
	}

	l.checkSecrecy()
	l.finish()
}

// drain has Nomad drain a node, and waits until the topology runs without it.
func (l *ledger) drain(node string) control.Status {
	l.t.Helper()
	began := time.Now()
	must(l.t, l.servers.Nomad.Drain(l.t.Context(), node))
	eventually(l.t, "the drain to end", func() error {
		n, err := l.servers.Nomad.Node(l.t.Context(), node)
		must(l.t, err)
		return unless(!n.Drain, "%s is still draining", node)
	})
	l.await("the containers to leave "+node, func(s control.Status) bool {
		return masterPID(s) != 0 && !slices.ContainsFunc(s.Containers, func(c control.Container) bool { return c.Node == node })
	})
	l.awaitSteady()
	s, _ := l.awaitAllocations()
	if l.t.Logf("%s was drained in %.1f s", node, time.Since(began).Seconds()); s.Restores != 0 {
		l.t.Fatalf("draining %s cost %d restores, the last for: %v", node, s.Restores, s.Failure)
	}
	return s
}

func TestANodeIsLeftBeforeItsDrainAndOneThatDiesCostsOneRestore(t *testing.T) {
	servers := clustertest.Cluster(t, devcluster.NomadOptions{HeartbeatGrace: 10 * time.Second})
	t.Parallel()
	l := startLedger(newSite(t, servers), effectivelyOnce(), []string{"--container-number", "3", "--component-parallelism", "tally:3"})
	before := l.awaitSteady() // with a container on each node

	closing, err := servers.Nomad.Node(t.Context(), before.Containers[0].Node)
	must(t, err)
	_, err = servers.Nomad.API().Nodes().ToggleEligibility(closing.ID, false, nil)
	must(t, err)
	l.await("the containers to leave the master's node", func(s control.Status) bool {
		return masterPID(s) != 0 && !slices.ContainsFunc(s.Containers, func(c control.Container) bool { return c.Node == closing.Name })
	})
	moved, _ := l.awaitAllocations()
	if moved.Restores != 0 || len(workers(moved)) != 3 {
		t.Fatalf("after %d restores, the containers are %+v", moved.Restores, moved.Containers)
	}

	if !slices.ContainsFunc(l.journal(), func(r healthmgr.Record) bool { return r.Action == "drain" }) {
		t.Errorf("the journal does not tell of it: %+v", l.journal())
	}

	doomed := workers(moved)[slices.IndexFunc(workers(moved), func(c control.Container) bool { return c.Node != moved.Containers[0].Node })]
	must(t, servers.Nomad.KillClient(t.Context(), doomed.Node))
	l.await("a restore", func(s control.Status) bool { return s.Restores > 0 })
	l.awaitFlow(workers(l.awaitSteady()), calmRate)
	if end := l.finish(); end.Restores != 1 {
		t.Errorf("there were %d restores, the last for: %v", end.Restores, end.Failure)
	}
}
