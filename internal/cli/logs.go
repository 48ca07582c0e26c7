package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/egret-stream/egret/internal/cli/admin"
)

func logsCommand(c *console) *cobra.Command {
	var request admin.LogsRequest
	cmd := &cobra.Command{
		Use:   "logs CLUSTER NAME [CONTAINER]",
		Short: "Print the logs of a topology's containers",
		Long: `Print the log of one container, of which 0 is the master, or those of all containers that the
topology has had, with the container's id before each line. Logs last until the topology is killed,
or until the scheduler drops them.`,
		Example: `  egret logs local wordcount
  egret logs local wordcount 0 --follow
  egret logs local wordcount --instance count-0`,
		Args: arguments("CLUSTER", "NAME", "[CONTAINER]"),
	}
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "wait for more lines, until the topology ends")
	cmd.Flags().Var(nonEmpty("NAME", &request.Instance), "instance", "keep only one instance's lines, such as count-0")
	return onCluster(c, cmd, 0, func(ctx context.Context, client *admin.Client, args []string) (err error) {
		if request.Container, err = containerArgument(args); err != nil {
			return err
		}
		return client.Logs(ctx, args[0], request, func(line admin.LogLine) {
			switch {
			case line.Gone:
				c.notef("The cluster no longer has the log of container %d.", line.Container)
			case request.Container == admin.AllContainers:
				c.printf("[%d] %s", line.Container, line.Text)
			default:
				c.printf("%s", line.Text)
			}
		})
	})
}
