package command

import (
	"context"
	"errors"
	"net/http"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/surface/client"
	"github.com/tarski/tarski/internal/surface/mcp"
)

func mcpCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "mcp", Short: "Serve the app's tools and workflows to an agent, over standard input and output", Args: takes(0, 0),
		Long: "Serve MCP over standard input and output, until the input ends.\n" +
			"It goes through the server that holds the store, or else executes effects itself.",
	}
	principal := cmd.Flags().String("principal", "", "have only the authority of the principal with this `name`")
	wait := cmd.Flags().String("wait", mcp.DefaultWait.String(), "answer a call as pending after this `duration`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return e.serveMCP(cmd.Context(), client.Query{"principal": *principal, "wait": *wait, "lineage": e.lineage})
	}
	return cmd
}

func (e *env) serveMCP(ctx context.Context, settings client.Query) error {
	if protocol := os.Stdout; e.Stdout == protocol {
		// What a tool written in Go prints must not be taken for a message.
		os.Stdout = os.Stderr
		defer func() { os.Stdout = protocol }()
	}
	// A wrong setting or token ends the command now, before anything is executed.
	response, err := e.api.Relay(ctx, mcp.Path, settings, http.Header{}, nil)
	if err != nil {
		return err
	}
	response.Body.Close()
	ctx = e.catchSignals(ctx)
	find, stop := e.executor()
	if _, err := find(ctx); err != nil {
		return err
	}
	// Stopping ends each wait: with a result if the attempt was in flight, and else as pending.
	defer context.AfterFunc(ctx, func() { _ = stop() })() // its error is returned below
	err = mcp.Relay(ctx, e.Stdin, e.Stdout, func(ctx context.Context, header http.Header, message []byte) (*http.Response, error) {
		return (&client.Client{Find: find, Reveal: e.api.Reveal}).Relay(ctx, mcp.Path, settings, header, message)
	})
	return errors.Join(err, stop())
}

// executor returns a Find for concurrent use, whose target executes effects. If the store has no
// server, at first or after one has left, this process becomes it, until stop.
func (e *env) executor() (find func(context.Context) (client.Target, error), stop func() error) {
	var (
		mu      sync.Mutex
		own     client.Target
		stopped bool
	)
	stop = sync.OnceValue(func() error {
		mu.Lock()
		defer mu.Unlock()
		if stopped = true; e.held == nil {
			return nil
		}
		return e.drain()
	})
	return func(ctx context.Context) (client.Target, error) {
		mu.Lock()
		defer mu.Unlock()
		if stopped {
			return client.Target{}, diag.New("runtime.closed", "this process is stopping").WithClass(diag.Unavailable)
		}
		if e.held == nil {
			if target, err := e.findStore(ctx); err != nil || e.held == nil {
				return target, err
			}
		}
		if e.held.server == nil {
			if err := e.startSession(ctx, "127.0.0.1:0"); err != nil {
				return client.Target{}, errors.Join(err, e.release())
			}
			own = e.ownTarget()
		}
		return own, nil
	}, stop
}
