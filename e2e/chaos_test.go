package e2e

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/devcluster"
	"github.com/egret-stream/egret/internal/devcluster/clustertest"
)

// The other guarantees meet Nomad in the long tests.
func TestGuaranteeHoldsThroughEachFault(t *testing.T) {
	t.Parallel()
	t.Run("effectively-once on Nomad", func(t *testing.T) { sufferEachFault(t, sharedServers(t), effectivelyOnce()) })
	for _, p := range promises() {
		t.Run(p.name, func(t *testing.T) { sufferEachFault(t, nil, p) })
	}
}

func sufferEachFault(t *testing.T, servers *devcluster.Cluster, p promise) {
	t.Parallel()
	c := startChaos(newSite(t, servers), p, rand.Uint64())
	status := c.awaitSteady()
	for _, f := range faults() {
		if !c.can(f) {
			if f.traits&needsRoot != 0 {
				t.Run(f.name, func(t *testing.T) { t.Skip("it mounts a file system, which needs root on Linux") })
			}
			continue
		}
		began := time.Now()
		status = c.suffer(f, status)
		t.Logf("%s: steady again after %.1f s", f.name, time.Since(began).Seconds())
	}
	c.finish()
	c.checkStorage()
}

func TestTopologyRidesOutServerRestartsAndActsOnTheNextOverload(t *testing.T) {
	s := newSite(t, clustertest.Cluster(t, devcluster.NomadOptions{}))
	t.Parallel()
	s.configure("container: {instances: 3}")
	l := startLedger(s, effectivelyOnce(), []string{
		"--container-number", "2", "--policy", s.policy("limits: {containers: {min: 2}}"),
		"--config-property", "egret.heartbeat_timeout=" + heartbeatTimeout.String(),
	}, "--cost", tallyCost)

	l.restartZooKeeper(l.awaitSteady())
	l.restartNomad(l.awaitSteady())
	l.awaitSteady()

	small, smallAllocations := l.awaitAllocations()
	l.rate.Store(overload)
	l.awaitHelped(healthmgr.UnderProvisioned, healthmgr.Scale)
	l.await("a new container", func(s control.Status) bool { return len(s.Containers) > len(small.Containers) })
	large, largeAllocations := l.awaitAllocations()
	checkKept(t, small, large, smallAllocations, largeAllocations)
	if end := l.finish(); end.Restores != 0 {
		t.Errorf("there were %d restores, the last for: %v", end.Restores, end.Failure)
	}
}
