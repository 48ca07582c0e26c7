package cli

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/cluster"
)

// The default time-outs.
const (
	quick = time.Minute
	slow  = 10 * time.Minute // longer than the master waits for new containers, so that its reason comes first
)

// An action is the body of a command whose first argument is CLUSTER. It gets the arguments after that one.
type action func(ctx context.Context, client *admin.Client, args []string) error

// onCluster makes cmd run an action, with a client that shows its progress, and within the flag --timeout.
func onCluster(c *console, cmd *cobra.Command, timeout time.Duration, run action) *cobra.Command {
	cmd.Flags().Var((*duration)(&timeout), "timeout", "give up after this long; 0 waits for ever")
	if cmd.ValidArgsFunction == nil {
		cmd.ValidArgsFunction = completing(clusterNames, topologyNames)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", span(timeout)))
			defer cancel()
		}
		client, err := admin.Open(args[0])
		if err != nil {
			return err
		}
		defer client.Close()
		client.Progress = c.progress
		defer c.progress("")
		return run(ctx, client, args[1:])
	}
	return cmd
}

// arguments checks that a command has the named arguments, of which those in brackets are optional. A name that
// ends in "..." may be repeated, and a last "--" lets anything follow a double dash.
func arguments(names ...string) cobra.PositionalArgs {
	passesOn := slices.Contains(names, "--")
	if passesOn {
		names = names[:len(names)-1]
	}
	return func(cmd *cobra.Command, args []string) error {
		if passesOn {
			args, _ = splitAtDash(cmd, args, 0)
		}
		switch n, empty := len(args), slices.Index(args, ""); {
		case empty >= 0 && empty < len(names):
			return fmt.Errorf("%s is empty", strings.Trim(names[empty], "[]."))
		case n < len(names) && !strings.HasPrefix(names[n], "["):
			return fmt.Errorf("%s is missing", strings.TrimSuffix(names[n], "..."))
		case n <= len(names), len(names) > 0 && strings.HasSuffix(names[len(names)-1], "..."):
			return nil
		case passesOn:
			return fmt.Errorf("unexpected argument %q; the topology's own arguments go after --", args[len(names)])
		}
		return fmt.Errorf("unexpected argument %q", args[len(names)])
	}
}

// splitAtDash parts a command's own arguments from those after "--". args lacks the first skipped of them.
func splitAtDash(cmd *cobra.Command, args []string, skipped int) (own, passed []string) {
	if at := cmd.ArgsLenAtDash(); at >= 0 {
		return args[:at-skipped], args[at-skipped:]
	}
	return args, nil
}

// containerArgument reads the CONTAINER that may follow NAME.
func containerArgument(args []string) (int, error) {
	if len(args) < 2 {
		return admin.AllContainers, nil
	}
	id, err := strconv.Atoi(args[1])
	if err != nil || id < 0 {
		return 0, usagef("%q is not a container's id; give a number as `egret status` shows it, 0 for the master", args[1])
	}
	return id, nil
}

// A completer gives the words that one argument can be, knowing those before it.
type completer func(ctx context.Context, before []string) []string

// completing completes each argument with its completer, or with files where that is nil.
func completing(completers ...completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(completers) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		} else if completers[len(args)] == nil {
			return nil, cobra.ShellCompDirectiveDefault
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Second)
		defer cancel()
		words := completers[len(args)](ctx, args)
		return slices.DeleteFunc(words, func(w string) bool { return !strings.HasPrefix(w, prefix) || w != clean(w) }),
			cobra.ShellCompDirectiveNoFileComp
	}
}

func clusterNames(context.Context, []string) []string { return cluster.Names() }

func topologyNames(ctx context.Context, before []string) []string {
	client, err := admin.Open(before[0])
	if err != nil {
		return nil
	}
	defer client.Close()
	names, _ := client.Names(ctx) // a shell has no place for an error
	return names
}
