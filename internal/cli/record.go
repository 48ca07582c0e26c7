package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/record"
	"github.com/egret-stream/egret/internal/sim/history"
)

func policyRecordCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "record CLUSTER NAME",
		Short: "Write a scenario from a topology's history",
		Long: `Write a scenario with a topology's graph, its measured capacities and the load that it was offered,
on which "egret policy test" can try other policies. The metrics come from the master, which keeps
3 hours of them, or from a Prometheus that scrapes the topology.

With --output, each source's load is a trace file beside the scenario. On standard output it is a
list of events.`,
		Example: `  egret policy record local wordcount >wordcount.yaml
  egret policy record prod billing --since 7d --prometheus http://127.0.0.1:9090 --output week.yaml`,
		Args: arguments("CLUSTER", "NAME"),
	}
	var (
		since  = time.Hour
		source history.Source
		output string
	)
	cmd.Flags().Var((*duration)(&since), "since", "how far back to begin")
	cmd.Flags().Var(parsed{"URL", func(text string) (err error) {
		source, err = history.Prometheus(text)
		return err
	}}, "prometheus", "take the metrics from this server")
	cmd.Flags().VarP(nonEmpty("FILE", &output), "output", "o", "write the scenario to this file, and its traces beside it")
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, args []string) error {
		name, period := args[0], since
		topology, submitted, err := describeTopology(ctx, client, name)
		if err != nil {
			return err
		}
		if source.Query == nil {
			period = min(period, time.Since(submitted))
			source = history.Master(func(ctx context.Context, q control.QueryRequest) ([]control.Series, error) {
				return client.Query(ctx, name, q)
			}, period)
		}
		recording, err := history.Record(ctx, topology, source, period)
		if errors.Is(err, history.ErrTooShort) {
			return fmt.Errorf("%s: %w; let it run for longer, or give a longer --since", name, err)
		} else if err != nil {
			return err
		}
		if recording.Duration()+2*source.Window < since*9/10 {
			c.notef("There are metrics for only %s of the last %s.", span(recording.Duration()), span(since))
		}
		if output == "" {
			c.write(recording.Text())
			return nil
		}
		files, err := recording.Save(output)
		if err == nil {
			c.printf("Wrote %s.", strings.Join(files, " and "))
		}
		return err
	})
}

// describeTopology also gives the time of the submission.
func describeTopology(ctx context.Context, client *admin.Client, name string) (t history.Topology, _ time.Time, _ error) {
	r, err := client.Record(ctx, name)
	if err != nil {
		return t, time.Time{}, err
	}
	spec, err := client.Spec(ctx, name)
	if err != nil {
		return t, time.Time{}, err
	}
	physical, err := record.Read[plan.Physical](ctx, client.Storage, r.Plan)
	if err != nil {
		return t, time.Time{}, err
	}
	t = history.Topology{Name: name, Logical: spec.Logical, Splits: map[string]int{}}
	t.InstancesPerContainer = spec.Size.OrDefault().Instances
	for _, placement := range physical.Components {
		t.Splits[placement.Name] = len(placement.Splits)
	}
	return t, spec.Submitted, nil
}
