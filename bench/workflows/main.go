// Workflows measures Tarski's Go workflows beside DBOS and Restate, in one run on one machine, and
// then what length, suspension and the ambient seam cost in Tarski alone.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tarski/tarski/bench/internal/measure"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/sink"
	"github.com/tarski/tarski/bench/internal/suite"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

const (
	ours         = "Tarski"
	oursPostgres = "Tarski on PostgreSQL"
	dbosPostgres = "DBOS, PostgreSQL"
	dbosSQLite   = "DBOS, SQLite"
	restatePeer  = "Restate"
	// longer is how many times the peers' work Tarski is given, so that its trials are not too short to time.
	longer = 5
)

type options struct {
	suite.Options
	callers, runs, long, suspended, calls, sequential int
	rest                                              time.Duration
}

func main() {
	o := &options{rest: 2500 * time.Millisecond}
	suite.Size(&o.callers, "callers", 64, "concurrent callers")
	suite.Size(&o.runs, "runs", 4000, "one-step workflows in a peer's trial; a ten-step trial has a fifth as many")
	suite.Size(&o.long, "long", 10_000, "steps of the long workflow; the short one has a tenth as many")
	suite.Size(&o.suspended, "suspended", 100_000, "suspended workflows")
	suite.Size(&o.calls, "calls", 200_000, "calls on the ambient seam")
	suite.Size(&o.sequential, "sequential", 500, "operations in a latency case; four times as many back to back")
	suite.Main(&o.Options, o.run)
}

func (o *options) run(ctx context.Context, out io.Writer) (err error) {
	fmt.Fprintf(out, "%d callers, %d one-step and %d ten-step workflows; Tarski runs %d times as many\n", o.callers, o.runs, o.tenStepRuns(), longer)
	var server *pgtest.Server
	if o.Wants("tarski-postgres", "dbos-postgres", "peer-latency") {
		if server, err = o.StartPostgres(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, server.Stop()) }()
		fmt.Fprintf(out, "DBOS with a pool of %d, on %v\n", dbosPool, server)
	}
	return o.Run(ctx, []suite.Case{
		{Name: "tarski", Run: o.throughput(ours, longer, o.tarskiOn(nil))},
		{Name: "tarski-postgres", Run: o.throughput(oursPostgres, longer, o.tarskiOn(server))},
		{Name: "dbos-postgres", Run: o.throughput(dbosPostgres, 1, dbosOn(server))},
		{Name: "dbos-sqlite", Run: o.throughput(dbosSQLite, 1, o.startDBOSOnSQLite)},
		{Name: "restate", Run: o.throughput(restatePeer, 1, o.startRestate)},
		{Name: "latency", Run: o.latency},
		{Name: "peer-latency", Run: o.peerLatency(server)},
		{Name: "long", Run: o.compareLengths},
		{Name: "transient", Run: o.transient},
		{Name: "suspended", Run: o.suspend, Once: true},
	}, out)
}

func (o *options) tenStepRuns() int { return max(1, o.runs/5) }

// job is what every contender's workflow does. Run n posts its messages in turn, one a step, and
// returns the sum of its steps' results.
type job struct {
	steps  int
	url    string
	client *http.Client
}

func (j job) post(ctx context.Context, message int) (int, error) {
	return message, sink.Post(ctx, j.client, j.url, "", sink.NewMessage(message))
}

// workflow is the body of run n, given the contender's way to make a durable step of post.
func (j job) workflow(n int, step func(name string, message int) (int, error)) (sum int, err error) {
	for i := range j.steps {
		result, err := step(fmt.Sprint("post-", i), n*j.steps+i)
		if err != nil {
			return 0, err
		}
		sum += result
	}
	return sum, nil
}

// check requires the right result of run n.
func (j job) check(n, got int, err error) error {
	if want := n*j.steps*j.steps + j.steps*(j.steps-1)/2; err == nil && got != want {
		return fmt.Errorf("run %d returned %d, not %d", n, got, want)
	}
	return err
}

// Drain has nothing to wait for: each contender's Submit returns with the run's durable result.
func (job) Drain(context.Context, int) error { return nil }

func runName(n int) string { return fmt.Sprint("run-", n) }

type starter func(context.Context, job) (measure.Contender, error)

func (o *options) throughput(contender string, times int, start starter) func(context.Context, *report.Report) error {
	return func(ctx context.Context, r *report.Report) error {
		for _, shape := range []struct {
			title                 string
			steps, runs           int
			overDBOS, overRestate float64
		}{
			{"One-step workflows a second", 1, o.runs, 6, 4},
			{"Steps a second, in ten-step workflows", 10, o.tenStepRuns(), 5, 2.5},
		} {
			client := sink.Client(o.callers)
			rate, err := measure.Steps(ctx, func(ctx context.Context, url string, _ int) (measure.Contender, error) {
				return start(ctx, job{steps: shape.steps, url: url, client: client})
			}, o.callers, shape.runs*times, shape.steps)
			if client.CloseIdleConnections(); err != nil {
				return err
			}
			metric := report.Metric{Title: shape.title}
			r.Add(metric, contender, rate.PerSecond)
			r.Aim(metric,
				report.Target{Of: ours, Over: dbosPostgres, AtLeast: shape.overDBOS},
				report.Target{Of: oursPostgres, Over: dbosPostgres, AtLeast: 3},
				report.Target{Of: ours, Over: dbosSQLite, AtLeast: shape.overDBOS},
				report.Target{Of: ours, Over: restatePeer, AtLeast: shape.overRestate})
			r.Add(report.Metric{Title: shape.title + ": CPU µs a step in this process (with callers and sink, without servers)", Decimals: 1},
				contender, rate.CPU.Seconds()*1e6)
			r.Add(report.Metric{Title: shape.title + ": nanoseconds from core to core and back, after each trial"}, contender, float64(rate.Handover))
		}
		return nil
	}
}
