package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
)

func upgradeCommand(c *console) *cobra.Command {
	var (
		request            admin.UpgradeRequest
		policyFile, format string
	)
	cmd := &cobra.Command{
		Use:   "upgrade CLUSTER NAME FILE [flags] [-- ARGS]",
		Short: "Give a topology new code, and keep its state",
		Long: `Give a topology new code. It keeps its state, size, configuration, secrets and policy, and the
autopilot keeps its memory. ARGS go to the new program, and replace the old one's.

A struct in the state may gain, lose or reorder fields. Any other change is refused before anything
stops, unless the program has an engine.Migrate for it, or --drop-state names the component.
--dry-run says what would become of the state.

A savepoint is taken first. The command returns once the new code has committed a checkpoint. If
the new code fails before that, or the command is interrupted, the old code is put back.`,
		Example: `  egret upgrade prod billing ./billing --dry-run
  egret upgrade prod billing ./billing --install --policy policy.yaml --secret CRM_TOKEN`,
		Args:              arguments("CLUSTER", "NAME", "FILE", "--"),
		ValidArgsFunction: completing(clusterNames, topologyNames, nil),
	}
	cmd.Flags().BoolVar(&request.Install, "install", false, "submit the topology if there is none of that name")
	cmd.Flags().Var(nonEmpty("FILE", &policyFile), "policy", "give the autopilot this policy instead of the present one")
	configPropertyFlag(cmd, &request.Config)
	secretFlag(cmd, &request.Secrets)
	dropStateFlag(cmd, &request.DropState)
	dryRunFlags(cmd, &request.DryRun, &format)

	return onCluster(c, cmd, slow, func(ctx context.Context, client *admin.Client, args []string) (err error) {
		args, request.Program.Args = splitAtDash(cmd, args, 1)
		request.Name, request.Program.Path = args[0], args[1]
		if request.Policy, err = readPolicy(policyFile); err != nil {
			return err
		}
		u, err := client.Upgrade(ctx, request)
		if err != nil {
			return err
		}
		for _, sentence := range u.Changes {
			c.notef("%s", sentence)
		}
		switch {
		case request.DryRun && u.Installed:
			return printDryRun(c, format, u.Name, nil, u.Packing)
		case request.DryRun:
			return printDryRun(c, format, u.Name, &u.Before, u.Packing)
		case u.Installed:
			printSubmitted(c, client.Label(), u.Submitted)
		default:
			c.printf("%s has its new code on %s, and is %s with %s.", u.Name, client.Label(), u.State, sizeOf(u.Packing))
		}
		if u.Savepoint != "" {
			c.printf("Its state from before is in the savepoint %s", u.Savepoint)
		}
		return nil
	})
}
