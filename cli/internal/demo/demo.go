// Package demo owns the guided run. It drives the command line in child processes, as a user
// would, and never touches the runtime or a store itself.
package demo

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"

	"github.com/tarski/tarski/cli/internal/standin"
	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/diag"
)

// Run plays the demo with the given tarski executable, and narrates to out. It fails if what
// happens is not what it would say. It leaves no file or process behind, even if ctx ends.
func Run(ctx context.Context, executable string, out io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "tarski-demo-")
	if err != nil {
		return unprepared(err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return unprepared(err)
	}
	defer listener.Close()
	if err := writeApp(dir, listener.Addr().String()); err != nil {
		return unprepared(err)
	}

	playing, stop := context.WithCancel(ctx)
	defer stop()
	doomed, kill := context.WithCancel(playing)
	defer kill()
	provider := &standin.Provider{Paid: func(request context.Context, refund standin.Refund) {
		if refund.Order == unluckyOrder {
			kill()
			<-request.Done()
		}
	}}
	served := make(chan error, 1)
	go func() { served <- provider.Serve(playing, listener) }()

	s := script{terminal: &terminal{ctx: playing, out: out, executable: executable, dir: dir}, provider: provider}
	s.refund()
	s.crash(doomed)
	s.reconcile(s.restart())
	stop()
	if ctx.Err() != nil {
		return diag.New("demo.interrupted", "the demo was stopped").WithClass(diag.Failed)
	}
	return errors.Join(s.err, <-served)
}

// writeApp writes the app that "tarski init" does, with its provider at address.
func writeApp(dir, address string) error {
	if err := examples.Write(examples.Default, dir); err != nil {
		return err
	}
	path := filepath.Join(dir, "tarski.toml")
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	manifest = bytes.ReplaceAll(manifest, []byte(examples.ProviderAddress), []byte(address))
	return errors.Join(
		os.WriteFile(path, manifest, 0o600),
		os.WriteFile(filepath.Join(dir, unluckyFile), []byte(unluckyRequest), 0o600),
	)
}

func unprepared(err error) error {
	return diag.New("demo.failed", "the demo needs a temporary folder and a loopback port: %w", err).WithClass(diag.Failed)
}
