package cli

import (
	"context"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/cli/internal/demo"
	"github.com/tarski/tarski/cli/internal/standin"
	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/diag"
)

func demoCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "demo", Short: "Watch a refund survive a kill, and a bad proposal be refused", Args: takes(0, 0),
		Long: "Run the example app in a temporary folder, kill it in mid-request, and reconcile.\n" +
			"Then watch rules refuse what a stand-in for a model proposes.\n" +
			"It needs no account or network, and touches none of your apps or stores.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if e.json {
				return usage(cmd, "the demo is for reading, and has no --json")
			}
			executable, err := os.Executable()
			if err != nil {
				return err
			}
			// No signal that can be caught, and no second one, may skip the clean-up.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			signal.Ignore(syscall.SIGPIPE)
			return demo.Run(ctx, executable, e.Stdout)
		},
	}
	cmd.AddCommand(providerCommand(e))
	return cmd
}

func providerCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "provider", Short: "Serve the stand-in payment provider that new apps are set up to use", Args: takes(0, 0),
		Long: "Serve a stand-in payment provider until stopped, and print what it does with each request.\n" +
			"It takes any bearer token, pays every refund (repeats too), and keeps its books in memory.\n\n" +
			"The end of an order's id asks for trouble:\n" +
			"  -declined   is refused with 402\n" +
			"  -lost       is paid, and the connection drops before the answer\n" +
			"  -dropped    is not paid, and the connection drops before the answer",
	}
	listen := cmd.Flags().String("listen", examples.ProviderAddress, "the loopback `address` to listen on; port 0 picks a free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if address, err := netip.ParseAddrPort(*listen); err != nil || !address.Addr().IsLoopback() {
			return usage(cmd, "--listen takes a loopback address and a port, such as %s", examples.ProviderAddress)
		}
		return e.serveStandIn(e.catchSignals(cmd.Context()), *listen)
	}
	return cmd
}

func (e *env) serveStandIn(ctx context.Context, address string) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return diag.New("demo.listen.failed", "%w", err).WithClass(diag.Failed).
			WithHint("one may be running already; if not, choose another port with --listen, and put it in the app's base_url before its first run")
	}
	var printing sync.Mutex
	report := func(line string) {
		printing.Lock()
		defer printing.Unlock()
		if e.json {
			_ = e.printJSON(map[string]string{"message": line}) // it serves on if nobody reads
		} else {
			e.printf("%s", line)
		}
		e.out.Flush()
	}
	report("the stand-in provider is at http://" + listener.Addr().String() + " until you press Ctrl-C")
	return (&standin.Provider{Report: report}).Serve(ctx, listener)
}
