package main

import (
	"context"
	"fmt"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/messages"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/suite"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

const peer = "River"

var (
	perSecond = report.Metric{Title: "Effects a second, from the first submit to the last durable completion"}
	cpu       = report.Metric{Title: "CPU µs an effect in this process (with callers and sink, without PostgreSQL)", Decimals: 1}
	handover  = report.Metric{Title: "Nanoseconds from core to core and back, after each trial"}
	resident  = report.Metric{Title: "Resident MiB", Decimals: 1}
)

// cases returns every case, in the order of a round.
func (o *options) cases(server *pgtest.Server) []suite.Case {
	throughput := func(contender string, timesPeer float64, start measure.Starter) func(context.Context, *report.Report) error {
		return func(ctx context.Context, r *report.Report) error {
			rate, err := measure.Throughput(ctx, start, o.callers, o.operations)
			r.Add(perSecond, contender, rate.PerSecond)
			if contender != peer {
				r.Aim(perSecond, report.Target{Of: contender, Over: peer, AtLeast: timesPeer})
			}
			r.Add(cpu, contender, rate.CPU.Seconds()*1e6)
			r.Add(handover, contender, float64(rate.Handover))
			return err
		}
	}
	latency := func(contender string, start measure.Starter) func(context.Context, *report.Report) error {
		return func(ctx context.Context, r *report.Report) error {
			return suite.Latency(ctx, r, contender, start, o.sequential, report.Target{Of: peer, Over: "Tarski", AtLeast: 3})
		}
	}
	// Both sides may have as many requests in flight. The cases named default leave Tarski's at 64.
	setup := func(lineages int) messages.Setup {
		return messages.Setup{Parent: o.Folder, Lineages: lineages, Settings: fmt.Sprintf("[work_queues.sink]\nconcurrency = %d\n", riverWorkers)}
	}
	onPostgres := func(lineages int) measure.Starter {
		s := setup(lineages)
		s.Postgres = server
		return s.Start
	}
	river, one, overHTTP := riverOn(server), setup(1), setup(100)
	overHTTP.HTTPCallers = o.callers
	return []suite.Case{
		{Name: "river", Run: throughput(peer, 0, river)},
		{Name: "one", Run: throughput("Tarski, 1 lineage", 4, one.Start)},
		{Name: "hundred", Run: throughput("Tarski, 100 lineages", 4, setup(100).Start)},
		{Name: "new", Run: throughput("Tarski, a new lineage each", 4, setup(0).Start)},
		{Name: "http", Run: throughput("Tarski, 100 lineages, over HTTP", 2, overHTTP.Start)},
		{Name: "default-hundred", Run: throughput("Tarski's defaults, 100 lineages", 3, messages.Setup{Parent: o.Folder, Lineages: 100}.Start)},
		{Name: "default-new", Run: throughput("Tarski's defaults, a new lineage each", 3, messages.Setup{Parent: o.Folder}.Start)},
		{Name: "pg-one", Run: throughput("Tarski on PostgreSQL, 1 lineage", 2.5, onPostgres(1))},
		{Name: "pg-hundred", Run: throughput("Tarski on PostgreSQL, 100 lineages", 2.5, onPostgres(100))},
		{Name: "pg-new", Run: throughput("Tarski on PostgreSQL, a new lineage each", 2.5, onPostgres(0))},
		{Name: "river-latency", Run: latency(peer, river)},
		{Name: "latency", Run: latency("Tarski", one.Start)},
		{Name: "pg-latency", Run: latency("Tarski on PostgreSQL", onPostgres(1))},
		{Name: "idle", Once: true, Run: func(ctx context.Context, r *report.Report) error {
			const name = "an idle tarski serve"
			mib, err := idleServer(ctx, o.Folder)
			r.Add(resident, name, mib)
			r.Aim(resident, report.Target{Of: name, AtMost: 40})
			return err
		}},
	}
}
