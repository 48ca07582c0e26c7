package cli

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/egret-stream/egret/internal/promise"
)

// leaves lists the commands that do something, in the order of the help.
func leaves(cmd *cobra.Command) (all []*cobra.Command) {
	if !cmd.HasAvailableSubCommands() {
		return []*cobra.Command{cmd}
	}
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() && child.Name() != "completion" {
			all = append(all, leaves(child)...)
		}
	}
	return all
}

func TestCommandsAndFlagsAreKept(t *testing.T) {
	var offered []string
	for _, cmd := range leaves(newRoot(newConsole(os.Stdout, os.Stderr))) {
		offered = append(offered, cmd.CommandPath())
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			for _, name := range []string{"--" + f.Name, "-" + f.Shorthand} {
				if f.NoOptDefVal == "" && name != "-" {
					offered = append(offered, cmd.CommandPath()+" "+name+" VALUE")
				} else if name != "-" {
					offered = append(offered, cmd.CommandPath()+" "+name)
				}
			}
		})
	}
	promise.Hold(t, "../../promises/flags.txt", offered)
}

func TestTheReferenceIsTheHelp(t *testing.T) {
	const file = "../../docs/commands.md"
	var page strings.Builder
	page.WriteString("# Commands\n\nThis is the output of `--help`, which `make promises` writes here. " +
		"[The egret command](cli.md) has what they share.\n")
	for _, cmd := range leaves(newRoot(newConsole(os.Stdout, os.Stderr))) {
		fmt.Fprintf(&page, "\n## %s\n\n%s.\n\n```text\n%s\n", cmd.CommandPath(), cmd.Short, strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		for _, part := range []string{cmd.Long, cmd.Flags().FlagUsages(), cmd.Example} {
			if part != "" {
				fmt.Fprintf(&page, "\n%s\n", strings.TrimRight(part, "\n"))
			}
		}
		page.WriteString("```\n")
	}
	if promise.Recording() {
		if err := os.WriteFile(file, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if text, _ := os.ReadFile(file); string(text) != page.String() {
		t.Errorf("%s is out of date; run make promises", file)
	}
}
