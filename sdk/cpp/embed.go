// Package cpp holds the source of the C++ library, which `egret init --template cpp` copies into a new project.
package cpp

import (
	"embed"
	"io/fs"
)

// Go would compile any C++ file that lay beside this one, so all of them are in folders.
//
//go:embed CMakeLists.txt include src
var files embed.FS

// Files gives all that CMake's add_subdirectory needs to build the target egret::egret.
func Files() fs.FS { return files }
