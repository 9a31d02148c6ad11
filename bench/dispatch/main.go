// Dispatch measures what limits, a deep queue and pending timers cost, through the whole runtime.
package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/messages"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/suite"
)

type options struct {
	suite.Options
	callers, operations, lineages int
	queued, partitions            int
	timers, perLineage, due       int
	// watch is how long an idle server is watched.
	watch time.Duration
}

func main() {
	o := &options{watch: 5 * time.Second}
	suite.Size(&o.callers, "callers", 64, "concurrent callers")
	suite.Size(&o.operations, "ops", 15_000, "timed effects in a trial of limits or depth")
	suite.Size(&o.lineages, "lineages", 100, "lineages that those effects are spread over")
	suite.Size(&o.queued, "queued", 1_000_000, "items in the deep queue")
	suite.Size(&o.partitions, "partitions", 100_000, "partitions of the deep queue and the shallow one")
	suite.Size(&o.timers, "timers", 1_000_000, "pending timers")
	suite.Size(&o.perLineage, "per-lineage", 10, "pending timers in each idle lineage")
	suite.Size(&o.due, "due", 10_000, "timers due together, each in its own lineage")
	suite.Main(&o.Options, o.run)
}

func (o *options) run(ctx context.Context, out io.Writer) error {
	fmt.Fprintf(out, "%d callers, %d effects a trial over %d lineages\n", o.callers, o.operations, o.lineages)
	return o.Run(ctx, []suite.Case{
		{Name: "limits", Run: o.compareLimits},
		{Name: "due", Run: o.dueAlone},
		{Name: "timers", Run: o.pending, Once: true},
		{Name: "depth", Run: o.compareDepths, Once: true},
	}, out)
}

// looseLimits are all checked at each dispatch, and are too high to delay any.
const looseLimits = `
[work_queues.sink]
rate = "1000000/s"
burst = 1000000
partition_by = ["pad"]
partition_concurrency = 64

[tenants."*".http_egress]
rate = "1000000/s"
burst = 1000000
`

// compareLimits runs each side twice, in the order ABBA, so that neither gains from going first.
func (o *options) compareLimits(ctx context.Context, r *report.Report) error {
	const none, limited = "no limits", "rate, partition limit and quota"
	speed := report.Metric{Title: "Limits that do not bind: effects a second"}
	cpu := report.Metric{Title: "Limits that do not bind: CPU µs an effect, with callers and sink", Decimals: 1}
	r.Aim(speed, report.Target{Of: limited, Over: none, AtLeast: 0.95})
	r.Aim(cpu, report.Target{Of: limited, Over: none, AtMost: 1.05})
	for _, side := range []string{none, limited, limited, none} {
		setup := messages.Setup{Parent: o.Folder, Lineages: o.lineages, Partitions: 1000}
		if side == limited {
			setup.Settings = looseLimits
		}
		rate, err := measure.Throughput(ctx, setup.Start, o.callers, o.operations)
		if err != nil {
			return err
		}
		r.Add(speed, side, rate.PerSecond)
		r.Add(cpu, side, rate.CPU.Seconds()*1e6)
	}
	return nil
}
