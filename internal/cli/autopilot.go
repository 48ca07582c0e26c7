package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
)

func autopilotPauseCommand(c *console) *cobra.Command {
	request := control.SuspendRequest{Paused: true}
	cmd := &cobra.Command{
		Use:   "pause CLUSTER NAME",
		Short: "Keep the autopilot from changing a topology",
		Long: `Keep the autopilot from changing a topology, until it is resumed or the time is up. The pause
survives a new master. Tuples keep flowing, and failures are still recovered from.`,
		Example: `  egret autopilot pause prod billing --for 2h --reason "database migration"`,
		Args:    arguments("CLUSTER", "NAME"),
	}
	cmd.Flags().Var((*duration)(&request.For), "for", "resume by itself after this long")
	cmd.Flags().StringVar(&request.Reason, "reason", "", "say why, in `TEXT` that egret explain will show")
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, args []string) error {
		if err := client.Suspend(ctx, args[0], request); err != nil {
			return err
		}
		if request.For > 0 {
			c.printf("The autopilot of %s is paused for %s.", args[0], span(request.For))
		} else {
			c.printf("The autopilot of %s is paused until `egret autopilot resume %s %[1]s`.", args[0], client.Label())
		}
		return nil
	})
}

func autopilotResumeCommand(c *console) *cobra.Command {
	var request control.SuspendRequest
	cmd := &cobra.Command{
		Use:     "resume CLUSTER NAME",
		Short:   "End a pause of the autopilot",
		Example: "  egret autopilot resume prod billing",
		Args:    arguments("CLUSTER", "NAME"),
	}
	cmd.Flags().StringVar(&request.Reason, "reason", "", "say why, in `TEXT` that egret explain will show")
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, args []string) error {
		if err := client.Suspend(ctx, args[0], request); err != nil {
			return err
		}
		c.printf("The autopilot of %s is resumed.", args[0])
		return nil
	})
}
