package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
)

func savepointCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "savepoint CLUSTER NAME",
		Short: "Save a topology's state, or list what is saved",
		Long: `Save a full copy of a topology's state, and print its address for submit --restore.

The topology keeps running. For one that has finished or failed, its last checkpoint is copied.
Egret never deletes a savepoint.`,
		Example: `  egret savepoint local wordcount
  egret savepoint local wordcount --list`,
		Args: arguments("CLUSTER", "NAME"),
	}
	list := cmd.Flags().Bool("list", false, "list the name's savepoints and checkpoints, from storage alone")
	asJSON := cmd.Flags().Bool("json", false, "with --list, print JSON")
	return onCluster(c, cmd, slow, func(ctx context.Context, client *admin.Client, args []string) error {
		if *list {
			return listSnapshots(ctx, c, client, args[0], *asJSON)
		} else if *asJSON {
			return usagef("--json needs --list")
		}
		address, err := client.Savepoint(ctx, args[0])
		if err != nil {
			return err
		}
		c.printf("%s", address)
		return nil
	})
}

func listSnapshots(ctx context.Context, c *console, client *admin.Client, name string, asJSON bool) error {
	snapshots, err := client.Snapshots(ctx, name)
	switch {
	case err != nil:
		return err
	case asJSON:
		return c.json(snapshots)
	case len(snapshots) == 0:
		c.notef("%s has no savepoint or checkpoint of %s.", client.Label(), name)
		return nil
	}
	rows := [][]string{{"KIND", "TIME", "SIZE", "ADDRESS"}}
	for _, s := range snapshots {
		if s.Damage != "" {
			c.notef("%s", s.Damage)
			rows = append(rows, []string{s.Kind, "damaged", "-", s.Address})
		} else {
			rows = append(rows, []string{s.Kind, clock(s.Time), byteSize(s.Bytes), s.Address})
		}
	}
	c.table(rows)
	return nil
}
