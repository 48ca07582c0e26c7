// Package cli owns the egret command: its flags and help, and how results look. Each command turns its flags into one
// call of package admin and prints the result.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/hosted"
	"github.com/egret-stream/egret/internal/demo"
	"github.com/egret-stream/egret/internal/drill"
	"github.com/egret-stream/egret/internal/launch"
	"github.com/egret-stream/egret/internal/yamlfile"
)

// The exit statuses.
const (
	exitOK      = 0
	exitFailure = 1
	exitUsage   = 2
)

// commands lists every command, in the order of the help.
func commands(root *cobra.Command, c *console) {
	section(root, "Run topologies:",
		demoCommand(c), initCommand(c), submitCommand(c), activateCommand(c), deactivateCommand(c), updateCommand(c),
		upgradeCommand(c), restartCommand(c), savepointCommand(c), killCommand(c))
	section(root, "Watch them:",
		listCommand(c), statusCommand(c), topCommand(c), explainCommand(c), logsCommand(c), queryCommand(c), doctorCommand(c),
		uiCommand(c), trackerCommand(c))
	section(root, "Steer the autopilot:",
		parent("autopilot", "Pause or resume a topology's autopilot",
			autopilotPauseCommand(c), autopilotResumeCommand(c)),
		parent("policy", "Check, test, apply and convert the autopilot's policy files",
			policyCheckCommand(c), policyTestCommand(c), policyRecordCommand(c), policyApplyCommand(c),
			policyShowCommand(c), policyConvertCommand(c), policySchemaCommand(c)),
		drillCommand(c))
	root.AddCommand(versionCommand(c))
}

// actAsProgram is all that egret does when it has been submitted as a topology's program.
func actAsProgram(c *console, args []string) int {
	if hosted.Carried() {
		if err := hosted.Serve(); err != nil {
			c.notef("egret: %v", err)
		}
		return exitFailure
	}
	if len(args) > 0 && args[0] == demo.Program {
		c.notef("egret: %v", demo.Serve(args[1:]))
		return exitUsage
	}
	if len(args) > 0 && args[0] == drill.Program {
		c.notef("egret: %v", drill.Serve(args[1:]))
		return exitFailure
	}
	c.notef("egret is the command, and not a topology; submit a program that calls engine.Main")
	return exitFailure
}

// Main runs the command that args, which lack the program's name, ask for, and returns the exit status.
func Main(args []string) int {
	c := newConsole(os.Stdout, os.Stderr)
	if os.Getenv(launch.EnvDescribe) != "" || os.Getenv(launch.EnvJob) != "" {
		return actAsProgram(c, args)
	}
	ctx, stop := untilSignal()
	defer stop()

	root := newRoot(c)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		err = c.err()
	}
	if err == nil {
		return exitOK
	}
	if _, failed := errors.AsType[failure](err); failed {
		c.notef("egret: %v", err)
		return exitFailure
	}
	c.notef("egret: %v\nUsage: %s\nRun `%s --help` for more.", err, usageLine(cmd), cmd.CommandPath())
	return exitUsage
}

// untilSignal gives a context that the first Ctrl-C ends, so that a command can clean up. A second ends the process.
func untilSignal() (context.Context, func()) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	signaled, stop := signal.NotifyContext(context.Background(), signals...)
	ctx, cancel := context.WithCancelCause(context.Background())
	context.AfterFunc(signaled, func() {
		stop()
		cancel(errors.New("interrupted"))
	})
	return ctx, stop
}

func newRoot(c *console) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := parent("egret", "Run stream topologies that look after themselves")
	root.Long = `Egret runs stream topologies, on this machine or on Nomad, and keeps them healthy and right-sized.

CLUSTER is cluster[/role[/env]]. The cluster "local" is built in; any other is a file
$EGRET_HOME/clusters/NAME.yaml, and EGRET_HOME is ~/.egret by default.

A command returns when its effect has taken place. The exit status is 0, 1 for a failure,
or 2 for wrong usage.`
	root.Example = `  egret demo
  egret submit local ./examples/wordcount -- --rate 100
  egret status local wordcount
  egret kill local wordcount`
	root.Version = version()
	root.SetVersionTemplate("{{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(explainFlagError)
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	commands(root, c)
	root.InitDefaultCompletionCmd()
	classifyErrors(root)
	return root
}

func section(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// parent makes a command that only holds others.
func parent(name, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short}
	cmd.AddCommand(children...)
	return cmd
}

// A usageError is a command's own finding that it was called wrongly. All of cobra's errors are of that kind.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// A failure is any other error of a command.
type failure struct{ error }

// classifyErrors marks the failures of cmd and all below it, and has parents refuse a command that they lack.
func classifyErrors(cmd *cobra.Command) {
	for _, child := range cmd.Commands() {
		classifyErrors(child)
	}
	run := cmd.RunE
	if run == nil {
		cmd.Args, cmd.RunE = refuseUnknownCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		return
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		err := run(cmd, args)
		if _, usage := errors.AsType[usageError](err); usage || err == nil {
			return err
		}
		return failure{err}
	}
}

func refuseUnknownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var known []string
	for _, child := range cmd.Commands() {
		if child.IsAvailableCommand() {
			known = append(known, child.Name())
		}
	}
	return fmt.Errorf("unknown command %q%s", args[0], yamlfile.Suggest(args[0], known))
}

// explainFlagError finds the likely cause of a flag that a command does not know.
func explainFlagError(cmd *cobra.Command, err error) error {
	switch {
	case !strings.HasPrefix(err.Error(), "unknown "):
	case cmd.HasSubCommands() && cmd.Flags().NArg() > 0:
		return refuseUnknownCommand(cmd, cmd.Flags().Args())
	case strings.HasSuffix(cmd.Use, "[-- ARGS]"):
		return fmt.Errorf("%w; the topology's own flags go after --", err)
	}
	return err
}

func usageLine(cmd *cobra.Command) string {
	if cmd.HasSubCommands() {
		return cmd.CommandPath() + " COMMAND"
	}
	return cmd.UseLine()
}

func version() string {
	return fmt.Sprintf("egret %s (%s, %s/%s)", launch.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func versionCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version of Egret",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			c.printf("%s", version())
			return nil
		},
	}
}
