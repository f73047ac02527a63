package mcp

import "syscall"

// childAttributes gives a child a process group of its own, and ends it even if the gateway is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
