// Package acl holds the Nomad ACL policies of this folder, so that tests run with the very files that users apply.
package acl

import (
	"embed"
	"io/fs"
)

//go:embed *.hcl
var files embed.FS

// Files gives a file NAME.hcl for each policy.
func Files() fs.FS { return files }
