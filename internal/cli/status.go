package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/cluster"
	"github.com/egret-stream/egret/internal/control"
)

func listCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list CLUSTER",
		Short: "List the topologies of a cluster, role and environment",
		Example: `  egret list local
  egret list prod/billing/live --json`,
		Args:              arguments("CLUSTER"),
		ValidArgsFunction: completing(clusterNames),
	}
	asJSON := jsonFlag(cmd)
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, _ []string) error {
		statuses, err := client.List(ctx)
		switch {
		case err != nil && len(statuses) == 0:
		case *asJSON:
			if err := c.json(statuses); err != nil {
				return err
			}
		case len(statuses) == 0:
			c.notef("%s has no topologies.", client.Label())
		default:
			c.table(listRows(statuses))
		}
		return err
	})
}

func listRows(statuses []control.Status) [][]string {
	rows := [][]string{{"NAME", "STATE", "LAG", "INSTANCES", "RESTORES", "AGE", "EGRET", "REVISION"}}
	for _, s := range statuses {
		state, instances := string(s.State), 0
		if len(s.Away) > 0 {
			state += " (" + strings.Join(slices.Sorted(maps.Keys(s.Away)), ", ") + " away)"
		}
		for _, component := range s.Components {
			instances += component.Parallelism
		}
		rows = append(rows, []string{
			s.Name, state, lag(s), strconv.Itoa(instances), strconv.Itoa(s.Restores), age(s.Submitted),
			cmp.Or(s.Version, "-"), cmp.Or(s.Revision, "-"),
		})
	}
	return rows
}

func lag(s control.Status) string {
	if s.LagSeconds == nil {
		return "unknown"
	}
	return seconds(*s.LagSeconds)
}

func statusCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status CLUSTER NAME",
		Short: "Show how a topology stands",
		Long: `Show a topology's state, lag, components and containers, and whatever does not answer.

With --check the exit status is 1 if the topology misses an objective of its policy, has failed
or is recovering, or if its master, the state manager, the scheduler, storage or a sink is away.`,
		Example: `  egret status local wordcount
  egret status local wordcount --json | jq .lag_seconds
  egret status prod billing --check >/dev/null || page-someone`,
		Args: arguments("CLUSTER", "NAME"),
	}
	asJSON := jsonFlag(cmd)
	check := cmd.Flags().Bool("check", false, "fail unless the topology is healthy")
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, args []string) error {
		status, err := client.Status(ctx, args[0])
		if err != nil {
			return err
		}
		if !*asJSON {
			printStatus(c, client.Config, status)
		} else if err := c.json(status); err != nil {
			return err
		}
		if found := problems(client.Config, status); *check && len(found) > 0 {
			return fmt.Errorf("%s is not healthy: %s", status.Name, strings.Join(found, "; "))
		}
		return nil
	})
}

// problems lists what fails status --check.
func problems(config cluster.Config, s control.Status) []string {
	var found []string
	switch s.State {
	case control.Failed:
		found = append(found, "it has failed")
	case control.Recovering:
		found = append(found, "it is recovering")
	}
	for _, part := range slices.Sorted(maps.Keys(s.Away)) {
		found = append(found, partName(config, part)+" is away")
	}
	if s.Autopilot != nil {
		found = append(found, s.Autopilot.Missed...)
	}
	return found
}

// partName gives the name by which an operator knows a key of control.Status.Away.
func partName(config cluster.Config, part string) string {
	switch {
	case part == admin.AwayState && strings.HasPrefix(config.State, "zk://"):
		return "ZooKeeper"
	case part == admin.AwayScheduler && config.Scheduler == cluster.SchedulerNomad:
		return "Nomad"
	case part == admin.AwayStorage:
		return part
	}
	return "the " + part
}

func ended(s control.Status) bool { return s.State == control.Finished || s.State == control.Failed }

func printStatus(c *console, config cluster.Config, s control.Status) {
	facts := [][]string{{"Topology:", s.Name}, {"State:", string(s.State)}}
	add := func(label, format string, args ...any) {
		facts = append(facts, []string{label + ":", fmt.Sprintf(format, args...)})
	}
	if s.Waiting != "" {
		add("Waiting for", "%s", s.Waiting)
	}
	for _, part := range slices.Sorted(maps.Keys(s.Away)) {
		add("Away", "%s (%s)", partName(config, part), s.Away[part])
	}
	if len(s.Away) > 0 && !ended(s) {
		add("Output", "nothing has been published for %s", seconds(s.UnpublishedSeconds))
	}
	if !ended(s) {
		add("Lag", "%s", lag(s))
	}
	add("Submitted", "%s (%s ago)", clock(s.Submitted), age(s.Submitted))
	add("Guarantee", "%s", s.Guarantee)
	switch {
	case s.Checkpoint == 0:
		add("Checkpoint", "none")
	case ended(s):
		add("Checkpoint", "%d", s.Checkpoint)
	default:
		add("Checkpoint", "%d (%s ago)", s.Checkpoint, seconds(s.UnpublishedSeconds))
	}
	add("Restores", "%d", s.Restores)
	if s.Failure != nil {
		add("Last failure", "%v (%s ago)", s.Failure, age(s.Failure.Time))
	}
	if s.Autopilot != nil {
		add("Autopilot", "%s", s.Autopilot.Mode)
		for _, missed := range s.Autopilot.Missed {
			add("Missed", "%s", missed)
		}
	}
	c.table(facts)

	if len(s.Components) > 0 {
		c.write("\n")
		c.table(componentRows(s))
	}
	if len(s.Containers) > 0 {
		c.write("\n")
		c.table(containerRows(s))
	}
}

func componentRows(s control.Status) [][]string {
	measured := (s.State == control.Running || s.State == control.Paused) &&
		slices.ContainsFunc(s.Containers, func(c control.Container) bool { return c.ID == 0 })
	rows := [][]string{{"COMPONENT", "INSTANCES", "RATE", "UTILIZATION", "BACKPRESSURE"}}
	for _, name := range s.Order {
		component := s.Components[name]
		work := []string{"-", "-", "-"} // only the master of a running topology knows it, and unknown is not zero
		if measured {
			work = []string{perSecond(component.Rate), percent(component.Utilization), percent(component.Backpressure)}
		}
		rows = append(rows, append([]string{name, strconv.Itoa(component.Parallelism)}, work...))
	}
	return rows
}

func containerRows(s control.Status) [][]string {
	rows := [][]string{{"CONTAINER", "NODE", "PID", "INSTANCES"}}
	for _, container := range s.Containers {
		instances := strings.Join(container.Instances, " ")
		if container.ID == 0 {
			instances = "(master)"
		}
		rows = append(rows, []string{strconv.Itoa(container.ID), container.Node, strconv.Itoa(container.PID), instances})
	}
	return rows
}
