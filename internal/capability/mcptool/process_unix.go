//go:build unix

package mcptool

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate gives a command a process group of its own, which its children share.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// A group that has already gone needs no signal, so errors are dropped.
func terminate(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }
func kill(p *os.Process)      { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
