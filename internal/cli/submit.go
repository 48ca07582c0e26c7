package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
)

func submitCommand(c *console) *cobra.Command {
	var (
		request            admin.SubmitRequest
		policyFile, format string
	)
	cmd := &cobra.Command{
		Use:   "submit CLUSTER FILE [NAME] [flags] [-- ARGS]",
		Short: "Start a topology",
		Long: `Start a topology, and wait until it runs.

FILE is a Go program that calls engine.Main: its binary, or its package's folder, which is built
first. Or it is a Python script, or a topology file in YAML. NAME replaces the name that it gives its
topology. ARGS go to the program or script; a topology file takes KEY=VALUE for each ${KEY} in it.

A submit that fails, times out or is interrupted leaves nothing behind.`,
		Example: `  egret submit local ./examples/wordcount -- --rate 100
  egret submit local examples/yaml/topology.yaml -- input=docs output=counts
  egret submit prod/billing/live ./billing --policy policy.yaml --component-parallelism enrich:8
  egret submit prod ./billing billing-v2 --restore "$(egret savepoint prod billing)"`,
		Args:              arguments("CLUSTER", "FILE", "[NAME]", "--"),
		ValidArgsFunction: completing(clusterNames, nil),
	}
	sizeFlags(cmd, &request.Parallelism, &request.Containers)
	configPropertyFlag(cmd, &request.Config)
	secretFlag(cmd, &request.Secrets)
	dropStateFlag(cmd, &request.DropState)
	dryRunFlags(cmd, &request.DryRun, &format)
	cmd.Flags().Var(nonEmpty("FILE", &policyFile), "policy", "give the autopilot this policy instead of the default one")
	cmd.Flags().Var(nonEmpty("ADDRESS", &request.Restore), "restore", "start from a savepoint or checkpoint, by URL or path")
	cmd.Flags().BoolVar(&request.Paused, "deploy-deactivated", false, "start with the spouts paused, until egret activate")

	return onCluster(c, cmd, slow, func(ctx context.Context, client *admin.Client, args []string) (err error) {
		args, request.Program.Args = splitAtDash(cmd, args, 1)
		if request.Program.Path = args[0]; len(args) > 1 {
			request.Name = args[1]
		}
		if request.Policy, err = readPolicy(policyFile); err != nil {
			return err
		}
		submitted, err := client.Submit(ctx, request)
		if err != nil {
			return err
		}
		for _, sentence := range submitted.Overridden {
			c.notef("%s; the autopilot goes by the policy.", sentence)
		}
		if request.DryRun {
			return printDryRun(c, format, submitted.Name, nil, submitted.Packing)
		}
		printSubmitted(c, client.Label(), submitted)
		return nil
	})
}

// readPolicy reads the file of a --policy flag, and gives nil if there is none.
func readPolicy(file string) (*record.Policy, error) {
	if file == "" {
		return nil, nil
	}
	policy, err := admin.ReadPolicy(file)
	return &policy, err
}

func printSubmitted(c *console, cluster string, s admin.Submitted) {
	if s.Earlier != "" {
		c.notef(`%[2]s starts afresh, without the state of the earlier %[2]s that was killed. That state is kept.
To go on from it instead, kill this topology and submit it with
  --restore %[3]s
To delete it, add --purge when you kill this one:
  egret kill --purge %[1]s %[2]s`, cluster, s.Name, s.Earlier)
	}
	switch s.State {
	case control.Finished:
		c.printf("%s has run on %s and finished.", s.Name, cluster)
	case control.Paused:
		c.printf("%s is paused on %s with %s; start it with `egret activate %[2]s %[1]s`.",
			s.Name, cluster, sizeOf(s.Packing))
	default:
		c.printf("%s is running on %s with %s.", s.Name, cluster, sizeOf(s.Packing))
	}
}

func killCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "kill CLUSTER NAME",
		Short: "End a topology and free its name",
		Long: `End a topology and free its name. Sinks publish what the last checkpoint covers, and later
output is discarded.

The committed checkpoints are kept, for submit --restore, unless --purge is given. Savepoints
always stay. A kill that was interrupted can be run again.`,
		Example: `  egret kill local wordcount
  egret kill local wordcount --purge`,
		Args: arguments("CLUSTER", "NAME"),
	}
	purge := cmd.Flags().Bool("purge", false, "delete the name's checkpoints, also if it is already killed")
	return onCluster(c, cmd, slow, func(ctx context.Context, client *admin.Client, args []string) error {
		killed, err := client.Kill(ctx, args[0], *purge)
		switch {
		case err != nil:
			return err
		case !killed.Existed:
			c.printf("Deleted the checkpoints of %s, which was already killed.", args[0])
		case *purge:
			c.printf("Killed %s and deleted its checkpoints.", args[0])
		case killed.Checkpoint == "":
			c.printf("Killed %s, which had no checkpoint to keep.", args[0])
		default:
			c.printf("Killed %s and kept its checkpoints. To go on from the last one, submit with\n  --restore %s",
				args[0], killed.Checkpoint)
			if killed.Abrupt {
				c.notef("The master did not confirm the stop, so some output may be unpublished until that is restored.")
			}
		}
		return nil
	})
}
