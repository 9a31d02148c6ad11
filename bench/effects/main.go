// Effects measures Tarski beside River, in one run on one machine.
//
// An operation is one durable submit, which causes one 100-byte POST to a loopback sink, whose
// completion is recorded durably. For Tarski that includes mapping the receipt to a fact.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tarski/tarski/bench/internal/suite"
	"github.com/tarski/tarski/internal/journal/postgres/pgtest"
)

type options struct {
	suite.Options
	callers, operations, sequential int
}

func main() {
	o := new(options)
	suite.Size(&o.callers, "callers", 64, "concurrent callers in a throughput case")
	suite.Size(&o.operations, "ops", 30_000, "operations in a throughput case")
	suite.Size(&o.sequential, "sequential", 500, "operations in a latency case; four times as many back to back")
	suite.Main(&o.Options, o.run)
}

func (o *options) run(ctx context.Context, out io.Writer) (err error) {
	fmt.Fprintf(out, "%d callers, %d operations\n", o.callers, o.operations)
	var server *pgtest.Server
	if o.Wants("river", "river-latency", "pg-one", "pg-hundred", "pg-new", "pg-latency") {
		if server, err = o.StartPostgres(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, server.Stop()) }()
		fmt.Fprintln(out, server)
		fmt.Fprintf(out, "River with %d workers, a pool of %d, fetch cooldown %v, poll interval %v\n", riverWorkers, riverPool, riverCooldown, riverPoll)
	}
	return o.Run(ctx, o.cases(server), out)
}
