// Webhooks measures signed webhooks beside plain HTTP appends of the same events.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/tarski/tarski/bench/internal/report"
)

type options struct {
	folder                             string
	rounds, callers, operations, bytes int
}

func main() {
	var o options
	flag.StringVar(&o.folder, "dir", os.TempDir(), "where the stores go; it should be on a real disk")
	flag.IntVar(&o.rounds, "rounds", 3, "how often to run each case")
	flag.IntVar(&o.callers, "callers", 64, "concurrent senders")
	flag.IntVar(&o.operations, "ops", 30_000, "events in a case")
	flag.IntVar(&o.bytes, "bytes", 1024, "about how large an event is")
	flag.Parse()
	if err := run(context.Background(), o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "webhooks:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options, out io.Writer) error {
	if min(o.rounds, o.callers, o.operations, o.bytes) < 1 {
		return errors.New("-rounds, -callers, -ops and -bytes must be at least 1")
	}
	if err := os.Setenv(secretName, secret); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d callers, %d events of %d bytes, median of %d rounds\n", o.callers, o.operations, len(event(0, o.bytes)), o.rounds)
	var figures report.Report
	// Each round runs every case, so that a slow spell of the machine falls on them all.
	for range o.rounds {
		for _, way := range []string{plain, "standard", "stripe", "github"} {
			rate, err := trial(ctx, o, way)
			if err != nil {
				return fmt.Errorf("%s: %w", way, err)
			}
			figures.Add(report.Metric{Title: "Events a second", Peer: plain}, way, rate.PerSecond)
			figures.Add(report.Metric{Title: "CPU µs for each, senders included", Decimals: 1, Peer: plain}, way, rate.CPU.Seconds()*1e6)
		}
	}
	return figures.Print(out)
}
