// Package egret is the root of Egret, a stream engine that runs on Nomad and looks after itself. To write a topology,
// start with the package engine, or engine/streamlet.
package egret

import (
	"embed"
	"io/fs"
)

//go:embed go.mod go.sum LICENSE engine healthmgr internal metricsmgr scheduler
var source embed.FS

// Files gives the part of this module that a topology is built from. `egret init` copies it into a project that has
// nowhere to fetch it from.
func Files() fs.FS { return source }
