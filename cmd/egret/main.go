// Egret submits, watches and changes stream topologies. Run "egret help" for its commands.
package main

import (
	"os"

	"github.com/egret-stream/egret/internal/cli"
	"github.com/egret-stream/egret/scheduler/local"
)

func main() {
	local.Supervise()
	os.Exit(cli.Main(os.Args[1:]))
}
