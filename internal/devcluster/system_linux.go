package devcluster

import "syscall"

const loopbackInterface = "lo"

// processAttributes keeps Ctrl-C from a server, which must outlive its tasks, and ends it if its owner is killed.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
