// Package python carries the Python SDK, so that a Python topology needs nothing installed but Python.
package python

import (
	"embed"
	"io/fs"
)

// The patterns leave out what an interpreter has cached there.
//
//go:embed egret/*.py egret/streamlet/*.py egret/py.typed
var files embed.FS

// Files gives the Python package, in its folder "egret".
func Files() fs.FS { return files }
