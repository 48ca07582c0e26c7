package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/healthmgr"
	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/sim"
	"github.com/egret-stream/egret/internal/sim/figure"
	"github.com/egret-stream/egret/internal/sim/scenario"
	"github.com/egret-stream/egret/internal/yamlfile"
)

func policyTestCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test SCENARIO...",
		Short: "Try a policy on scenarios, in the simulator",
		Long: `Run scenarios in the simulator, with the real autopilot, and check what they expect. A folder stands
for the scenarios in it. One scenario is shown with its decisions; of several, only those that
fail are. The exit status is 1 if any fails.`,
		Example: `  egret policy test policies/scenarios/default
  egret policy test black-friday.yaml --policy policy.yaml --seeds 20
  egret policy test black-friday.yaml --baseline hpa --plot hpa.svg`,
		Args: arguments("SCENARIO..."),
	}
	t := newTrial(c, cmd)
	opts := sim.Options{Downtime: 30 * time.Second}
	cmd.Flags().Var(parsed{"MODEL", func(text string) error {
		if opts.Baseline = text; !slices.Contains(sim.Baselines(), text) {
			return fmt.Errorf("there is no such model%s", yamlfile.Suggest(text, sim.Baselines()))
		}
		return nil
	}}, "baseline", "run a model of another autoscaler in place of the autopilot: "+strings.Join(sim.Baselines(), ", "))
	cmd.Flags().Var((*duration)(&opts.Downtime), "downtime", "with --baseline, how long each change stops the topology")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if opts.Baseline == "" && cmd.Flags().Changed("downtime") {
			return usagef("--downtime is for a model, since the autopilot's changes are live; give --baseline")
		}
		opts.Timeline = t.plot != ""
		return t.run(cmd.Context(), args, func(ctx context.Context, s *scenario.Scenario) (*scenario.Result, error) {
			return sim.Run(ctx, s, opts)
		})
	}
	return cmd
}

// A trial is the flags and the output of a command that runs scenarios.
type trial struct {
	*console
	policy  string
	plot    string // if it is set, a runner must keep the timeline
	seed    *uint64
	seeds   int
	verbose bool
	asJSON  *bool
}

// A runner runs a scenario, in which the flags have already replaced the policy and the seed.
type runner func(context.Context, *scenario.Scenario) (*scenario.Result, error)

func newTrial(c *console, cmd *cobra.Command) *trial {
	t := &trial{console: c, seeds: 1, asJSON: new(bool)}
	flags := cmd.Flags()
	flags.Var(nonEmpty("FILE", &t.policy), "policy", "use this policy in place of each scenario's own")
	flags.Var(parsed{"N", func(text string) error {
		seed, err := strconv.ParseUint(text, 10, 63)
		if t.seed = &seed; err != nil {
			return errors.New("give a whole number from 0")
		}
		return nil
	}}, "seed", "use this seed in place of each scenario's own")
	flags.Var(parsed{"N", func(text string) (err error) {
		if t.seeds, err = strconv.Atoi(text); err != nil || t.seeds < 1 {
			return errors.New("give a whole number from 1")
		}
		return nil
	}}, "seeds", "run each scenario with this many seeds in a row, or until one fails")
	flags.Var(parsed{"FILE", func(text string) error {
		t.plot = text
		return figure.CheckName(text)
	}}, "plot", "draw the run of one scenario in this .svg or .png file")
	flags.BoolVarP(&t.verbose, "verbose", "v", false, "show every decision of every scenario")
	flags.BoolVar(t.asJSON, "json", false, "print one line of JSON for each scenario")
	return t
}

// read reads all scenarios before any runs, so that all their mistakes come together.
func (t *trial) read(paths []string) (scenarios []*scenario.Scenario, err error) {
	readings, err := scenario.ReadAll(paths...)
	if err != nil {
		return nil, err
	}
	var policy scenario.Policy
	if t.policy != "" {
		p, err := admin.ReadPolicy(t.policy)
		if err == nil {
			err = admin.CheckPolicy(p, nil)
		}
		if err != nil {
			return nil, err
		}
		policy = scenario.Policy{File: p.File, Text: p.Text}
	}
	for _, r := range readings {
		s, err := r.Scenario, r.Err
		if err == nil && t.policy != "" {
			s.Policy = policy
			if _, err = s.ParsePolicy(policy); err != nil {
				err = fmt.Errorf("%s does not fit %s:\n%w", t.policy, s.File, err)
			}
		}
		if err != nil {
			t.notef("%v", err)
			continue
		}
		if scenarios = append(scenarios, s); t.seed != nil {
			s.Seed = *t.seed
		}
	}
	if refused := len(readings) - len(scenarios); refused > 0 {
		return nil, fmt.Errorf("%d of %s refused", refused, counted(len(readings), "scenario"))
	}
	return scenarios, nil
}

func (t *trial) run(ctx context.Context, paths []string, run runner) error {
	scenarios, err := t.read(paths)
	if err != nil {
		return err
	}
	if t.plot != "" && len(scenarios) > 1 {
		return usagef("--plot draws one scenario, and there are %d; name one", len(scenarios))
	}
	defer t.progress("")
	failed := 0
	for _, s := range scenarios {
		result, err := t.sweep(ctx, *s, run)
		if err != nil {
			return err
		}
		if !result.Passed {
			failed++
		}
		if err := t.report(result, len(scenarios) == 1 || !result.Passed); err != nil {
			return err
		}
		if t.plot != "" {
			if err := figure.Save(t.plot, result); err != nil {
				return err
			}
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed", failed, counted(len(scenarios), "scenario"))
	}
	return nil
}

// sweep gives the result of the first seed that fails, or else that of the first seed.
func (t *trial) sweep(ctx context.Context, s scenario.Scenario, run runner) (first *scenario.Result, err error) {
	for range t.seeds {
		t.progress(fmt.Sprintf("running %s with seed %d", s.File, s.Seed))
		result, err := run(ctx, &s)
		if err != nil || !result.Passed {
			return result, err
		}
		if s.Seed++; first == nil {
			first = result
		}
	}
	return first, nil
}

func (t *trial) report(r *scenario.Result, withDecisions bool) error {
	if *t.asJSON {
		return t.indentedJSON(r, "")
	}
	verdict, about := "ok  ", fmt.Sprintf("seed %d", r.Seed)
	if !r.Passed {
		verdict = "FAIL"
	} else if t.seeds > 1 {
		about = counted(t.seeds, "seed")
	}
	if r.Model != "" {
		about += ", the " + r.Model + " model"
	}
	t.printf("%s  %s (%s, %s)", verdict, oneLine(r.Name), oneLine(r.File), about)
	if withDecisions || t.verbose {
		t.printDecisions(r.Actions)
	}
	t.printf("      %s, lag at most %s, in objective %.6g%% of the time, cost %.2f",
		counted(r.Changes, "change"), seconds(r.MaxLag), float64(int(r.InObjective*1e4))/100, r.Cost)
	for _, note := range r.Notes {
		t.printf("      note: %s", note)
	}
	for _, failure := range r.Failures {
		t.printf("      failed: %s", failure)
	}
	return nil
}

func (t *trial) printDecisions(records []scenario.Record) {
	const most = 30
	for i, r := range records {
		if i == most && !t.verbose {
			t.printf("      and %d more, which --verbose shows", len(records)-most)
			break
		}
		heading := decision(r.Record)
		if r.Outcome != healthmgr.Noted {
			heading += ": " + string(r.Outcome)
		}
		t.printf("%12s  %s", scenario.Clock(time.Duration(r.At)*time.Second), oneLine(heading))
		for _, text := range []string{r.Reason, r.Measured} {
			if text != "" {
				t.printf("%s%s", strings.Repeat(" ", 16), oneLine(text))
			}
		}
	}
}
