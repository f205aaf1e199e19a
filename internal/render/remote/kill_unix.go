//go:build unix

package remote

import (
	"os/exec"
	"syscall"
)

// killHelpersToo makes a cancelled git take its ssh or HTTP helper with it.
// In a session of its own, ssh also has no terminal to wait on for an answer.
func killHelpersToo(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
