package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
)

func doctorCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor CLUSTER",
		Short: "Check that a cluster can run topologies, and say what to mend",
		Long: `Check that a cluster can run topologies: that its services answer, that you and a master have
the rights, and that nodes have the platform, the driver, room, and a way to the storage.

For the last, a shell script runs on each node for a few seconds. Nothing is left behind.
The exit status is 1 if a check fails; a warning does not change it.`,
		Example: `  egret doctor prod/billing/live
  egret doctor prod --json`,
		Args:              arguments("CLUSTER"),
		ValidArgsFunction: completing(clusterNames),
	}
	asJSON := cmd.Flags().Bool("json", false, "print the findings as JSON")
	return onCluster(c, cmd, 3*time.Minute, func(ctx context.Context, client *admin.Client, _ []string) error {
		findings := client.Doctor(ctx)
		var failed []string
		for _, f := range findings {
			if f.Status == admin.Failed {
				failed = append(failed, f.Check)
			}
			if !*asJSON {
				printFinding(c, f)
			}
		}
		if *asJSON {
			if err := c.json(findings); err != nil {
				return err
			}
		}
		if len(failed) > 0 {
			return fmt.Errorf("%s fails the checks: %s", client.Label(), strings.Join(failed, ", "))
		}
		return nil
	})
}

func printFinding(c *console, f admin.Finding) {
	const columns = "%-9s%-15s%s"
	indent := "\n" + fmt.Sprintf(columns, "", "", "")
	c.printf(columns, f.Status, f.Check, strings.ReplaceAll(f.Detail, "\n", indent))
	if f.Fix != "" {
		c.printf(columns, "", "", "Fix: "+f.Fix+".")
	}
}
