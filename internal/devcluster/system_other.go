//go:build !linux

package devcluster

import "syscall"

const loopbackInterface = "lo0"

// processAttributes keeps Ctrl-C from a server, which must outlive its tasks.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
