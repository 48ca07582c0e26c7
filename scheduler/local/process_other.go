//go:build !linux

package local

import "syscall"

// containerAttr puts a process in a group.
func containerAttr(group int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: group}
}
