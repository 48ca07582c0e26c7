package cli

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/control"
)

const (
	// topWindow is a little less than the time for which a master keeps every sample, so the charts begin full.
	topWindow = 170 * time.Second
	// topPatience bounds each question that the view can do without.
	topPatience = 2 * time.Second
)

func topCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "top CLUSTER NAME",
		Short: "Watch a topology and its autopilot, live",
		Long: `Show a topology's health, its rate, lag and size over the last three minutes, its components with
the bottleneck marked, its nodes, and the autopilot's latest decisions. Press q or Ctrl-C to leave.

In a pipe it prints the view once. For the same in a browser, and more, run egret ui.`,
		Example: `  egret top local wordcount
  egret top prod/billing/live invoices > incident.txt`,
		Args: arguments("CLUSTER", "NAME"),
	}
	return onCluster(c, cmd, 0, func(ctx context.Context, client *admin.Client, args []string) error {
		if _, err := client.Status(ctx, args[0]); err != nil {
			return err
		}
		f := fleet.New([]string{client.Config.Name})
		defer f.Close()
		m := monitor{client: client, fleet: f, id: idOf(client, args[0]), view: newView(topWindow), began: time.Now()}
		m.view.stamp = func(at time.Time) string { return at.Local().Format(time.TimeOnly) }
		return m.run(ctx, c)
	})
}

func idOf(client *admin.Client, name string) fleet.ID {
	return fleet.ID{Cluster: client.Config.Name, Role: client.Config.Role, Env: client.Config.Env, Name: name}
}

// A monitor keeps a view of one topology up to date. The view's clock begins a window before the monitor does.
type monitor struct {
	client *admin.Client
	fleet  *fleet.Fleet
	id     fleet.ID
	view   *view
	began  time.Time
}

func (m *monitor) run(ctx context.Context, c *console) error {
	if err := m.look(ctx); err != nil {
		return err
	}
	m.recall(ctx)
	screen := openScreen(c)
	if screen == nil {
		c.printf("%s", m.text())
		return nil
	}
	defer screen.close()
	ctx, restore := untilQuitKey(ctx)
	defer restore()
	tick := time.NewTicker(500 * time.Millisecond)
	defer tick.Stop()
	for c.err() == nil {
		screen.draw(func(width, height int) []line {
			return m.view.render(topHeader(m.view.topology, m.client.Label(), width), []line{styled(faint, "q leaves")}, width, height)
		})
		select {
		case <-ctx.Done():
			return nil
		case <-tick.C:
		}
		if err := m.look(ctx); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return c.err()
}

// look fails only if the topology has gone. Whatever else does not answer is for the view to show.
func (m *monitor) look(ctx context.Context) error {
	topology, err := m.fleet.Topology(ctx, m.id)
	if err != nil {
		return err
	}
	journal := m.view.journal
	m.view.unread = true
	if _, away := topology.Status.Away[admin.AwayState]; !away && topology.Health != "unknown" {
		ctx, cancel := context.WithTimeout(ctx, topPatience)
		defer cancel()
		if fresh, err := m.client.Journal(ctx, m.id.Name); err == nil {
			journal, m.view.unread = fresh, false
		}
	}
	m.view.observe(topWindow+time.Since(m.began), topology, journal)
	return nil
}

// recall fills the charts with what the master remembers from before the monitor began, if it answers.
func (m *monitor) recall(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, topPatience)
	defer cancel()
	var spouts []string
	for _, c := range m.view.topology.Components {
		if c.IsSpout() {
			spouts = append(spouts, regexp.QuoteMeta(c.Name))
		}
	}
	for c, query := range map[*chart]string{
		&m.view.rate:      fmt.Sprintf("sum(rate(egret_tuples_in_total{component=~%q}[5s]))", strings.Join(spouts, "|")),
		&m.view.lag:       "max(egret_source_lag_seconds)",
		&m.view.instances: "sum(egret_parallelism)",
	} {
		series, err := m.client.Query(ctx, m.id.Name, control.QueryRequest{Query: query, Range: topWindow, Step: time.Second})
		if err != nil || len(series) == 0 {
			continue
		}
		var past []point
		for _, p := range series[0].Points {
			if value, err := strconv.ParseFloat(p.Value, 64); err == nil && p.Time.Before(m.began) {
				past = append(past, point{topWindow + p.Time.Sub(m.began), value})
			}
		}
		c.points = append(past, c.points...)
	}
}

// text is the view for a file, with room for every component.
func (m *monitor) text() string {
	const width = 100
	var rows []string
	for _, l := range m.view.render(topHeader(m.view.topology, m.client.Label(), width), nil, width, 40+len(m.view.topology.Components)) {
		rows = append(rows, l.encode(false))
	}
	return strings.TrimRight(strings.Join(rows, "\n"), "\n")
}

// topHeader says whether the topology is healthy, and if not, why.
func topHeader(t fleet.Topology, cluster string, width int) []line {
	const mostProblems = 3
	verdict := styled(yellow, "? unknown")
	switch t.Health {
	case "healthy":
		verdict = styled(green, "✓ healthy")
	case "degraded":
		verdict = styled(yellow, "! degraded")
	case "down":
		verdict = styled(red, "✗ down")
	}
	title := styled(bold, t.Name).add(plain, " on "+cluster+"  ").join(verdict).
		add(faint, fmt.Sprintf("  %s, %s", t.Status.State, counted(t.Status.Restores, "restore")))
	lines := []line{spread(title, styled(faint, " "+t.Time.Local().Format(time.TimeOnly)), width)}
	if t.Stale && t.Measured != nil {
		lines = append(lines, styled(bold+";"+yellow, "stale: the components' figures are from "+span(t.Time.Sub(*t.Measured).Round(time.Second))+" ago"))
	}
	for _, problem := range t.Problems[:min(len(t.Problems), mostProblems)] {
		lines = append(lines, styled(yellow, problem))
	}
	if t.Status.Waiting != "" {
		lines = append(lines, styled(plain, "waiting for "+t.Status.Waiting))
	}
	return lines
}
