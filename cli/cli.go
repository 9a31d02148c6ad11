// Package cli runs the tarski command line in your own program, with your tools and workflows.
// It holds only the way in: the commands are internal.
package cli

import (
	"context"
	"io"
	"os"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/command"
)

// Process is what a command may use of the process around it.
type Process struct {
	// Args leaves out the program's name.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Getenv gives TARSKI_STORE, TARSKI_TOKEN and TARSKI_KEY.
	Getenv func(name string) string
	// Register has the tools, workflows and middleware that are written in Go.
	Register []tarski.Definition
}

// Main runs the command that the process's arguments name, and exits. With definitions, it makes
// your own binary the whole command line, running your tools and workflows.
func Main(definitions ...tarski.Definition) {
	os.Exit(command.RunWithSignals(command.Process{Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Register: definitions}))
}

// Run runs one command and returns its exit status. It leaves signals alone: ending ctx stands for SIGTERM.
func Run(ctx context.Context, p Process) int { return command.Run(ctx, command.Process(p)) }
