// Package demo owns the guided run. It drives the command line in child processes, as a user
// would, and never touches the runtime or a store itself.
package demo

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/command/standin"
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
	modelListener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return unprepared(err)
	}
	model := &http.Server{Handler: http.HandlerFunc(fooledModel), ReadHeaderTimeout: time.Minute}
	go func() { _ = model.Serve(modelListener) }() // it ends with Close
	defer model.Close()
	agentDir := filepath.Join(dir, agentExample)
	if err := writeApps(dir, agentDir, "http://"+listener.Addr().String(), "http://"+modelListener.Addr().String()); err != nil {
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
	s.refuse(agentDir)
	s.printf("\nTo make an app your own: tarski init refunds (docs/tutorial.md goes on from there)\n")
	stop()
	if ctx.Err() != nil {
		return diag.New("demo.interrupted", "the demo was stopped").WithClass(diag.Failed)
	}
	return errors.Join(s.err, <-served)
}

// writeApps writes two apps as "tarski init" does, and points them at the stand-ins.
func writeApps(dir, agentDir, provider, model string) error {
	return errors.Join(
		examples.Write(examples.Default, dir),
		examples.Redirect(dir, map[string]string{"http://" + examples.ProviderAddress: provider}),
		os.WriteFile(filepath.Join(dir, unluckyFile), []byte(unluckyRequest), 0o600),
		examples.Write(agentExample, agentDir),
		examples.Redirect(agentDir, map[string]string{"https://api.anthropic.com": model, "https://api.stripe.com": provider}),
	)
}

func unprepared(err error) error {
	return diag.New("demo.failed", "the demo needs a temporary folder and a loopback port: %w", err).WithClass(diag.Failed)
}
