package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/autopilot/policyfile"
	"github.com/egret-stream/egret/internal/cli/admin"
	"github.com/egret-stream/egret/internal/launch"
)

func policyCheckCommand(c *console) *cobra.Command {
	var program admin.Program
	cmd := &cobra.Command{
		Use:   "check FILE... [flags] [-- ARGS]",
		Short: "Report every mistake in policy files",
		Long: `Report every mistake in policy files, each with its line, its column and a likely fix.

With --topology, also check that the components, detectors and resolvers that a policy names exist.
ARGS go to that topology's program.`,
		Example: `  egret policy check policies/*.yaml
  egret policy check policy.yaml --topology ./examples/wordcount -- --rate 100`,
		Args: arguments("FILE...", "--"),
	}
	cmd.Flags().Var(nonEmpty("FILE", &program.Path), "topology", "check names against this program, script or topology file")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		var topology *launch.Description
		if args, program.Args = splitAtDash(cmd, args, 0); program.Path != "" {
			if topology, err = program.Describe(cmd.Context(), c.progress); err != nil {
				return err
			}
		} else if len(program.Args) > 0 {
			return usagef("the arguments after -- are for a topology; give --topology")
		}
		refused := 0
		for _, file := range args {
			p, err := admin.ReadPolicy(file)
			if err == nil {
				err = admin.CheckPolicy(p, topology)
			}
			if err != nil {
				refused++
				c.notef("%v", err)
			} else {
				c.printf("%s: ok", file)
			}
		}
		if refused > 0 {
			return fmt.Errorf("%d of %s refused", refused, counted(len(args), "policy file"))
		}
		return nil
	}
	return cmd
}

func policyApplyCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply CLUSTER NAME FILE",
		Short: "Put a policy in force, without a restart",
		Long: `Put a policy in force, without a restart. The autopilot keeps its memory. A file that is refused
leaves the present policy in force.`,
		Example:           "  egret policy apply prod billing policy.yaml",
		Args:              arguments("CLUSTER", "NAME", "FILE"),
		ValidArgsFunction: completing(clusterNames, topologyNames, nil),
	}
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, args []string) error {
		p, err := admin.ReadPolicy(args[1])
		if err != nil {
			return err
		}
		if err := client.ApplyPolicy(ctx, args[0], p); err != nil {
			return err
		}
		c.printf("%s is now the policy of %s.", args[1], args[0])
		return nil
	})
}

func policyShowCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show CLUSTER NAME",
		Short:   "Print the policy in force",
		Long:    "Print the policy in force as its author wrote it, or the default one if the topology was given none.",
		Example: "  egret policy show prod billing >policy.yaml",
		Args:    arguments("CLUSTER", "NAME"),
	}
	return onCluster(c, cmd, quick, func(ctx context.Context, client *admin.Client, args []string) error {
		p, err := client.Policy(ctx, args[0])
		if err != nil {
			return err
		}
		if p.File == "" {
			c.notef("%s was given no policy, so it has the default one.", args[0])
		}
		c.printf("%s", strings.TrimSuffix(p.Text, "\n"))
		return nil
	})
}

func policyConvertCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use:     "convert HEALTHMGR_YAML",
		Short:   "Turn Heron's healthmgr.yaml into a policy",
		Long:    "Print the policy that comes closest to Heron's healthmgr.yaml. Comments say what has no equivalent.",
		Example: "  egret policy convert conf/healthmgr.yaml >policy.yaml",
		Args:    arguments("HEALTHMGR_YAML"),
		RunE: func(_ *cobra.Command, args []string) error {
			heron, err := admin.ReadPolicy(args[0])
			if err != nil {
				return err
			}
			converted, err := policyfile.Convert(heron.File, []byte(heron.Text))
			if err != nil {
				return err
			}
			c.write(clean(string(converted)))
			return nil
		},
	}
}

func policySchemaCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use:               "schema",
		Short:             "Print the JSON Schema of policy files, for editors",
		Example:           "  egret policy schema >policy.schema.json",
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			c.printf("%s", strings.TrimSpace(string(policyfile.Schema())))
			return nil
		},
	}
}
