package local

import "syscall"

// containerAttr puts a process in a group. It dies with the supervisor even if the group's guard was killed first.
func containerAttr(group int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pgid: group, Pdeathsig: syscall.SIGKILL}
}
