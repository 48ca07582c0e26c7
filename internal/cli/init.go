package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/scaffold"
)

func initCommand(c *console) *cobra.Command {
	var templateName, egretDir string
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write a new topology, with a test, a policy and a scenario",
		Long: `Write a new topology, with a test, a policy and a scenario. DIR may exist, and no file in it is
replaced. The templates files and kafka are in Go.`,
		Example: "  egret init shop\n  egret init billing --template kafka\n  egret init words --template python",
		Args:    arguments("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			template, err := scaffold.Find(templateName)
			if err != nil {
				return err
			}
			var egret scaffold.Egret
			if template.InGo() {
				if egret, err = scaffold.FindEgret(egretDir); err != nil {
					return err
				}
			} else if egretDir != "" {
				return usagef("--egret-dir is for a project in Go; this one gets a copy of its SDK")
			}
			name, from, err := template.Write(cmd.Context(), args[0], egret)
			if err != nil {
				return err
			}
			c.printf("Wrote the topology %s to %s. The top of its %s says how to test and run it.", name, args[0], template.Main)
			if from.Dir != "" {
				c.printf("It gets Egret from the clone in %s.", from.Dir)
			} else if template.InGo() && from.Version == "" {
				c.printf("No release of this egret can be fetched, so it has a copy of Egret in its folder sdk.")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&templateName, "template", scaffold.Names()[0], "start from the template of this `NAME`: "+strings.Join(scaffold.Names(), ", "))
	cmd.Flags().StringVar(&egretDir, "egret-dir", "", "build a Go project against the clone of Egret in this `DIR`")
	return cmd
}
