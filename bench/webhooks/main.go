// Webhooks measures signed webhooks beside plain HTTP appends of the same events.
package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/suite"
)

type options struct {
	suite.Options
	callers, operations, bytes int
}

func main() {
	o := new(options)
	suite.Size(&o.callers, "callers", 64, "concurrent senders")
	suite.Size(&o.operations, "ops", 30_000, "events in a case")
	suite.Size(&o.bytes, "bytes", 1024, "about how large an event is")
	suite.Main(&o.Options, o.run)
}

func (o *options) run(ctx context.Context, out io.Writer) error {
	if err := os.Setenv(secretName, secret); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d callers, %d events of %d bytes\n", o.callers, o.operations, len(event(0, o.bytes)))
	speed := report.Metric{Title: "Events a second"}
	var cases []suite.Case
	for _, way := range []string{plain, "standard", "stripe", "github"} {
		cases = append(cases, suite.Case{Name: way, Run: func(ctx context.Context, r *report.Report) error {
			rate, err := trial(ctx, *o, way)
			r.Add(speed, way, rate.PerSecond)
			r.Add(report.Metric{Title: "CPU µs for each, senders included", Decimals: 1, Peer: plain}, way, rate.CPU.Seconds()*1e6)
			if way != plain {
				r.Aim(speed, report.Target{Of: way, Over: plain, AtLeast: 0.8})
			}
			return err
		}})
	}
	return o.Run(ctx, cases, out)
}
