package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/cli/fleet"
	"github.com/egret-stream/egret/internal/demo"
)

func demoCommand(c *console) *cobra.Command {
	length, cluster := demo.DefaultDuration, "local"
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch the autopilot look after a word count, with nothing to install",
		Long: `Run a word count in real processes, raise its load, make one of its hosts slow, and lower the
load again. The autopilot is told of none of this, and answers each. At the end the demo checks
that every word was counted exactly once, and removes its topology, which it also does on Ctrl-C.

On a terminal it is a live view, and in a pipe it prints plain lines. It also serves the web UI on
loopback, and prints its address. The autopilot needs some seconds to measure each change, so in a
story of under a minute it may not answer them all.`,
		Example: `  egret demo
  egret demo --duration 1m --cluster dev | tee demo.log`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if length < demo.MinDuration || length > demo.MaxDuration {
				return usagef("--duration must be from %s to %s", span(demo.MinDuration), span(demo.MaxDuration))
			}
			client, err := admin.Open(cluster)
			if err != nil {
				return err
			}
			defer client.Close()
			client.Progress = c.progress
			defer c.progress("")
			return runDemo(cmd.Context(), c, client, length)
		},
	}
	cmd.Flags().Var((*duration)(&length), "duration", "fit the whole story into this time")
	cmd.Flags().Var(nonEmpty("CLUSTER", &cluster), "cluster", "run on this cluster instead of local")
	return cmd
}

func runDemo(ctx context.Context, c *console, client *admin.Client, length time.Duration) error {
	// Neither a second Ctrl-C nor a closed pipe may end the process before it has purged its topology.
	caught := make(chan os.Signal, 1)
	signal.Notify(caught, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer signal.Stop(caught)

	d := demo.New(client, length)
	c.printf("Starting %s on %s: a word count that runs for %s.", d.Name, client.Label(), span(length))
	c.printf("Its policy shortens the autopilot's holds, which by default last minutes:\n%s\n", indented("  ", d.Policy.File()))
	if err := d.Start(ctx); err != nil {
		return err
	}
	err := tellDemo(ctx, c, d, client, length)
	if purgeErr := d.Purge(ctx); purgeErr != nil {
		return errors.Join(err, purgeErr)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("%w; %s is purged, and nothing is left running", context.Cause(ctx), d.Name)
	}
	c.printf("%s is purged, and nothing is left running.", d.Name)
	return err
}

func tellDemo(ctx context.Context, c *console, d *demo.Demo, client *admin.Client, length time.Duration) (err error) {
	id := idOf(client, d.Name)
	watched := fleet.New([]string{id.Cluster})
	defer watched.Close()
	ui, err := serveDemoUI(ctx, id)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ui.close()) }()
	c.printf("Watch it in a browser at %s\n", ui.address)
	var (
		last   demo.Scene
		view   = newView(length)
		told   = narrator{outcomes: map[int]healthmgr.Outcome{}}
		screen = openScreen(c)
	)
	if screen != nil {
		told.width = c.width
	}
	err = d.Play(ctx, func(s demo.Scene) error {
		topology, err := watched.Topology(ctx, id)
		if err != nil {
			return err
		}
		last = s
		view.observe(s.Elapsed, topology, s.Journal)
		told.observe(s)
		if screen != nil {
			screen.draw(func(width, height int) []line {
				return view.render(demoHeader(s, client.Label(), length, width), demoFooter(d.Policy, ui.address), width, height)
			})
		} else {
			told.measure(s.Elapsed, view)
			told.flush(c)
		}
		return c.err()
	})
	if screen != nil {
		screen.close()
		told.flush(c) // the story stays in the terminal when the view has gone
	}
	if err != nil {
		return err
	}
	words, err := d.Check(ctx)
	if err != nil {
		return err
	}
	changes := 0
	for _, r := range last.Journal {
		if r.Changed() {
			changes++
		}
	}
	c.printf("\nAll %s words were counted exactly once (%s, %s).",
		message.NewPrinter(language.English).Sprint(words),
		counted(changes, "live change"), counted(last.Status.Restores, "restore"))
	return nil
}

func demoHeader(s demo.Scene, cluster string, length time.Duration, width int) []line {
	title := styled(bold, "egret").add(plain, fmt.Sprintf("  %s on %s", s.Status.Name, cluster)).
		add(faint, "  "+string(s.Status.State))
	var acts line
	for i, act := range s.Acts {
		if i > 0 {
			acts = acts.add(faint, " ─ ")
		}
		switch {
		case i < s.Begun-1:
			acts = acts.add(plain, "● "+act.Title)
		case i == s.Begun-1:
			acts = acts.add(bold+";"+cyan, "▶ "+act.Title)
		default:
			acts = acts.add(faint, "○ "+act.Title)
		}
	}
	return []line{
		spread(title, styled(bold, stopwatch(s.Elapsed)).add(faint, " of "+stopwatch(length)), width),
		spread(acts, styled(faint, " Ctrl-C ends it"), width),
		styled(cyan, s.Acts[max(0, s.Begun-1)].Text),
	}
}

func demoFooter(p demo.Policy, address string) []line {
	return []line{
		styled(faint, "policy").fit(chartGutter).add(faint,
			fmt.Sprintf("max_lag %v, catch_up %v, scale_up for %v, scale_down for %v", p.MaxLag, p.CatchUp, p.ScaleUp, p.ScaleDown)),
		styled(faint, "web UI").fit(chartGutter).add(cyan, address),
	}
}

// A narrator turns the demo's scenes into plain lines, one for each thing that is new.
type narrator struct {
	width    int // at which to wrap lines, if not 0
	acts     int
	outcomes map[int]healthmgr.Outcome // by the record's id
	measured time.Duration
	lines    []string // not yet printed
}

func (n *narrator) observe(s demo.Scene) {
	for ; n.acts < s.Begun; n.acts++ {
		n.say(s.Elapsed, "demo", s.Acts[n.acts].Text)
	}
	for _, r := range s.Journal {
		before, known := n.outcomes[r.ID]
		if !known {
			n.say(s.Elapsed, "autopilot", decision(r)+": "+r.Reason)
		}
		if r.Outcome != before && r.Outcome != healthmgr.Pending && r.Outcome != healthmgr.Noted {
			n.say(s.Elapsed, string(r.Outcome), cmp.Or(r.Measured, decision(r)))
		}
		n.outcomes[r.ID] = r.Outcome
	}
}

// measure adds the view's summary every few seconds.
func (n *narrator) measure(elapsed time.Duration, v *view) {
	if now := elapsed.Truncate(5 * time.Second); now > n.measured {
		n.measured = now
		n.say(elapsed, "", v.summary())
	}
}

func (n *narrator) say(elapsed time.Duration, who, text string) {
	margin := fmt.Sprintf("%s  %-9s  ", stopwatch(elapsed), who)
	if n.width == 0 {
		n.lines = append(n.lines, margin+oneLine(text))
		return
	}
	for _, l := range wrap(plain, "", oneLine(text), " ", n.width-1-len(margin)) {
		n.lines = append(n.lines, margin+l.encode(false))
		margin = strings.Repeat(" ", len(margin))
	}
}

func (n *narrator) flush(c *console) {
	for _, text := range n.lines {
		c.printf("%s", text)
	}
	n.lines = nil
}
