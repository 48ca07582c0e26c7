// Package drill owns running a scenario on a real cluster. The running program is submitted as a topology of the
// scenario's shape, whose instances wait instead of computing, and the run is judged as the simulator's is.
//
// Faults reach the workload through files in the cluster's storage, which neither the engine nor the autopilot reads.
// All processes follow the scenario by their own clocks from the topology's activation, so those clocks must agree.
package drill

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"strings"
	"time"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/packing"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

const (
	longest      = 24 * time.Hour
	startTimeout = 10 * time.Minute
	purgeTimeout = 2 * time.Minute
)

// Watchers follow a run. Either may be nil.
type Watchers struct {
	Progress admin.Progress // hears what the start and the purge wait for
	Watch    func(Scene)    // is called about once a second
}

// A Scene is a run at one moment.
type Scene struct {
	Topology    string // its name
	Elapsed     time.Duration
	Lag         time.Duration
	Parallelism []int    // in the order of the scenario's components
	Away        []string // what does not answer, such as "master"
	Changes     int      // that the autopilot has made so far
}

// Check refuses a scenario that a drill cannot play without the engine's help.
func Check(s *scenario.Scenario) error {
	var errs []error
	refuse := func(format string, args ...any) {
		errs = append(errs, fmt.Errorf("%s: %s; run it with `egret policy test`", s.File, fmt.Sprintf(format, args...)))
	}
	if s.Duration > longest {
		refuse("it lasts %s, and a drill runs in real time, for at most %s", scenario.Clock(s.Duration), scenario.Clock(longest))
	}
	for _, e := range s.Events {
		switch at := scenario.Clock(e.At); {
		case e.Metrics != "":
			refuse("a drill cannot withhold metrics at %s, since they travel in the heartbeats that keep containers alive", at)
		case e.Cluster != nil:
			refuse("a drill cannot resize the cluster at %s, since Nomad's nodes are not its own and those of local "+
				"never fill up", at)
		}
	}
	return errors.Join(errs...)
}

// Run plays a scenario, with its own policy and seed, for as long as it lasts. The running program must call [Serve]
// when it is given [Program] as its first argument. However Run ends, it has purged its topology or says that it
// could not; in that case alone it may return both a result and an error.
func Run(ctx context.Context, config cluster.Config, s *scenario.Scenario, w Watchers) (_ *scenario.Result, err error) {
	if err := Check(s); err != nil {
		return nil, err
	}
	parsed, err := s.ParsePolicy(s.Policy)
	if err != nil {
		return nil, err
	}
	if config.Container.Instances = s.Cluster.InstancesPerContainer; config.Scheduler == cluster.SchedulerLocal {
		config.Nodes = s.Cluster.Nodes
	}
	client, err := admin.New(config)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	client.Progress = w.Progress

	d := &drill{Watchers: w, scenario: s, policy: parsed, client: client, name: "drill-" + strings.ToLower(rand.Text()[:12])}
	// Among the submissions, `egret kill --purge` finds the files even of a drill that was itself killed.
	d.board = board{client.Storage, path.Join(client.Topology(d.name).Submissions(), "drill")}
	nodes, err := client.Scheduler.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.start(ctx); err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, d.purge(ctx)) }()
	result, err := d.play(ctx)
	if err != nil {
		return nil, err
	}
	if result.Seed = s.Seed; len(nodes) != s.Cluster.Nodes {
		result.Notes = append(result.Notes,
			fmt.Sprintf("%s has %d nodes, and the scenario %d", client.Label(), len(nodes), s.Cluster.Nodes))
	}
	return result, nil
}

// A drill is one run.
type drill struct {
	Watchers
	scenario *scenario.Scenario
	policy   *policyfile.Policy
	client   *admin.Client
	name     string // of its topology
	board    board
}

// start submits the running program. If it fails, it leaves nothing behind.
func (d *drill) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("timed out after %s", scenario.Clock(startTimeout)))
	defer cancel()
	self, err := os.Executable()
	if err != nil {
		return err
	}
	request := admin.SubmitRequest{
		Name:    d.name,
		Program: admin.Program{Path: self, Args: []string{Program, d.client.Config.Storage, d.board.folder}},
	}
	if p := d.scenario.Policy; p != (scenario.Policy{}) {
		request.Policy = &record.Policy{File: p.File, Text: p.Text}
	}
	if err = d.board.postScript(ctx, script{d.scenario, instanceSize(d.client.Config.Container)}); err == nil {
		_, err = d.client.Submit(ctx, request)
	}
	if err != nil {
		return errors.Join(err, d.client.Storage.Delete(context.WithoutCancel(ctx), d.client.Topology(d.name).Submissions()))
	}
	return nil
}

// instanceSize is so small that only their number limits the instances in a container, as in the simulator.
func instanceSize(c cluster.Container) plan.Resources {
	size, shares := packing.Size{Resources: plan.Resources{CPU: c.CPU, Memory: c.Memory}}.OrDefault(), 2*c.Instances
	return plan.Resources{CPU: size.CPU / float64(shares), Memory: size.Memory / int64(shares)}
}

// purge ends the topology and deletes its files, also when ctx has ended.
func (d *drill) purge(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), purgeTimeout)
	defer cancel()
	if _, err := d.client.Kill(ctx, d.name, true); err != nil && !errors.Is(err, admin.ErrNotFound) {
		return fmt.Errorf("%s may still be running: %w: egret kill --purge %s %s", d.name, err, d.client.Label(), d.name)
	}
	return nil
}
