//go:build !linux

package mcp

import "syscall"

// childAttributes gives a child a process group of its own. If the gateway is killed, the child
// only sees its input end.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
