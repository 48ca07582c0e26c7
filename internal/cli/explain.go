package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
	"github.com/egret-stream/egret/internal/record"
)

func explainCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain CLUSTER NAME",
		Short: "Show what the autopilot has done, and why it is doing nothing now",
		Long: `Show each decision of the autopilot, oldest first, with its evidence, its prediction and what was
then measured. People's own changes are among them. Then show the last failure, and why the
autopilot is doing nothing now. With --json, print the decisions alone.`,
		Example: `  egret explain local wordcount
  egret explain local wordcount --json | jq '.[] | select(.outcome != "helped")'`,
		Args: arguments("CLUSTER", "NAME"),
	}
	asJSON := jsonFlag(cmd)
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, args []string) error {
		journal, err := client.Journal(ctx, args[0])
		if err != nil {
			return err
		}
		if *asJSON {
			return c.json(journal)
		}
		status, err := client.Status(ctx, args[0])
		if err != nil {
			return err
		}
		printExplanation(c, journal, status)
		return nil
	})
}

func printExplanation(c *console, journal []healthmgr.Record, s control.Status) {
	if len(journal) == 0 {
		c.printf("The autopilot has made no decision for %s.\n", s.Name)
	}
	for _, r := range journal {
		printDecision(c, r)
	}
	if s.Failure != nil {
		printFailure(c, s.Failure)
	}
	switch {
	case ended(s):
		c.printf("The autopilot is doing nothing, because %s has %s.", s.Name, s.State)
	case s.Away[admin.AwayMaster] != "":
		c.printf("The autopilot is doing nothing, because its master is away: %s.", s.Away[admin.AwayMaster])
	case s.Autopilot == nil:
		c.printf("The autopilot has nothing to go by yet; %s is %s.", s.Name, s.State)
	default:
		c.printf("Now (mode %s):", s.Autopilot.Mode)
		for _, missed := range s.Autopilot.Missed {
			c.printf("  missed: %s", oneLine(missed))
		}
		for _, why := range s.Autopilot.Waiting {
			c.printf("  %s", oneLine(why))
		}
		if len(s.Autopilot.Waiting) == 0 {
			c.printf("  nothing holds the autopilot back")
		}
	}
}

// decision writes a record's diagnosis and action.
func decision(r healthmgr.Record) string {
	about, action := r.Diagnosis, r.Action
	if r.Component != "" {
		about += " (" + r.Component + ")"
	}
	if r.By != "" {
		about += " by " + r.By
	}
	var sizes []string
	for _, name := range slices.Sorted(maps.Keys(r.Parallelism)) {
		sizes = append(sizes, fmt.Sprintf(" %s to %d", name, r.Parallelism[name]))
	}
	return about + " → " + action + strings.Join(sizes, ",")
}

func printDecision(c *console, r healthmgr.Record) {
	heading := decision(r)
	if r.Outcome != healthmgr.Noted {
		heading += ": " + string(r.Outcome)
	}
	c.printf("%s  %s", clock(r.Time), oneLine(heading))
	detail(c, "reason", r.Reason)
	detail(c, "predicted", r.Prediction)
	detail(c, "measured", r.Measured)
	c.write("\n")
}

func printFailure(c *console, f *record.Failure) {
	c.printf("%s  last failure", clock(f.Time))
	detail(c, "error", f.Message)
	detail(c, "instance", f.Instance)
	detail(c, "position", f.Position)
	detail(c, "stack", f.Stack)
	c.write("\n")
}

// detail prints a labelled text below a heading, unless it is empty.
func detail(c *console, label, text string) {
	const margin = "             "
	if text != "" {
		c.printf("  %-10s %s", label+":", strings.TrimPrefix(indented(margin, text), margin))
	}
}
