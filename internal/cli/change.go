package cli

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
)

func activateCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "activate CLUSTER NAME",
		Short:   "Let a deactivated topology's spouts read",
		Example: "  egret activate local wordcount",
		Args:    arguments("CLUSTER", "NAME"),
	}
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, args []string) error {
		if err := client.Activate(ctx, args[0]); err != nil {
			return err
		}
		c.printf("Activated %s.", args[0])
		return nil
	})
}

func deactivateCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deactivate CLUSTER NAME",
		Short: "Pause a topology's spouts",
		Long: `Pause a topology's spouts until it is activated. What they have emitted is still processed, the
containers stay, and its state is "paused". To pause only the autopilot, use egret autopilot pause.`,
		Example: "  egret deactivate local wordcount",
		Args:    arguments("CLUSTER", "NAME"),
	}
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, args []string) error {
		if err := client.Deactivate(ctx, args[0]); err != nil {
			return err
		}
		c.printf("Deactivated %s.", args[0])
		return nil
	})
}

func updateCommand(c *console) *cobra.Command {
	var (
		request  control.UpdateRequest
		settings []string
		format   string
	)
	cmd := &cobra.Command{
		Use:   "update CLUSTER NAME",
		Short: "Resize or reconfigure a running topology",
		Long: `Resize or reconfigure a running topology, with no restart and no replay.

The autopilot may change a size again, unless --pin keeps it off that size for a while.`,
		Example: `  egret update local wordcount --component-parallelism count:8 --pin 2h
  egret update local wordcount --container-number 3 --dry-run
  egret update prod billing --runtime-config enrich:url:https://crm.internal:8443`,
		Args: arguments("CLUSTER", "NAME"),
	}
	sizeFlags(cmd, &request.Parallelism, &request.Containers)
	dryRunFlags(cmd, &request.DryRun, &format)
	cmd.Flags().Var((*duration)(&request.Pin), "pin", "keep the autopilot off the given sizes for this long")
	cmd.Flags().Var(parsed{"[COMPONENT:]KEY:VALUE", func(text string) error {
		if settings = append(settings, text); strings.Index(text, ":") < 1 {
			return errors.New("write KEY:VALUE or COMPONENT:KEY:VALUE")
		}
		return nil
	}}, "runtime-config", "set a configuration key (repeatable)")

	return onCluster(c, cmd, slow, func(ctx context.Context, client *admin.Client, args []string) error {
		name, resizes := args[0], len(request.Parallelism) > 0 || request.Containers > 0
		switch {
		case !resizes && len(settings) == 0:
			return usagef("nothing to change; give --component-parallelism, --container-number or --runtime-config")
		case !resizes && request.Pin > 0:
			return usagef("--pin holds a size; give --component-parallelism or --container-number with it")
		case len(settings) > 0:
			spec, err := client.Spec(ctx, name)
			if err != nil {
				return err
			}
			request.Config = runtimeConfig(settings, spec.Logical.Names())
		}
		updated, err := client.Update(ctx, name, request)
		if err != nil {
			return err
		}
		if request.DryRun {
			return printDryRun(c, format, name, &updated.Before, updated.After)
		}
		printUpdated(c, name, request, updated)
		return nil
	})
}

func printUpdated(c *console, name string, request control.UpdateRequest, updated control.Updated) {
	if changed := changes(updated.Before, updated.After); changed != "" {
		c.printf("Updated %s: %s.", name, changed)
	} else if len(request.Parallelism) > 0 || request.Containers > 0 {
		c.printf("%s has that size: %s.", name, sizeOf(updated.After))
	}
	for _, key := range slices.Sorted(maps.Keys(request.Config)) {
		c.printf("Set %s to %q.", key, request.Config[key])
	}
	if request.Pin > 0 {
		c.printf("The autopilot keeps off that size for %s.", span(request.Pin))
	} else if updated.Managed {
		c.printf("The autopilot may change the size again; to keep it, add --pin DURATION or set limits in the policy.")
	}
}

func restartCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart CLUSTER NAME [CONTAINER]",
		Short: "Replace the processes of a topology, or of one container",
		Long: `Replace the process of one container, or of all, and wait until the topology runs again.

Container 0 is the master, without which tuples keep flowing. Restarting any other rolls the
topology back to its last checkpoint.`,
		Example: `  egret restart local wordcount
  egret restart local wordcount 2`,
		Args: arguments("CLUSTER", "NAME", "[CONTAINER]"),
	}
	return onCluster(c, cmd, slow, func(ctx context.Context, client *admin.Client, args []string) error {
		container, err := containerArgument(args)
		if err != nil {
			return err
		}
		if err := client.Restart(ctx, args[0], container); err != nil {
			return err
		}
		if container == admin.AllContainers {
			c.printf("Restarted all containers of %s.", args[0])
		} else {
			c.printf("Restarted container %d of %s.", container, args[0])
		}
		return nil
	})
}
