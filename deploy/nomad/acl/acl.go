// Package acl holds the Nomad ACL policies of this folder, so that tests run with the very files that users apply.
package acl

import "embed"

// Policies has a file NAME.hcl for each policy.
//
//go:embed *.hcl
var Policies embed.FS
