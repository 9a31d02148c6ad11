package main

import (
	"context"
	"time"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
)

const (
	peer = "River"
	// spacing outlasts River's fetch cooldown, so that each submit finds both sides at rest.
	spacing = 5 * time.Millisecond
)

var (
	perSecond = report.Metric{Title: "Effects a second, from the first submit to the last durable completion", Peer: peer}
	cpu       = report.Metric{Title: "CPU µs an effect in this process (with callers and sink, without PostgreSQL)", Decimals: 1}
	resident  = report.Metric{Title: "Resident MiB", Decimals: 1}
)

// benchCase is one measurement, taken once a round.
type benchCase struct {
	name string
	run  func(context.Context, *report.Report) error
}

// cases returns every case, in the order of a round.
func cases(o options, river measure.Starter) []benchCase {
	throughput := func(contender string, start measure.Starter) func(context.Context, *report.Report) error {
		return func(ctx context.Context, r *report.Report) error {
			rate, err := measure.Throughput(ctx, start, o.callers, o.operations)
			r.Add(perSecond, contender, rate.PerSecond)
			r.Add(cpu, contender, rate.CPU.Seconds()*1e6)
			return err
		}
	}
	latency := func(contender string, start measure.Starter) func(context.Context, *report.Report) error {
		return func(ctx context.Context, r *report.Report) error {
			for _, pace := range []struct {
				name  string
				pause time.Duration
			}{{"back to back", 0}, {spacing.String() + " apart", spacing}} {
				took, err := measure.Latency(ctx, start, o.sequential, pace.pause)
				if err != nil {
					return err
				}
				title := "Submit to wire, one at a time, " + pace.name
				r.Add(report.Metric{Title: title + ": p50 ms", Decimals: 3, Peer: peer}, contender, took.P50.Seconds()*1e3)
				r.Add(report.Metric{Title: title + ": p99 ms", Decimals: 3, Peer: peer}, contender, took.P99.Seconds()*1e3)
			}
			return nil
		}
	}
	one := tarskiCase{parent: o.folder, lineages: 1}
	return []benchCase{
		{"river", throughput(peer, river)},
		{"one", throughput("Tarski, 1 lineage", one.start)},
		{"hundred", throughput("Tarski, 100 lineages", tarskiCase{parent: o.folder, lineages: 100}.start)},
		{"new", throughput("Tarski, a new lineage each", tarskiCase{parent: o.folder}.start)},
		{"http", throughput("Tarski, 100 lineages, over HTTP", tarskiCase{parent: o.folder, lineages: 100, httpCallers: o.callers}.start)},
		{"river-latency", latency(peer, river)},
		{"latency", latency("Tarski", one.start)},
		{"idle", func(ctx context.Context, r *report.Report) error {
			mib, err := idleServer(ctx, o.folder)
			r.Add(resident, "an idle tarski serve", mib)
			return err
		}},
	}
}
