// Package cli is the tarski command line. It reaches a store only through the HTTP API: that of a
// server, or the same handler in this process. It decides nothing about lineages or effects.
package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/client"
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
	e := newEnv(Process{Args: os.Args[1:], Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Register: definitions})
	e.catchSignals = catchSignals
	os.Exit(e.execute(context.Background()))
}

// Run runs one command and returns its exit status. It leaves signals alone: ending ctx stands for SIGTERM.
func Run(ctx context.Context, p Process) int { return newEnv(p).execute(ctx) }

// env is one run of one command.
type env struct {
	Process
	// out is Stdout, buffered until the command ends or writes to Stderr.
	out *bufio.Writer
	// stderr is Stderr, which a meter shares.
	stderr *lockedWriter

	app, store, server, lineage string
	json                        bool

	logging logging

	// api finds the store at its first request.
	api *client.Client
	// held is the store, once this process has opened it.
	held *held
	// catchSignals returns a context that ends at the first signal. Commands that do not call it
	// die at once, which is safe while they execute nothing.
	catchSignals func(context.Context) context.Context
}

func newEnv(p Process) *env {
	stderr := &lockedWriter{w: p.Stderr}
	p.Stderr = stderr
	e := &env{Process: p, stderr: stderr, out: bufio.NewWriterSize(p.Stdout, 64<<10), catchSignals: func(ctx context.Context) context.Context { return ctx }}
	e.api = &client.Client{Find: e.findStore, Met: e.compareApp, User: userName()}
	return e
}

func (e *env) execute(ctx context.Context) int {
	root := e.root()
	root.SetArgs(append([]string{}, e.Args...)) // given nil, cobra would read os.Args
	err := root.ExecuteContext(ctx)
	return e.report(errors.Join(err, e.out.Flush(), e.release()))
}

func (e *env) root() *cobra.Command {
	root := group("tarski", "A durable effect runtime: observations in, rules decide, effects go out once")
	root.Long = root.Short + ".\n\nTo see it work, run `tarski demo`. To make an app, run `tarski init DIR`."
	e.addCommands(root)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetOut(e.out)
	root.SetErr(e.Stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		// Parsing stopped at the fault, perhaps short of --json.
		e.json = e.json || slices.Contains(e.Args, "--json")
		return usage(cmd, "%w", err)
	})
	flags := root.PersistentFlags()
	flags.StringVar(&e.app, "app", ".", "the app's `folder`")
	flags.StringVar(&e.store, "store", "", "the store's `file` or postgres:// URL (default $TARSKI_STORE, or .tarski/store.db in the app)")
	flags.StringVar(&e.server, "server", "", "the `URL` of a server, to use in place of a store")
	flags.StringVar(&e.lineage, "lineage", "", "the lineage's `name` (default main; for effects and holds, all)")
	flags.BoolVar(&e.json, "json", false, "print one JSON object a line")
	flags.BoolVar(&e.api.Reveal, "reveal", false, "show sensitive and internal values, which are otherwise masked")
	root.PersistentPreRunE = refuseEmpty
	e.addVersionFlag(root)
	e.addCompletions(root)
	return root
}

// oneLineage is the lineage for commands that work on exactly one.
func (e *env) oneLineage() string { return cmp.Or(e.lineage, node.DefaultLineage) }
