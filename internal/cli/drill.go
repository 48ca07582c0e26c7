package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/drill"
	"github.com/egret-stream/egret/internal/sim/scenario"
)

func drillCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drill CLUSTER SCENARIO...",
		Short: "Try a policy on scenarios, on the real engine",
		Long: `Run scenarios on a cluster, one after another and in real time, and check what they expect, as
"egret policy test" does in the simulator. Each is a topology of its own, whose instances wait
instead of computing. The engine and the autopilot are told of no fault. The topology is purged at
the end, also on Ctrl-C. The exit status is 1 if any scenario fails.

On local a drill has the scenario's nodes, and on Nomad those that there are. It follows
instances_per_container; containers_per_node and start_delay are whatever the cluster gives. It
refuses a scenario that withholds metrics or resizes the cluster. The policy is in force as on any
topology, so its rules query their sources and its notifications are sent.`,
		Example: `  egret drill local policies/scenarios/default/cold-start.yaml
  egret drill dev black-friday.yaml --policy policy.yaml --json`,
		Args:              arguments("CLUSTER", "SCENARIO..."),
		ValidArgsFunction: completing(clusterNames, nil),
	}
	t := newTrial(c, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := cluster.Load(args[0])
		if err != nil {
			return err
		}
		scenarios, err := t.read(args[1:])
		for _, s := range scenarios {
			err = errors.Join(err, drill.Check(s))
		}
		if err != nil {
			return err
		}
		// Neither a second Ctrl-C nor a closed pipe may end the process before it has purged its topology.
		caught := make(chan os.Signal, 1)
		signal.Notify(caught, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
		defer signal.Stop(caught)
		return t.run(cmd.Context(), args[1:], func(ctx context.Context, s *scenario.Scenario) (*scenario.Result, error) {
			return drill.Run(ctx, config, s, drill.Watchers{Progress: c.progress, Watch: followDrill(c, s, args[0])})
		})
	}
	return cmd
}

// followDrill shows a drill's progress on standard error: in place on a terminal, and otherwise now and then.
func followDrill(c *console, s *scenario.Scenario, cluster string) func(drill.Scene) {
	const every = 30 * time.Second
	var next time.Duration
	return func(scene drill.Scene) {
		if next == 0 {
			c.notef("Drilling %s for %s; to look on, run `egret explain %s %s`.",
				oneLine(s.File), scenario.Clock(s.Duration), cluster, scene.Topology)
			next = every
		}
		parts := []string{"lag " + seconds(scene.Lag.Seconds()), counted(scene.Changes, "change")}
		for _, part := range scene.Away {
			parts = append(parts, "the "+part+" is away")
		}
		for i, name := range s.Names() {
			parts = append(parts, fmt.Sprintf("%s ×%d", name, scene.Parallelism[i]))
		}
		text := fmt.Sprintf("%s of %s: %s", stopwatch(scene.Elapsed), stopwatch(s.Duration), strings.Join(parts, ", "))
		if c.width > 0 {
			c.progress(text)
		} else if scene.Elapsed >= next {
			c.notef("%s", text)
			next = scene.Elapsed.Truncate(every) + every
		}
	}
}
