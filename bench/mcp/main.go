// Mcp measures calls over MCP beside a server that is nothing but the official SDK.
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/suite"
)

const bare, ambient, journaled = "sdk", "ambient", "journaled"

type options struct {
	suite.Options
	callers, operations int
}

func main() {
	o := new(options)
	suite.Size(&o.callers, "callers", 64, "concurrent callers")
	suite.Size(&o.operations, "ops", 20_000, "calls in a case")
	suite.Main(&o.Options, o.run)
}

func (o *options) run(ctx context.Context, out io.Writer) error {
	fmt.Fprintf(out, "%d callers, %d calls\n", o.callers, o.operations)
	speed := report.Metric{Title: "Calls a second"}
	var cases []suite.Case
	for _, way := range []string{bare, ambient, journaled} {
		cases = append(cases, suite.Case{Name: way, Run: func(ctx context.Context, r *report.Report) error {
			rate, err := trial(ctx, *o, way)
			r.Add(speed, way, rate.PerSecond)
			r.Add(report.Metric{Title: "CPU µs for each, callers included", Decimals: 1, Peer: bare}, way, rate.CPU.Seconds()*1e6)
			r.Aim(speed, report.Target{Of: ambient, Over: bare, AtLeast: 0.8}, report.Target{Of: journaled, Over: bare, AtLeast: 0.5})
			return err
		}})
	}
	return o.Run(ctx, cases, out)
}
