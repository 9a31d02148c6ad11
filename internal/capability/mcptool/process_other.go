//go:build !unix

package mcptool

import (
	"os"
	"os/exec"
)

// Without process groups, only the command itself can be ended.
func isolate(*exec.Cmd)       {}
func terminate(p *os.Process) { kill(p) }
func kill(p *os.Process)      { _ = p.Kill() }
