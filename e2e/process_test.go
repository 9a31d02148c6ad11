//go:build unix

package e2e

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience turns a hang into a failure. Nothing that passes waits for it.
var patience = 60 * time.Second

// process is a running command. It is killed, with its children, when its test ends.
type process struct {
	t    *testing.T
	cmd  *exec.Cmd
	done chan struct{}

	mu           sync.Mutex
	stdout, both strings.Builder
	wrote        chan struct{}
}

func startProcess(t *testing.T, dir string, env []string, stdin, program string, args ...string) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	p := &process{t: t, cmd: exec.CommandContext(ctx, program, args...), done: make(chan struct{}), wrote: make(chan struct{}, 1)}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdin = dir, env, strings.NewReader(stdin)
	p.cmd.Stdout, p.cmd.Stderr = stream{p, true}, stream{p, false}
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p.cmd.Cancel = func() error { return syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }
	t.Cleanup(cancel)
	must(t, p.cmd.Start())
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // tests read ProcessState
	}()
	t.Cleanup(func() { <-p.done })
	return p
}

type stream struct {
	*process
	isStdout bool
}

func (s stream) Write(b []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isStdout {
		s.stdout.Write(b)
	}
	select {
	case s.wrote <- struct{}{}:
	default:
	}
	return s.both.Write(b)
}

// output returns what it has written so far, to either stream.
func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.both.String()
}

// await returns the first text that it writes that matches the pattern.
func (p *process) await(pattern string) string {
	p.t.Helper()
	wanted := regexp.MustCompile(pattern)
	for ended := false; ; {
		if match := wanted.FindString(p.output()); match != "" {
			return match
		}
		if ended {
			p.t.Fatalf("%v ended with %v and never wrote %s:\n%s", p.cmd.Args[1:], p.cmd.ProcessState, pattern, p.output())
		}
		select {
		case <-p.wrote:
		case <-p.done:
			ended = true
		}
	}
}

func (p *process) signal(s os.Signal) *process {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(s))
	return p
}

// killed is the status of a process that a signal ended.
const killed = -1

func (p *process) status() int {
	<-p.done
	return p.cmd.ProcessState.ExitCode()
}

// exits waits for the end, and requires that status.
func (p *process) exits(status int) *process {
	p.t.Helper()
	if p.status() != status {
		p.t.Fatalf("%v ended with %v, want status %d:\n%s", p.cmd.Args[1:], p.cmd.ProcessState, status, p.output())
	}
	return p
}

// says requires each text in what it has written.
func (p *process) says(texts ...string) *process {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.output(), text) {
			p.t.Errorf("%v did not say %q:\n%s", p.cmd.Args[1:], text, p.output())
		}
	}
	return p
}
