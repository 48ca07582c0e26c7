//go:build !linux

package child

import "syscall"

// Here a child learns of its container's death only by its pipes being closed.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
