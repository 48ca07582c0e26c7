package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/control"
)

func queryCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "query CLUSTER NAME PROMQL",
		Short: "Evaluate PromQL over a topology's metrics",
		Long:  "Evaluate PromQL over the recent metrics that a topology's master keeps. No Prometheus is needed.",
		Example: `  egret query local wordcount 'sum by (component) (rate(egret_tuples_in_total[30s]))'
  egret query local wordcount 'count by (__name__) ({__name__=~".+"})'`,
		Args: arguments("CLUSTER", "NAME", "PROMQL"),
	}
	asJSON := jsonFlag(cmd)
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, args []string) error {
		series, err := client.Query(ctx, args[0], control.QueryRequest{Query: args[1]})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return c.json(append([]control.Series{}, series...))
		case len(series) == 0:
			c.notef("No series matches.")
		default:
			c.table(seriesRows(series))
		}
		return nil
	})
}

// seriesRows has a column for each label, and a row for each point. Times are shown only if a series has several.
func seriesRows(series []control.Series) [][]string {
	const nameLabel = "__name__"
	seen, timed := map[string]string{}, false
	for _, s := range series {
		maps.Copy(seen, s.Labels)
		timed = timed || len(s.Points) > 1
	}
	labels := slices.Sorted(maps.Keys(seen))
	row := func(label func(string) string, time, value string) []string {
		var cells []string
		for _, name := range labels {
			cells = append(cells, label(name))
		}
		if timed {
			cells = append(cells, time)
		}
		return append(cells, value)
	}
	rows := [][]string{row(func(name string) string {
		if name == nameLabel {
			return "METRIC"
		}
		return strings.ToUpper(name)
	}, "TIME", "VALUE")}
	for _, s := range series {
		for _, p := range s.Points {
			rows = append(rows, row(func(name string) string { return cmp.Or(s.Labels[name], "-") }, clock(p.Time), p.Value))
		}
	}
	return rows
}
