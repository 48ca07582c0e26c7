package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/plan"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// A duration is a flag that is written as in a policy file, such as 90s or 7d.
type duration time.Duration

func (d *duration) Type() string { return "DURATION" }

func (d *duration) String() string {
	if *d == 0 {
		return "0"
	}
	return span(time.Duration(*d))
}

func (d *duration) Set(text string) error {
	parsed, err := yamlfile.ParseDuration(text)
	*d = duration(parsed)
	return err
}

// A parsed is a flag without a default, whose every use is passed to a function.
type parsed struct {
	syntax string
	set    func(string) error
}

func (p parsed) Type() string          { return p.syntax }
func (p parsed) String() string        { return "" }
func (p parsed) Set(text string) error { return p.set(text) }

// nonEmpty is a flag that an unset shell variable cannot turn off unnoticed.
func nonEmpty(syntax string, into *string) parsed {
	return parsed{syntax, func(text string) error {
		if *into = text; text == "" {
			return errors.New("it is empty")
		}
		return nil
	}}
}

// sizeFlags adds the flags that say how large a topology is.
func sizeFlags(cmd *cobra.Command, parallelism *map[string]int, containers *int) {
	*parallelism = map[string]int{}
	cmd.Flags().Var(parsed{"COMPONENT:N", func(text string) error {
		for item := range strings.SplitSeq(text, ",") {
			component, number, _ := strings.Cut(strings.TrimSpace(item), ":")
			n, err := strconv.Atoi(number)
			if err != nil || component == "" {
				return errors.New("write COMPONENT:N, such as count:4")
			}
			if earlier, ok := (*parallelism)[component]; ok && earlier != n {
				return fmt.Errorf("%s is already given %d instances", component, earlier)
			}
			(*parallelism)[component] = n
		}
		return nil
	}}, "component-parallelism", "run N instances of a component (repeatable)")
	cmd.Flags().Var(parsed{"N", func(text string) (err error) {
		if *containers, err = strconv.Atoi(text); err != nil || *containers < 1 {
			return errors.New("write a whole number, at least 1")
		}
		return nil
	}}, "container-number", "use N containers, not counting the master's")
}

func configPropertyFlag(cmd *cobra.Command, config *plan.Config) {
	*config = plan.Config{}
	cmd.Flags().Var(parsed{"[COMPONENT:]KEY=VALUE", func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return errors.New("write KEY=VALUE or COMPONENT:KEY=VALUE")
		}
		(*config)[key] = value
		return nil
	}}, "config-property", "set a configuration key (repeatable)")
}

func secretFlag(cmd *cobra.Command, names *[]string) {
	// The names are checked later, since a flag's error would repeat a value that was given by mistake.
	cmd.Flags().Var(parsed{"NAME", func(name string) error {
		*names = append(*names, name)
		return nil
	}}, "secret", "pass this environment variable to the containers, and store it nowhere else (repeatable)")
}

func dropStateFlag(cmd *cobra.Command, components *[]string) {
	cmd.Flags().Var(parsed{"COMPONENT", func(text string) error {
		*components = append(*components, strings.Split(text, ",")...)
		return nil
	}}, "drop-state", "give up this component's stored state (repeatable)")
}

// runtimeConfig reads settings of the form [COMPONENT:]KEY:VALUE. A value may hold colons, so the first part is a
// component only if the topology has one of that name.
func runtimeConfig(settings, components []string) plan.Config {
	config := plan.Config{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, ":")
		if inner, rest, ok := strings.Cut(value, ":"); ok && slices.Contains(components, key) {
			key, value = key+":"+inner, rest
		}
		config[key] = value
	}
	return config
}

// dryRunFlags adds --dry-run and --dry-run-format. The format stays empty unless it is given.
func dryRunFlags(cmd *cobra.Command, dryRun *bool, format *string) {
	formats := []string{formatTable, formatColoredTable, formatJSON, formatRaw}
	cmd.Flags().BoolVar(dryRun, "dry-run", false, "show which instances would run in which container, and change nothing")
	cmd.Flags().Var(parsed{"FORMAT", func(text string) error {
		if *format = text; !slices.Contains(formats, text) {
			return fmt.Errorf("unknown format%s", yamlfile.Suggest(text, formats))
		}
		return nil
	}}, "dry-run-format", "show a dry run as table, colored_table (the default on a terminal), json or raw")
	_ = cmd.RegisterFlagCompletionFunc("dry-run-format", // it fails only for a flag that is missing
		cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *format != "" && !*dryRun {
			return errors.New("--dry-run-format needs --dry-run")
		}
		return nil
	}
}

func jsonFlag(cmd *cobra.Command) *bool { return cmd.Flags().Bool("json", false, "print JSON") }
