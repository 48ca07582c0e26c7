// Package python carries the Python SDK, so that a Python topology needs nothing installed but Python.
package python

import "embed"

// Files holds the Python package in its folder "egret". The patterns leave out what an interpreter has cached there.
//
//go:embed egret/*.py egret/streamlet/*.py egret/py.typed
var Files embed.FS
