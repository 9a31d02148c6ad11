// Package command is the tarski command line, behind package cli. It reaches a store only through the
// HTTP API: that of a server, or the same handler in this process. It decides nothing about lineages or effects.
package command

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/client"
)

// Process is cli.Process, which documents the fields.
type Process struct {
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(name string) string
	Register       []tarski.Definition
}

// Run runs one command and returns its exit status. It leaves signals alone.
func Run(ctx context.Context, p Process) int { return newEnv(p).execute(ctx) }

// RunWithSignals is Run for a process that does nothing else, so that its signals are the command's.
func RunWithSignals(p Process) int {
	e := newEnv(p)
	e.catchSignals = catchSignals
	return e.execute(context.Background())
}

// Tree returns the commands and their flags, to be read and not run.
func Tree() *cobra.Command {
	return newEnv(Process{Stdout: io.Discard, Stderr: io.Discard, Getenv: func(string) string { return "" }}).root()
}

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
