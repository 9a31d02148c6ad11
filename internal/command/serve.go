package command

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/surface/host"
)

func serveCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Execute effects and serve the HTTP API and the console until stopped", Args: takes(0, 0)}
	listen := cmd.Flags().String("listen", "127.0.0.1:8787", "the `address` to listen on; port 0 picks a free one")
	watch := cmd.Flags().Bool("watch", false, "reload the app when it is edited, and keep the old one if the new one does not load")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if e.server != "" {
			return usage(cmd, "serve opens a store itself, so it takes --listen and not --server")
		}
		return e.serve(cmd.Context(), *listen, *watch)
	}
	return cmd
}

func (e *env) serve(ctx context.Context, address string, watch bool) error {
	holder, err := e.openStore(ctx)
	if err != nil {
		return err
	}
	if e.held == nil {
		return locked(holder).WithHint("a SQLite store has one server: use that one, stop it, or name another store")
	}
	ctx = e.catchSignals(ctx)
	e.held.source = &host.Source{At: e.location(), Node: e.nodeConfig()}
	if err := e.startSession(ctx, address); err != nil {
		return err
	}
	if err := e.printServing(e.held.node.Session()); err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	var waiter sync.WaitGroup
	waiter.Go(func() {
		defer stop()
		select {
		case err = <-e.held.server.Failed:
		case <-ctx.Done():
		}
	})
	if watch {
		e.watch(serving)
	}
	waiter.Wait()
	return errors.Join(err, e.drain())
}

func (e *env) printServing(session int) error {
	ready := struct {
		URL     string `json:"url"`
		Session int    `json:"session"`
	}{e.held.server.URL, session}
	if !e.json {
		e.printf("session %d is serving at %s", ready.Session, ready.URL)
		e.printf("the console is at %s/", ready.URL)
	} else if err := e.printJSON(ready); err != nil {
		return err
	}
	return e.out.Flush()
}

// startSession has the store that this process holds execute effects, and answer other commands.
func (e *env) startSession(ctx context.Context, address string) error {
	h := e.held
	for _, warning := range h.node.App().Warnings {
		e.warn(warning)
	}
	token, err := host.EnsureToken(e.Getenv(host.TokenVariable), e.location().StorePath())
	if err != nil {
		return err
	}
	h.server, err = host.Start(ctx, host.Config{Node: h.node, Store: h.store, Address: address, Token: token, Logger: e.logger(), Source: h.source})
	return err
}

// drain ends a session that was told to stop.
func (e *env) drain() error {
	const notice = "stopping: waiting for the attempts in flight; a second signal exits at once and leaves their outcome unknown"
	if e.json {
		e.logger().Info(notice)
	}
	e.remark(notice)
	return e.release()
}

func catchSignals(ctx context.Context) context.Context {
	ctx, stop := context.WithCancel(ctx)
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // under nohup it stays ignored
		signal.Notify(signals, syscall.SIGHUP)
	}
	// Ctrl-C also ends whatever reads our output, which must not cut the attempts short.
	signal.Ignore(syscall.SIGPIPE)
	go func() {
		<-signals
		stop()
		<-signals
		os.Exit(int(exitFailed))
	}()
	return ctx
}
