package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/scaffold"
)

func initCommand(c *console) *cobra.Command {
	var template, egretDir string
	cmd := &cobra.Command{
		Use:     "init DIR",
		Short:   "Write a new topology, with a test, a policy and a scenario",
		Example: "  egret init shop\n  egret init billing --template kafka",
		Args:    arguments("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			egret, err := scaffold.FindEgret(egretDir)
			if err != nil {
				return err
			}
			name, err := scaffold.Write(cmd.Context(), args[0], template, egret)
			if err != nil {
				return err
			}
			c.printf("Wrote the topology %s to %s. The top of its main.go says how to test and run it.", name, args[0])
			if egret.Dir != "" {
				c.printf("It gets Egret from the clone in %s.", egret.Dir)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&template, "template", scaffold.Templates()[0], "what to start from: "+strings.Join(scaffold.Templates(), " or "))
	cmd.Flags().StringVar(&egretDir, "egret-dir", "", "a clone of Egret to build against")
	return cmd
}
