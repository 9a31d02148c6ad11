package command

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/examples"
	"github.com/tarski/tarski/internal/command/demo"
	"github.com/tarski/tarski/internal/command/showcase"
	"github.com/tarski/tarski/internal/command/standin"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/surface/host"
)

func demoCommand(e *env) *cobra.Command {
	var serve bool
	var listen string
	cmd := &cobra.Command{
		Use: "demo", Short: "Watch a refund survive a kill, and a bad proposal be refused", Args: takes(0, 0),
		Long: "Run the example app in a temporary folder, kill it in mid-request, and reconcile.\n" +
			"Then watch rules refuse what a stand-in for a model proposes.\n" +
			"With --serve, serve the console of a small shop instead, in which some work is stuck.\n" +
			"It needs no account or network, and touches none of your apps or stores.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if e.json {
				return usage(cmd, "the demo is for reading, and has no --json")
			}
			if cmd.Flags().Changed("listen") && !serve {
				return usage(cmd, "--listen goes with --serve")
			}
			// No signal that can be caught, and no second one, may skip the clean-up.
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer stop()
			signal.Ignore(syscall.SIGPIPE)
			if serve {
				return showcase.Serve(ctx, showcase.Config{Address: listen, Token: strings.TrimSpace(e.Getenv(host.TokenVariable)), Ready: e.invite})
			}
			executable, err := os.Executable()
			if err != nil {
				return err
			}
			return demo.Run(ctx, executable, e.Stdout)
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false, "serve the console of a shop in which some work is stuck, until stopped")
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "with --serve, the `address` to listen on; port 0 picks a free one")
	cmd.AddCommand(providerCommand(e))
	return cmd
}

func (e *env) invite(link, tokenFile string) error {
	e.printf("A small shop is running, with a stand-in for its payment provider. Some of its work is stuck.")
	e.printf("Open its console. The link signs in once, within ten minutes:")
	e.printf("    %s", link)
	e.printf("To sign in again, use the token in %s. Ctrl-C ends the demo and deletes its store.", cmp.Or(tokenFile, host.TokenVariable))
	return e.out.Flush()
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
